// An entity's observations, with the form that adds one.

import { periodInWords } from "../dates.js";
import { submitting } from "../dialog.js";
import { h } from "../dom.js";
import { Filter, Portion, button, empty, heading, iconButton, joined, when } from "../parts.js";
import { link } from "../routes.js";
import { hash } from "../text.js";
import { hashtag, percent } from "../words.js";
import { askAndEnd, isPin, remove, setPinned, target } from "../writes.js";
import { addObservation, editor, textBox } from "./editor.js";
import { marker } from "./marks.js";

// Up to this many read well from the top; in a longer list the news matters more.
const SHORT_LIST = 30;
const NEWS_SHOWN = 20;

/** Coming from a search, `q` is its query, and `found` has the hashes of the snippets it showed. */
export function observationList(app, { q = "", found = "" }) {
  const { lists } = app.place;
  const portion = new Portion(app, "observations", 50);
  const filter = new Filter(app, "Filter observations", portion);
  const { mark, count } = marker(q);
  // The observations being edited, by their text: as they were, where, and what has been typed.
  // What is typed is kept here too, since the boxes go when another view is shown.
  const drafts = new Map();
  let unsent = "";
  let known; // the texts that it held when it was opened
  let hits;

  function findHits(texts) {
    const wanted = new Set(found.split("."));
    const whole = texts.filter((text) => wanted.has(hash(text)));
    if (whole.length || !found) return whole;
    // The snippet was only a part of a long fact.
    const counts = texts.map(count);
    const most = counts.reduce((a, b) => Math.max(a, b), 1);
    return texts.filter((_, index) => counts[index] === most).slice(0, 1);
  }

  function row({ name, isEditable }, observation, index) {
    const { content, createdAt, updatedAt, source, confidence, tags = [] } = observation;
    const period = periodInWords(observation);
    const meta = [
      period,
      !observation.validFrom && when(createdAt),
      !observation.validFrom && updatedAt && ["edited ", when(updatedAt)],
      source && ["from ", h("bdi", source)],
      confidence !== undefined && `${percent(confidence)} sure`,
      ...tags.map((tag) => h("a", { href: link("search", { tag }) }, h("bdi", hashtag(tag)))),
    ];
    function edit({ currentTarget }) {
      const item = currentTarget.closest("li");
      drafts.set(content, { observation, index, typed: {} });
      app.redraw();
      const box = item.querySelector("textarea");
      box.focus();
      box.setSelectionRange(box.value.length, box.value.length);
    }
    const it = target.observation(name, content);
    const [isHit, isPinned] = [hits.has(content), tags.some(isPin)];
    return h(
      "li",
      { key: content, class: isHit ? "found" : !known.has(content) && "fresh" },
      h(
        "div",
        h("p", { dir: "auto" }, isHit ? mark(content) : content),
        h("small", joined(meta, " · ")),
      ),
      isEditable &&
        h(
          "div.actions",
          iconButton("edit", "Edit this observation", edit),
          iconButton("pin", `${isPinned ? "Unpin" : "Pin"} this observation`, () =>
            setPinned(app, name, content, !isPinned),
          ),
          iconButton("end", "End this observation: it is no longer true", () => askAndEnd(app, it)),
          iconButton("remove", "Delete this observation", () => remove(app, it)),
        ),
    );
  }

  function editing(entity, content) {
    async function close(saved) {
      drafts.delete(content);
      if (saved) await app.reload();
      else app.redraw();
      if (document.activeElement !== app.main) return;
      const items = [...app.main.querySelectorAll(".observations > li")];
      items
        .find((item) => item.props.key === (saved ?? content))
        ?.querySelector("button")
        ?.focus();
    }
    return h("li", { key: content }, editor(app, entity, drafts.get(content), close));
  }

  function adder({ name }) {
    async function onsubmit({ content }, { elements: { content: box } }) {
      if (!(await addObservation(app, name, content.trim()))) return;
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
    lists.isNewestFirst = !lists.isNewestFirst;
    app.redraw();
  }

  function render(entity) {
    const all = entity.observations;
    known ??= new Set(all.map(({ content }) => content));
    // An editor with nothing typed holds only the old text, which may have been forgotten.
    for (const [text, { typed }] of drafts) {
      const isGone = !all.some(({ content }) => content === text);
      if (isGone && !Object.keys(typed).length) drafts.delete(text);
    }
    hits ??= new Set(findHits([...known]));
    const isNewestFirst = (lists.isNewestFirst ??= all.length > SHORT_LIST);
    const textOf = ({ content, source, tags }) => [content, source, tags].join(" ");
    const matching = filter.apply(isNewestFirst ? all.toReversed() : all, textOf);
    // What a search found, and what has just been added, are shown wherever in the list they are.
    const rest = matching.slice(portion.size);
    const strays = rest.filter(({ content }) => hits.has(content));
    const news = rest.filter(({ content }) => !known.has(content)).slice(-NEWS_SHOWN);
    const shown = [...strays, ...portion.of(matching)];
    for (const [content, { observation, index }] of drafts) {
      const isListed = [...shown, ...news].some((each) => each.content === content);
      if (!isListed) shown.splice(index, 0, observation);
    }
    const list = (some) =>
      h(
        "ul.observations",
        some.map((each, index) =>
          drafts.has(each.content) ? editing(entity, each.content) : row(entity, each, index),
        ),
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
        filter.box(all),
      ),
      entity.isEditable && isNewestFirst && adder(entity),
      list(shown),
      !shown.length && empty(all.length ? "None holds those words." : "Nothing is known."),
      portion.more(matching.slice(strays.length + news.length)),
      news.length > 0 && list(news),
      entity.isEditable && !isNewestFirst && adder(entity),
    );
  }

  function discard(texts) {
    for (const text of texts) drafts.delete(text);
  }

  return { render, discard, hasDraft: () => drafts.size > 0 || unsent !== "" };
}
