// Erasing something for good. It has no Undo, so the user is first told all that will go.

import { openDialog } from "./dialog.js";
import { h } from "./dom.js";
import { link } from "./routes.js";
import { shortened } from "./words.js";
import { attempt, target } from "./writes.js";

const PLACES = {
  present: "What is held as true now",
  past: "From the timeline",
  history: "From history",
};
const QUOTED_CHARACTERS = 300;

export async function forgetEntity(app, name) {
  const body = h(
    "p",
    "All that it holds or ever held is erased: observations, relations and other names, and " +
      "whatever was merged into it.",
  );
  await confirm(app, target.entity(name), body, () => {
    app.discard();
    return () => app.go(link(""), { replace: true });
  });
}

export function forgetObservation(app, entityName, content) {
  const [tool, args] = target.observation(entityName, content);
  async function ask() {
    const preview = app.client.call(tool, { ...args, permanent: true, preview: true });
    const { wouldErase = {}, truncated } = await app.toast.during(preview);
    const body = [
      Object.entries(wouldErase).map(([place, texts]) =>
        h(
          "div",
          { class: place === "present" && "banner" },
          h("h3", PLACES[place]),
          h(
            "ul.listed",
            texts.map((text) => h("li", { dir: "auto" }, shortened(text, QUOTED_CHARACTERS))),
          ),
        ),
      ),
      truncated && h("p", "Further wordings of it go too."),
    ];
    await confirm(app, target.observation(entityName, content), body, () => {
      app.discard([content, ...Object.values(wouldErase).flat()]);
      return () => app.reload();
    });
  }
  return attempt(app, ask());
}

/** `onErased` runs as soon as the memory has lost it, and returns how to show what is left. */
async function confirm(app, [tool, args, what], body, onErased) {
  let showRest;
  await openDialog({
    title: `Forget ${what}?`,
    body: [body, h("p", "No trace stays in history, and this cannot be undone.")],
    confirm: "Forget permanently",
    busy: "Erasing…",
    isDangerous: true,
    async submit() {
      const result = await app.client.call(tool, { ...args, permanent: true });
      if (!result.changeId && !showRest) {
        throw new Error("Nothing was erased: the memory no longer holds this under that name.");
      }
      showRest ??= onErased();
      if (result.mayRemain) throw new Error(outcome(result));
      app.toast.show(outcome(result), { lasting: true });
    },
  });
  await showRest?.();
}

function outcome({ message, mentionedBy, mayRemain }) {
  // Only the message names the files that may still hold it.
  const [copies] = message.match(/These copies.*?(?= Its text may|$)/) ?? [];
  const [remains] = message.match(/Its text may.*(?= Repeat)/) ?? [];
  return [
    mayRemain ? `It is out of the memory, but not yet off the disk. ${remains}` : "Forgotten.",
    mayRemain && "Forget it again to be sure.",
    mentionedBy && `Facts about these still mention it: ${mentionedBy.join(", ")}.`,
    copies,
  ]
    .filter(Boolean)
    .join(" ");
}
