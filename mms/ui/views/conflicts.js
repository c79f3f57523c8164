// Facts that may contradict or repeat each other, and entities that may be the same.

import { h } from "../dom.js";
import { describeMerge } from "../forms.js";
import { Portion, button, empty, entityLink } from "../parts.js";
import { quoted } from "../words.js";
import { attempt, remove, target } from "../writes.js";

const urgency = ({ names, type }) => (type === "potential_contradiction" ? 0 : names ? 1 : 2);

export function conflictsView(app) {
  const conflicts = conflictList(app, { size: 20 });
  return {
    title: () => "Conflicts",
    load: conflicts.load,
    render: () =>
      h(
        "div.narrow",
        h("h1", "Conflicts"),
        h(
          "p.lede",
          "These are hints, found by comparing words. Leave alone whatever is right as it is.",
        ),
        h("section", conflicts.render() ?? empty("Reading the whole memory…")),
      ),
  };
}

/** `subject()` gives the name of the entity that the list is about, if it is about one. */
export function conflictList(app, { size, subject = () => undefined }) {
  const portion = new Portion(app, size);
  let items;
  let isPartial;
  const count = () => items?.length ?? 0;
  // A large memory takes seconds to read, so a portion is shown as it arrives, until it is full.
  let filledSize = 0;
  const isGrowing = () => filledSize < portion.size;

  async function load(signal) {
    const found = [];
    for await (const page of app.client.pages(
      "detect_conflicts",
      { entityName: subject() },
      signal,
    )) {
      // Each page is sorted alone, so that nothing moves under the pointer when the next comes.
      const doubled = (page.duplicateEntities ?? []).map((names) => ({ names }));
      found.push(...[...doubled, ...page.conflicts].sort((a, b) => urgency(a) - urgency(b)));
      const isEnough = !page.nextCursor || found.length > portion.size;
      if (isEnough) filledSize = portion.size;
      if (isEnough || (isGrowing() && found.length >= count())) {
        [items, isPartial] = [[...found], Boolean(page.nextCursor)];
        app.redraw();
      }
      if (isEnough) break;
    }
  }

  // Reading a large memory again takes seconds, so what is settled leaves the list at once.
  function strike(isSettled) {
    items = items.filter((item) => !isSettled(item));
    app.redraw();
  }

  function pair({ entityName, observation1, observation2, type, reason }) {
    async function drop(content) {
      if (!(await remove(app, target.observation(entityName, content)))) return;
      strike(
        (item) =>
          item.entityName === entityName &&
          [item.observation1, item.observation2].includes(content),
      );
    }
    const side = (age, content, other) =>
      h(
        "div.side",
        h("span.kind", age),
        h("p", { dir: "auto" }, content),
        app.canWrite &&
          button("Keep only this", () => drop(other), null, {
            title: `Delete ${quoted(other)}`,
          }),
      );
    const isContradiction = type === "potential_contradiction";
    return h(
      "li",
      { key: JSON.stringify([entityName, observation1, observation2]) },
      h(
        "div.about",
        h(
          "span.badge",
          { class: isContradiction && "warning" },
          isContradiction ? "Contradiction?" : "Repeat?",
        ),
        !subject() && entityLink(entityName),
        h("span.quiet", reason),
      ),
      side("older", observation1, observation2),
      side("newer", observation2, observation1),
    );
  }

  // One merge at a time, so that each has its own Undo.
  function doubles({ names }) {
    function side(targetName) {
      const sourceName = names.findLast((name) => name !== targetName);
      async function merge() {
        const done = describeMerge(sourceName, targetName);
        if (!(await attempt(app, "merge_entities", { sourceName, targetName }, done))) return;
        strike((item) => item.names?.includes(sourceName));
        app.reload();
      }
      return h(
        "div.side",
        h("p", entityLink(targetName)),
        app.canWrite && button(`Merge ${quoted(sourceName)} into this`, merge),
      );
    }
    return h(
      "li",
      { key: JSON.stringify(names) },
      h(
        "div.about",
        h("span.badge", "Same entity?"),
        h("span.quiet", "The names differ only in form."),
      ),
      names.map(side),
    );
  }

  function render() {
    if (!items) return null;
    if (!items.length && !isPartial) return empty("Nothing seems to conflict.");
    return [
      h(
        "ol.conflicts",
        portion.of(items).map((item) => (item.names ? doubles(item) : pair(item))),
      ),
      isGrowing() ? empty("Reading on…") : portion.more(items, isPartial),
    ];
  }

  return { load, render, count };
}
