// Changing the memory. Each change can be undone from its toast, or else is confirmed first.

import { openDialog } from "./dialog.js";
import { h } from "./dom.js";
import { quoted } from "./words.js";

/** Call a tool, and say `done` (a text, or a function of the result). Throws if it is refused. */
export async function write(app, tool, args, done, undoLabel = "Undo") {
  const result = await app.toast.during(app.client.call(tool, args));
  const { changeId } = result;
  if (changeId) {
    const run = () => undo(app, changeId, undoLabel === "Redo");
    const action = app.canUndo && { label: undoLabel, run };
    app.toast.show(typeof done === "function" ? done(result) : done, { action });
  } else app.toast.show("Nothing changed: the memory was already like that.");
  return result;
}

/** `write` for a control that has nowhere to show an error. Resolves to whether it worked. */
export async function attempt(app, ...what) {
  try {
    await write(app, ...what);
    return true;
  } catch (error) {
    app.toast.fail(error);
    return false;
  }
}

export async function undo(app, changeId, isRedo) {
  const [done, next] = isRedo ? ["Redone.", "Undo"] : ["Undone.", "Redo"];
  if (await attempt(app, "undo_change", { changeId }, done, next)) await app.reload();
}

/** What to delete: the tool, its arguments, and the words for it. */
export const target = {
  entity: (name) => ["delete_entities", { entityNames: [name] }, quoted(name)],
  observation: (entityName, content) => [
    "delete_observations",
    { deletions: [{ entityName, observations: [content] }] },
    quoted(content),
  ],
  relation: (relation) => [
    "delete_relations",
    { relations: [relation] },
    quoted(`${relation.from} ${relation.relationType} ${relation.to}`),
  ],
};

/** Resolves to whether it was done. */
export async function remove(app, [tool, args, what]) {
  const isWanted =
    app.canUndo ||
    (await openDialog({
      title: `Delete ${what}?`,
      body: h("p", "This launch keeps no history (--history-days 0), so it cannot be undone."),
      confirm: "Delete",
      isDangerous: true,
    }));
  const isDone = isWanted && (await attempt(app, tool, args, `Deleted ${what}.`));
  if (isDone) app.reload();
  return isDone;
}

/** Resolves to whether it was confirmed and done. */
export async function forget(app, [tool, args, what]) {
  const isDone = await openDialog({
    title: `Forget ${what}?`,
    body: h("p", "It is erased from the memory and from all history. This cannot be undone."),
    confirm: "Forget permanently",
    isDangerous: true,
    async submit() {
      const { message } = await app.client.call(tool, { ...args, permanent: true });
      // The message names any copies that may still hold it.
      app.toast.show(message, { lasting: true });
    },
  });
  if (isDone) await app.reload();
  return isDone;
}
