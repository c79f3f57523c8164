// The form that edits an observation.

import { dayOf, momentOf, today } from "../dates.js";
import { dateInput, field, input, openDialog, radio, submitting } from "../dialog.js";
import { h } from "../dom.js";
import { forgetObservation } from "../forget.js";
import { button } from "../parts.js";
import { quoted } from "../words.js";
import { attempt, write } from "../writes.js";

/**
 * `draft` holds the `observation` as it was, and what has been `typed`. `close(text)` is told the
 * text that was saved, if any was.
 */
export function editor(app, { name, observations }, draft, close) {
  const { content, source, confidence, tags = [], validFrom, validUntil } = draft.observation;
  const isGone = !observations.some((each) => each.content === content);
  const began = {
    source,
    confidence,
    tags: tags.join(", "),
    validFrom: validFrom && dayOf(validFrom),
    validUntil: validUntil && dayOf(validUntil),
  };
  const shown = { content, ...began, ...draft.typed };
  const oninput = ({ target }) => (draft.typed[target.name] = target.value);

  // Only what was edited is sent, so as not to overwrite what others wrote meanwhile.
  function edited(typed) {
    const keys = Object.keys(began).filter((key) => isGone || typed[key] !== `${began[key] ?? ""}`);
    const isCleared = (key) => key !== "tags" && !typed[key].trim();
    const set = keys
      .filter((key) => !isCleared(key))
      .map((key) => [key, key === "tags" ? splitTags(typed.tags) : typed[key]]);
    return [Object.fromEntries(set), keys.filter(isCleared)];
  }

  async function save(typed) {
    // A text box turns every line break into \n, which is no edit.
    const text = typed.content === content.replace(/\r\n?/g, "\n") ? content : typed.content.trim();
    const [meta, clear] = edited(typed);
    const args = { entityName: name, oldContent: content, newContent: text, ...meta, clear };
    let isSaved;
    if (isGone) isSaved = await addObservation(app, name, text, meta);
    else if (text === content) {
      isSaved = await attempt(app, write(app, "update_observations", args, "Saved."));
    } else isSaved = await reword(app, args, clear.includes("validUntil") ? undefined : validUntil);
    if (isSaved) await close(text);
  }

  function onkeydown(event) {
    if (event.key !== "Escape" || event.isComposing) return;
    event.stopPropagation();
    close();
  }

  // For browsers that don't fit a box to its text.
  const rows = Math.min(12, content.split("\n").length + Math.floor(content.length / 70));
  const share = { type: "number", min: 0, max: 1, step: "any", placeholder: "0 to 1" };
  return h(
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
      field("Source", input("source", { value: shown.source })),
      field("Confidence", input("confidence", { ...share, value: shown.confidence })),
      field("Tags", input("tags", { value: shown.tags, placeholder: "with, commas" })),
    ),
    h(
      "div.dates",
      field("True from", dateInput("validFrom", { value: shown.validFrom })),
      field("True until", dateInput("validUntil", { value: shown.validUntil })),
    ),
    h(
      "div.buttons",
      h("button.primary", "Save"),
      button("Cancel", () => close()),
      button("Forget…", () => forgetObservation(app, name, content), "wary"),
    ),
  );
}

/** Only the user knows whether the old wording was once true. Resolves to whether it was saved. */
function reword(app, args, validUntil) {
  const firstDay = { value: args.validFrom ?? today(), required: true };
  return openDialog({
    title: "Did it change, or was it wrong?",
    body: [
      h("p.quiet", `It said ${quoted(args.oldContent)}.`),
      radio("why", "changed", "It changed", "The old wording stays on the timeline.", {
        checked: true,
      }),
      h("div.since", field("The new one is true from", dateInput("day", firstDay))),
      radio("why", "wrong", "It was wrong", "The old wording stays only in history."),
    ],
    confirm: "Save",
    submit({ why, day }) {
      const clear = args.clear.filter((key) => key !== "validFrom");
      const changed = { validUntil, ...args, clear, validFrom: momentOf(day) };
      return why === "wrong"
        ? write(app, "update_observations", { ...args, correction: true }, "Corrected.")
        : write(app, "update_observations", changed, "Saved.");
    },
  });
}

export function addObservation(app, entityName, content, meta) {
  const observations = [{ entityName, contents: [content], ...meta }];
  const done = ({ possibleConflicts }) =>
    possibleConflicts ? "Added, but it may conflict with another: see “To review”." : "Added.";
  return attempt(app, write(app, "add_observations", { observations }, done));
}

export function textBox(props, text) {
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
