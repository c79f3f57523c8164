// A list of changes, each with its edits and its Undo.

import { periodInWords } from "../dates.js";
import { openDialog } from "../dialog.js";
import { h } from "../dom.js";
import { forgetLabel, forgetObservation } from "../forget.js";
import { Portion, button, empty, entityLink, joined, when } from "../parts.js";
import { readChange } from "../reads.js";
import { deed, quoted, shortened } from "../words.js";
import { attempt, undo } from "../writes.js";

const EDITS_SHOWN = 4;
const NAMED = 3;
const BRIEF_CHARACTERS = 200;

/** `subject()` gives the name of the entity that the list is about, if it is about one. */
export function changeList(app, { size, isBrief, subject = () => undefined }) {
  const portion = new Portion(app, "changes", size);
  const { lists } = app.place;
  let changes;

  const editsOf = ({ changeId }) => new Portion(app, `change ${changeId}`, EDITS_SHOWN);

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

  // An entity's history shows only its own part of a change, but Undo reverses it all. So it is
  // asked first if there is more to it than can be seen here, and always for an import.
  async function undoWhole({ changeId, tool, summary, edits }) {
    const whole = (await readChange(app.client, changeId))?.edits ?? edits;
    const touched = new Set(whole.map(({ entityName }) => entityName).filter(Boolean));
    const seen = new Set(edits.slice(0, EDITS_SHOWN).map(({ entityName }) => entityName));
    const some = [...touched].slice(0, NAMED).map(quoted).join(", ");
    const isWide = !summary && [...touched].some((name) => !seen.has(name));
    const isWanted =
      (tool !== "import" && !isWide) ||
      (await openDialog({
        title: `Undo all of ${tool === "import" ? "this import" : `change #${changeId}`}?`,
        body: h("p", `It touched ${some}${touched.size > NAMED ? " and others" : ""}.`),
        confirm: "Undo it all",
      }));
    if (isWanted) await undo(app, changeId);
  }

  function describe(change) {
    const { changeId, summary, client, at, undoneBy, permanent, edits } = change;
    const canUndo = app.canWrite && app.canUndo && !undoneBy && !permanent;
    // A summary says it all, for most purposes.
    const isFolded = summary && !lists[`unfolded ${changeId}`];
    const shown = isFolded ? [] : editsOf(change).of(edits);
    const named = (index) => shown[index]?.entityName ?? subject();
    function unfold() {
      lists[`unfolded ${changeId}`] = true;
      app.redraw();
    }
    return h(
      "li",
      { key: changeId, class: undoneBy && "undone" },
      h(
        "div.about",
        h("strong", h("bdi", deed(change))),
        h("span.quiet", joined([when(at), client && h("bdi", client), `#${changeId}`], " · ")),
        undoneBy && h("span.badge", `Undone by #${undoneBy}`),
        permanent && h("span.badge", "Permanent"),
        canUndo &&
          button("Undo", () => attempt(app, undoWhole(change)), "plain", {
            "aria-label": `Undo change ${changeId}`,
          }),
      ),
      shown.map((edit, index) => [
        edit.entityName &&
          named(index) !== named(index - 1) &&
          h("div.subject", entityLink(edit.entityName)),
        describeEdit(edit),
      ]),
      isFolded
        ? !isBrief && button("Show its edits", unfold, "more")
        : editsOf(change).more(edits, change.isCut),
    );
  }

  function describeEdit(edit) {
    const { entityName, kind, old, new: now } = edit;
    const isPlain = ["observation", "relation"].includes(kind);
    const label = !isPlain && h("span.kind", kind.replace(/^(past) .*/, "$1"));
    const period = periodInWords(edit);
    function text(value) {
      // These start with the entity's name, which stands above them already.
      const rest = /entity|relation/.test(kind) ? value.replace(`${entityName} `, "") : value;
      return h("bdi", isBrief ? shortened(rest, BRIEF_CHARACTERS) : rest);
    }
    const labelButton = (it) =>
      button(`Forget ${quoted(it)}…`, () => forgetLabel(app, entityName, it), "plain");
    const forgetting = () =>
      kind === "meta"
        ? [...labelsIn(old)].filter((it) => !labelsIn(now).has(it)).map(labelButton)
        : kind.endsWith("observation") &&
          button("Forget…", () => forgetObservation(app, entityName, old), "plain");
    return [
      old && h("del", label, text(old), app.canWrite && !isBrief && forgetting()),
      now && h("ins", label, text(now), period && h("small", ` · ${period}`)),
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

/** The source and tags on one side of a `meta` edit, which is the fact's text and then JSON. */
function labelsIn(side) {
  const json = side.match(/^.* (\{"(?:source|confidence|tags)":.*\}|\{\})$/s)?.[1] ?? "{}";
  const { source, tags = [] } = JSON.parse(json);
  return new Set([source, ...tags].filter(Boolean));
}
