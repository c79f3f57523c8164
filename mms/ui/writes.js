// Changing the memory. Each change can be undone from its toast, or else is confirmed first.

import { momentOf, today } from "./dates.js";
import { dateInput, field, openDialog } from "./dialog.js";
import { h } from "./dom.js";
import { openAfresh, readChange } from "./reads.js";
import { changeInWords, quoted } from "./words.js";

const PINNED = "pinned";
export const NO_UNDO = "No history is kept, so this cannot be undone.";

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

/** For a control that has nowhere to show an error. Resolves to whether `writing` worked. */
export async function attempt(app, writing) {
  app.toast.hide(); // as `during` does, but `writing` may begin with a read
  try {
    await writing;
    return true;
  } catch (error) {
    app.toast.fail(error);
    return false;
  }
}

/** Bring `app.canUndo` up to date: history can be turned off while the page is open. */
export async function checkUndo(app) {
  app.canUndo = await app.client.keepsHistory();
}

/**
 * A write that loses something, from one click. If it could not be undone, the user is first asked
 * "`verb` `what`?". Resolves to whether it was done.
 */
export async function risk(app, verb, what, ...writing) {
  if (!(await attempt(app, checkUndo(app)))) return false;
  const question = { title: `${verb} ${what}?`, body: h("p", NO_UNDO), confirm: verb };
  const isWanted = app.canUndo || (await openDialog({ ...question, isDangerous: true }));
  const isDone = isWanted && (await attempt(app, write(app, ...writing)));
  if (isDone) app.reload();
  return isDone;
}

export async function undo(app, changeId, isRedo) {
  const [done, next] = isRedo ? ["Redone.", "Undo"] : ["Undone.", "Redo"];
  try {
    await write(app, "undo_change", { changeId }, done, next);
  } catch (error) {
    const later = error.problem?.changeIds;
    const run = () => attempt(app, undoSeveral(app, [...later, changeId]));
    app.toast.fail(error, later && { label: "Undo those too…", run });
  }
  await app.reload();
}

async function undoSeveral(app, changeIds) {
  const changes = await Promise.all(changeIds.map((id) => readChange(app.client, id)));
  const left = [...changeIds];
  await openDialog({
    title: `Undo these ${changeIds.length} changes?`,
    body: h(
      "ul.listed",
      changes.map((change) => change && h("li", `#${change.changeId} ${changeInWords(change)}`)),
    ),
    confirm: "Undo them all",
    async submit() {
      for (; left.length; left.shift()) await app.client.call("undo_change", { changeId: left[0] });
      app.toast.show(`Undid ${changeIds.length} changes. History can bring each of them back.`);
    },
  });
  await app.reload();
}

/** What to delete, end or forget: the tool, its arguments, and the words for it. */
export const target = {
  entity: (name) => ["delete_entities", { entityNames: [name] }, quoted(name)],
  observation: (entityName, content) => [
    "delete_observations",
    { deletions: [{ entityName, observations: [content] }] },
    quoted(content),
  ],
  relation: ({ from, relationType, to }) => [
    "delete_relations",
    { relations: [{ from, relationType, to }] },
    quoted(`${from} ${relationType} ${to}`),
  ],
};

// Each of these resolves to whether it was done.

export function remove(app, [tool, args, what]) {
  return risk(app, "Delete", what, tool, args, `Deleted ${what}.`);
}

export function merge(app, sourceName, targetName) {
  const what = `${quoted(sourceName)} into ${quoted(targetName)}`;
  return risk(app, "Merge", what, ...merging(sourceName, targetName));
}

export async function end(app, [tool, args, what], endedAt, done = `Ended ${what}.`) {
  const isDone = await attempt(app, write(app, tool, { ...args, endedAt }, done));
  if (isDone) app.reload();
  return isDone;
}

export async function askAndEnd(app, [tool, args, what]) {
  const isDone = await openDialog({
    title: `End ${what}?`,
    body: [
      h("p", "It leaves the present, and stays on the timeline as something that was true."),
      field("Last day", dateInput("day", { required: true, value: today() })),
    ],
    confirm: "End it",
    submit: ({ day }) => write(app, tool, { ...args, endedAt: momentOf(day) }, `Ended ${what}.`),
  });
  if (isDone) app.reload();
  return isDone;
}

/** The arguments of `write` for a merge. */
export function merging(sourceName, targetName) {
  const done = `Merged ${quoted(sourceName)} into ${quoted(targetName)}.`;
  return ["merge_entities", { sourceName, targetName }, done];
}

/** A pinned fact is in every briefing. */
export async function setPinned(app, entityName, content, isPinned) {
  async function retag() {
    const { observations } = await openAfresh(app.client, entityName);
    const held = observations.find((it) => it.content === content)?.tags ?? [];
    const tags = held.filter((tag) => !isPin(tag)).concat(isPinned ? PINNED : []);
    const args = { entityName, oldContent: content, newContent: content, tags };
    await write(app, "update_observations", args, isPinned ? "Pinned." : "Unpinned.");
  }
  if (await attempt(app, retag())) await app.reload();
}

export function isPin(tag) {
  return tag.toLowerCase() === PINNED;
}
