// A list of changes, each with its edits and its Undo.

import { openDialog } from "../dialog.js";
import { h } from "../dom.js";
import { Portion, button, empty, entityLink, joined, when } from "../parts.js";
import { quoted, shortened } from "../words.js";
import { forget, target, undo } from "../writes.js";

const EDITS_SHOWN = 4;
const OTHERS_NAMED = 3;
const BRIEF_CHARACTERS = 200;
const DEEDS = new Map([
  ["add_observations", "Added"],
  ["create_entities", "Created"],
  ["create_relations", "Related"],
  ["delete_entities", "Deleted"],
  ["delete_observations", "Deleted"],
  ["delete_relations", "Deleted"],
  ["import", "Imported"],
  ["merge_entities", "Merged"],
  ["undo_change", "Undid"],
  ["update_entities", "Edited"],
  ["update_observations", "Edited"],
]);

/** `subject()` gives the name of the entity that the list is about, if it is about one. */
export function changeList(app, { size, isBrief, subject = () => undefined }) {
  const portion = new Portion(app, size);
  const editPortions = new Map();
  let changes;

  function editsOf({ changeId }) {
    if (!editPortions.has(changeId)) editPortions.set(changeId, new Portion(app, EDITS_SHOWN));
    return editPortions.get(changeId);
  }

  async function load(signal) {
    const read = (args) =>
      app.client.call("read_history", { entityName: subject(), ...args }, signal);
    const found = [];
    // One more than is shown tells whether there are more. An import may fill any number of
    // pages, so the list goes on `before` it, and its cursor is followed only for edits on show.
    while (found.length <= portion.size) {
      const limit = portion.size + 1 - found.length;
      const page = await read({ limit, before: found.at(-1)?.changeId });
      found.push(...page.changes);
      if (!page.nextCursor) break;
      if (found.length <= portion.size) await readOn(read, found.at(-1), page.nextCursor);
    }
    changes = found;
  }

  async function readOn(read, change, cursor) {
    while (cursor && change.edits.length <= editsOf(change).size) {
      const page = await read({ limit: 1, cursor });
      const goesOn = page.changes[0]?.changeId === change.changeId;
      if (goesOn) change.edits.push(...page.changes[0].edits);
      cursor = goesOn && page.nextCursor;
    }
    change.isCut = Boolean(cursor);
  }

  // An entity's history shows only its own part of a change, but Undo reverses it all.
  async function undoWhole({ changeId, edits }) {
    const whole =
      subject() && (await app.client.call("read_history", { before: changeId + 1, limit: 1 }));
    const others = new Set(whole?.changes[0]?.edits.map(({ entityName }) => entityName));
    for (const { entityName } of edits) others.delete(entityName);
    const some = [...others].slice(0, OTHERS_NAMED).map(quoted).join(", ");
    const isWanted =
      !others.size ||
      (await openDialog({
        title: `Undo all of change #${changeId}?`,
        body: h("p", `It also touched ${some}${others.size > OTHERS_NAMED ? " and others" : ""}.`),
        confirm: "Undo it all",
      }));
    if (isWanted) await undo(app, changeId);
  }

  function describe(change) {
    const { changeId, tool, client, at, undoneBy, permanent, edits } = change;
    const canUndo = app.canWrite && app.canUndo && !undoneBy && !permanent;
    const shown = editsOf(change).of(edits);
    const named = (index) => shown[index]?.entityName ?? subject();
    return h(
      "li",
      { key: changeId, class: undoneBy && "undone" },
      h(
        "div.about",
        h("strong", permanent && !edits.length ? "Forgotten" : (DEEDS.get(tool) ?? tool)),
        h("span.quiet", joined([when(at), client && h("bdi", client), `#${changeId}`], " · ")),
        undoneBy && h("span.badge", `Undone by #${undoneBy}`),
        permanent && h("span.badge", "Permanent"),
        canUndo &&
          button("Undo", () => undoWhole(change).catch((error) => app.toast.fail(error)), "plain", {
            "aria-label": `Undo change ${changeId}`,
          }),
      ),
      shown.map((edit, index) => [
        named(index) !== named(index - 1) && h("div.subject", entityLink(edit.entityName)),
        describeEdit(edit, !undoneBy),
      ]),
      editsOf(change).more(edits, change.isCut),
    );
  }

  function describeEdit({ entityName, kind, old, new: now }, stands) {
    const label = !["observation", "relation"].includes(kind) && h("span.kind", kind);
    function text(value) {
      // These start with the entity's name, which stands above them already.
      const rest = ["entity", "relation"].includes(kind)
        ? value.replace(`${entityName} `, "")
        : value;
      return h("bdi", isBrief ? shortened(rest, BRIEF_CHARACTERS) : rest);
    }
    const canForget = app.canWrite && !isBrief && stands && kind === "observation" && !now;
    const forgetIt = () => forget(app, target.observation(entityName, old));
    return [
      old && h("del", label, text(old), canForget && button("Forget…", forgetIt, "plain")),
      now && h("ins", label, text(now)),
    ];
  }

  function render() {
    if (!changes) return null;
    if (!changes.length) return empty("No changes are on record.");
    return [
      h("ol.changes", portion.of(changes).map(describe)),
      !isBrief && portion.more([], changes.length > portion.size),
    ];
  }

  return { load, render };
}
