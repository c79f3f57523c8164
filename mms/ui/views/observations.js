// An entity's observations, with the forms that add and edit them.

import { field, input, submitting } from "../dialog.js";
import { h } from "../dom.js";
import { Filter, Portion, button, empty, heading, iconButton, joined, when } from "../parts.js";
import { link } from "../routes.js";
import { attempt, forget, remove, target } from "../writes.js";

// Up to this many read well from the top; in a longer list the news matters more.
const SHORT_LIST = 30;

export function observationList(app) {
  const portion = new Portion(app, 50);
  const filter = new Filter(app, portion);
  const openedAt = Date.now();
  // The observations being edited, by their text: as they were, where, and what has been typed.
  // What is typed is kept here too, since the boxes go when another view is shown.
  const drafts = new Map();
  let unsent = "";
  let isNewestFirst;

  function row({ name }, observation, index) {
    const { content, createdAt, updatedAt, source, confidence, tags = [] } = observation;
    const meta = [
      when(createdAt),
      updatedAt && ["edited ", when(updatedAt)],
      source && ["from ", h("bdi", source)],
      confidence !== undefined && `${Math.round(confidence * 100)}% sure`,
      ...tags.map((tag) => h("a", { href: link("search", { tag }) }, "#", h("bdi", tag))),
    ];
    function edit({ currentTarget }) {
      const item = currentTarget.closest("li");
      drafts.set(content, { observation, index, typed: {} });
      app.redraw();
      const box = item.querySelector("textarea");
      box.focus();
      box.setSelectionRange(box.value.length, box.value.length);
    }
    return h(
      "li",
      { key: content, class: Date.parse(updatedAt ?? createdAt) > openedAt && "fresh" },
      h("div", h("p", { dir: "auto" }, content), h("small", joined(meta, " · "))),
      app.canWrite &&
        h(
          "div.actions",
          iconButton("edit", "Edit this observation", edit),
          iconButton("remove", "Delete this observation", () =>
            remove(app, target.observation(name, content)),
          ),
        ),
    );
  }

  function editor({ name, observations }, draft) {
    const { content, source, confidence, tags = [] } = draft.observation;
    const isGone = !observations.some((each) => each.content === content);
    const began = { content, source, confidence, tags: tags.join(", ") };
    const shown = { ...began, ...draft.typed };
    const oninput = ({ target }) => (draft.typed[target.name] = target.value);

    function close(text = content) {
      drafts.delete(content);
      app.redraw();
      if (document.activeElement !== app.main) return;
      const items = [...app.main.querySelectorAll(".observations > li")];
      items
        .find((item) => item.props.key === text)
        ?.querySelector("button")
        .focus();
    }

    async function save(typed) {
      // A text box turns every line break into \n, which is no edit.
      const text =
        typed.content === content.replace(/\r\n?/g, "\n") ? content : typed.content.trim();
      // Only what was edited is sent, so as not to overwrite what others wrote meanwhile.
      const meta = {
        source: typed.source,
        confidence: typed.confidence,
        tags: splitTags(typed.tags),
      };
      for (const key of Object.keys(meta)) {
        if (!isGone && typed[key] === String(began[key] ?? "")) delete meta[key];
      }
      const args = { entityName: name, oldContent: content, newContent: text, ...meta };
      const isSaved = await (isGone
        ? add(name, text, meta)
        : attempt(app, "update_observations", args, "Saved."));
      if (!isSaved) return;
      drafts.delete(content);
      await app.reload();
      close(text);
    }

    function onkeydown(event) {
      if (event.key !== "Escape" || event.isComposing) return;
      event.stopPropagation();
      close();
    }

    const forgetIt = async () => (await forget(app, target.observation(name, content))) && close();
    // For browsers that don't fit a box to its text.
    const rows = Math.min(12, content.split("\n").length + Math.floor(content.length / 70));
    // The tool can change a source or a confidence, but not take one away.
    const kept = (key) => ({ value: shown[key], required: began[key] !== undefined });
    return h(
      "li",
      { key: content },
      h(
        "form.editor",
        { onsubmit: submitting(save), oninput, onkeydown },
        isGone &&
          h(
            "p.banner",
            "This was changed or deleted elsewhere. Saving adds your text as a new observation.",
          ),
        textBox({ "aria-label": "Observation", rows }, shown.content),
        h(
          "div.meta",
          field("Source", input("source", kept("source"))),
          field(
            "Confidence",
            input("confidence", {
              type: "number",
              min: 0,
              max: 1,
              step: "any",
              placeholder: "0 to 1",
              ...kept("confidence"),
            }),
          ),
          field("Tags", input("tags", { value: shown.tags, placeholder: "with, commas" })),
        ),
        h(
          "div.buttons",
          h("button.primary", "Save"),
          button("Cancel", () => close()),
          button("Forget…", forgetIt, "wary"),
        ),
      ),
    );
  }

  function add(entityName, content, meta) {
    const observations = [{ entityName, contents: [content], ...meta }];
    return attempt(app, "add_observations", { observations }, ({ possibleConflicts }) =>
      possibleConflicts ? "Added, but it may conflict with another: see “To review”." : "Added.",
    );
  }

  function adder({ name }) {
    async function onsubmit({ content }, { elements: { content: box } }) {
      if (!(await add(name, content.trim()))) return;
      // Quick fingers may have begun the next one.
      if (box.value.startsWith(content)) box.value = box.value.slice(content.length);
      unsent = box.value;
      app.reload();
    }
    const oninput = ({ target }) => (unsent = target.value);
    const label = "Add an observation";
    return h(
      "form.adder",
      { key: "adder", onsubmit: submitting(onsubmit) },
      textBox({ id: "new-observation", placeholder: label, "aria-label": label, oninput }, unsent),
      h("button", "Add"),
    );
  }

  function turn() {
    isNewestFirst = !isNewestFirst;
    app.redraw();
  }

  function render(entity) {
    const all = entity.observations;
    isNewestFirst ??= all.length > SHORT_LIST;
    const textOf = ({ content, source, tags }) => [content, source, tags].join(" ");
    const matching = filter.apply(isNewestFirst ? all.toReversed() : all, textOf);
    const shown = portion.of(matching);
    for (const [content, { observation, index }] of drafts) {
      if (!shown.some((each) => each.content === content)) shown.splice(index, 0, observation);
    }
    const rows = shown.map((each, index) =>
      drafts.has(each.content)
        ? editor(entity, drafts.get(each.content))
        : row(entity, each, index),
    );
    return h(
      "section.facts",
      heading(
        "Observations",
        all.length,
        all.length > 1 &&
          button(isNewestFirst ? "Newest first ⇅" : "Oldest first ⇅", turn, "plain", {
            title: "Reverse the order",
          }),
        filter.box("Filter observations", all),
      ),
      app.canWrite && isNewestFirst && adder(entity),
      h("ul.observations", rows),
      !rows.length && empty(all.length ? "None holds those words." : "Nothing is known yet."),
      portion.more(matching),
      app.canWrite && !isNewestFirst && adder(entity),
    );
  }

  return { render, hasDraft: () => drafts.size > 0 || unsent !== "" };
}

function textBox(props, text) {
  function onkeydown(event) {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    event.target.form.requestSubmit();
  }
  return h(
    "textarea",
    { name: "content", rows: 1, required: true, dir: "auto", onkeydown, ...props },
    text,
  );
}

function splitTags(text) {
  return text
    .split(",")
    .map((tag) => tag.trim())
    .filter(Boolean);
}
