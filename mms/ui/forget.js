// Erasing something for good. It has no Undo, so the user is first told all that will go.

import { openDialog } from "./dialog.js";
import { h } from "./dom.js";
import { link } from "./routes.js";
import { number, quoted, shortened } from "./words.js";
import { attempt, target } from "./writes.js";

const PLACES = {
  entities: "Entities, each with its relations and other names",
  present: "What is held as true now",
  past: "From the timeline",
  history: "From history",
};
const QUOTED_CHARACTERS = 300;
const LISTED = 10;
const GONE = "The memory no longer holds it.";

export function forgetEntity(app, name) {
  const asking = forget(app, target.entity(name), {
    // A merge or a rename leaves a name behind, and the facts with a living entity.
    ifNoTexts: `Only the name ${quoted(name)} is erased. The entity that had it keeps its facts.`,
    discard: () => app.discard(),
    showRest: () => app.go(link(""), { replace: true }),
  });
  return attempt(app, asking);
}

/** A source or a tag that was edited out of a fact. */
export function forgetLabel(app, entityName, label) {
  const ifAbsent = "A fact of this entity still has it, or it is gone already.";
  return forgetObservation(app, entityName, label, ifAbsent);
}

export function forgetObservation(app, entityName, content, ifAbsent = GONE) {
  const asking = forget(app, target.observation(entityName, content), {
    ifAbsent,
    discard: (texts) => app.discard([content, ...texts]),
    showRest: () => app.reload(),
  });
  return attempt(app, asking);
}

/** `discard(texts)` runs as soon as the memory has lost them, and `showRest` after the dialog. */
async function forget(app, [tool, args, what], { ifNoTexts, ifAbsent, discard, showRest }) {
  const call = (more) => app.client.call(tool, { ...args, permanent: true, ...more });
  const announced = await app.toast.during(call({ preview: true }));
  const { wouldErase, truncated } = announced;
  if (ifAbsent && !wouldErase && !truncated) throw new Error(`Nothing was erased. ${ifAbsent}`);
  let isErased = false;

  async function erase() {
    // An assistant may have written while the dialog was open.
    if (JSON.stringify(await call({ preview: true })) !== JSON.stringify(announced)) {
      throw new Error("Nothing was erased, because it has just changed. Cancel, and look again.");
    }
    const result = await call();
    if (!result.changeId) throw new Error(`Nothing was erased. ${GONE}`);
    isErased = true;
    discard(Object.values(wouldErase ?? {}).flat());
    return result;
  }

  await openDialog({
    title: `Forget ${what}?`,
    body: [
      Object.entries(wouldErase ?? {}).map(listing),
      truncated ? h("p", "More goes than can be listed.") : !wouldErase && h("p", ifNoTexts),
      h("p", "No trace stays in history, and this cannot be undone."),
    ],
    confirm: "Forget permanently",
    busy: "Erasing…",
    isDangerous: true,
    async submit() {
      const result = await (isErased ? call() : erase());
      if (result.mayRemain) throw new Error(outcome(result));
      app.toast.show(outcome(result), { lasting: true });
    },
  });
  if (isErased) await showRest();
}

function listing([place, texts]) {
  const item = (text) => h("li", { dir: "auto" }, shortened(text, QUOTED_CHARACTERS));
  const list = (some) => h("ul.listed", some.map(item));
  const rest = texts.slice(LISTED);
  return h(
    "div",
    { class: place === "present" && "banner" },
    h("h3", PLACES[place]),
    list(texts.slice(0, LISTED)),
    rest.length > 0 && h("details", h("summary", `And ${number(rest.length)} more`), list(rest)),
  );
}

function outcome({ mayRemain, mentionedBy, copies }) {
  return [
    mayRemain ? "It is out of the memory, but not yet off the disk." : "Forgotten.",
    mayRemain && `Its text may remain in ${mayRemain.join("; ")}. Forget it again to be sure.`,
    mentionedBy && `Facts about these still mention it: ${mentionedBy.join(", ")}.`,
    copies && `These copies were not touched and may still hold it: ${copies.join(", ")}.`,
  ]
    .filter(Boolean)
    .join(" ");
}
