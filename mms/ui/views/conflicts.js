// The review queue: facts that may be replaced, repeated or over, and entities that may be one.

import { dayInWords, dayOf, momentOf } from "../dates.js";
import { h } from "../dom.js";
import { Portion, button, day, empty, entityLink, heading, joined, typeChip } from "../parts.js";
import { typesOf } from "../reads.js";
import { quoted } from "../words.js";
import { attempt, end, merge, remove, target, write } from "../writes.js";

// In order of urgency.
const KINDS = {
  potential_contradiction: "Contradiction?",
  potential_change: "Changed?",
  outdated: "Over?",
  names: "Same entity?",
  potential_duplicate: "Repeat?",
};
const urgency = ({ type }) => Object.keys(KINDS).indexOf(type);
const MOST_DISMISSED_NAMES = 20;

/** Groups small enough to dismiss, such that any two of the names are together in one. */
function inGroups(names) {
  if (names.length <= MOST_DISMISSED_NAMES) return [names];
  const parts = [];
  for (const rest = [...names]; rest.length;) parts.push(rest.splice(0, MOST_DISMISSED_NAMES / 2));
  return parts.flatMap((one, index) => parts.slice(index + 1).map((other) => [...one, ...other]));
}

export function conflictsView(app) {
  const conflicts = conflictList(app, { size: 20 });
  const spellings = (groups) =>
    groups.length > 0 &&
    h(
      "section",
      heading("Relation types spelt in several ways"),
      h("small", "To make them one, ask your assistant, or delete and add those relations."),
      groups.map((types) => h("p", joined(types.map(quoted), " and "))),
    );
  return {
    title: () => "Review",
    load: conflicts.load,
    render: () =>
      h(
        "div.narrow",
        h("h1", "Review"),
        h("p.lede", "These are hints, found by comparing words. Each leaves once you answer it."),
        h("section", conflicts.render() ?? empty("Reading the whole memory…")),
        spellings(conflicts.spellings()),
      ),
  };
}

/** `subject()` gives the name of the entity that the list is about, if it is about one. */
export function conflictList(app, { size, subject = () => undefined }) {
  const portion = new Portion(app, "conflicts", size);
  let items;
  let spellings = [];
  let isPartial;
  const count = () => items?.length ?? 0;
  // A large memory takes seconds to read, so a portion is shown as it arrives, until it is full.
  let filledSize = 0;
  const isGrowing = () => filledSize < portion.size;

  async function load(signal) {
    const [found, spelt] = [[], []];
    const args = { entityName: subject() };
    for await (const page of app.client.pages("detect_conflicts", args, signal)) {
      const { conflicts, outdated = [], duplicateEntities = [] } = page;
      const more = [
        ...conflicts,
        ...outdated.map((item) => ({ ...item, type: "outdated" })),
        ...duplicateEntities.map((names) => ({ names, type: "names" })),
      ];
      // Each page is sorted alone, so that nothing moves under the pointer when the next comes.
      found.push(...more.sort((a, b) => urgency(a) - urgency(b)));
      spelt.push(...(page.duplicateRelationTypes ?? []));
      await learnTypes(portion.of(found), signal);
      const isEnough = !page.nextCursor || found.length > portion.size;
      if (isEnough) filledSize = portion.size;
      if (isEnough || (isGrowing() && found.length >= count())) {
        [items, spellings, isPartial] = [[...found], spelt, Boolean(page.nextCursor)];
        app.redraw();
      }
      if (isEnough) break;
    }
  }

  async function learnTypes(some, signal) {
    const groups = some.filter(({ names, types }) => names && !types);
    const names = groups.flatMap((group) => group.names);
    const types = await typesOf(app.client, names, signal);
    for (const group of groups) group.types = types;
  }

  /**
   * A button for `act`, which resolves to whether it was done. Reading a large memory again takes
   * seconds, so the items that `isSettled` picks leave the list at once.
   */
  function answer(label, act, isSettled, style) {
    async function settle() {
      if (!(await act())) return;
      items = items.filter((item) => !isSettled(item));
      app.redraw();
    }
    return app.canWrite && button(label, settle, style);
  }

  function dismissal(label, item, args) {
    async function dismiss() {
      const isDone = await attempt(app, write(app, "dismiss_conflicts", args, "Left as it is."));
      if (isDone) app.reload();
      return isDone;
    }
    return answer(label, dismiss, (other) => other === item);
  }

  const about = (entityName, content) => (item) =>
    item.entityName === entityName &&
    [item.observation, item.observation1, item.observation2].includes(content);

  function card(item, reason, sides, answers) {
    const { type, entityName, names, observation, observation1, observation2 } = item;
    return h(
      "li",
      { key: JSON.stringify([entityName, names, observation, observation1, observation2]) },
      h(
        "div.about",
        h("span.badge", { class: urgency(item) < 2 && "warning" }, KINDS[type] ?? type),
        entityName && !subject() && entityLink(entityName),
        h("span.quiet", reason),
      ),
      sides,
      app.canWrite && h("div.buttons", answers),
    );
  }

  function pair(item) {
    const { entityName, observation1, observation2, date1, date2, type, reason } = item;
    const drop = (label, content) =>
      answer(
        label,
        () => remove(app, target.observation(entityName, content)),
        about(entityName, content),
        "plain",
      );
    const side = (age, date, content) =>
      h(
        "div.side",
        h("span.kind", age, " · ", day(date)),
        h("p", { dir: "auto" }, content),
        drop(type === "potential_duplicate" ? "Delete this one" : "Delete: never true", content),
      );
    // An end includes its day, and the two should not both hold on the day that the newer began.
    const endedAt = date1 < date2 ? dayOf(date2, -1) : momentOf(date2);
    const replace = () => end(app, target.observation(entityName, observation1), endedAt);
    const conflicts = [{ entityName, observation1, observation2 }];
    return card(
      item,
      reason,
      [side("older", date1, observation1), side("newer", date2, observation2)],
      [
        type !== "potential_duplicate" &&
          answer("The newer replaces it", replace, about(entityName, observation1)),
        dismissal("Both are right", item, { conflicts }),
      ],
    );
  }

  function outdated(item) {
    const { entityName, observation, until } = item;
    const close = () => end(app, target.observation(entityName, observation), until);
    return card(
      item,
      `It speaks of ${dayInWords(until)}, which has passed.`,
      h("div.side", h("p", { dir: "auto" }, observation)),
      [
        answer("It is over", close, about(entityName, observation)),
        dismissal("Still true", item, { outdated: [{ entityName, observation }] }),
      ],
    );
  }

  // One merge at a time, so that each has its own Undo.
  function doubles(item) {
    const { names, types } = item;
    function side(name) {
      const source = names.findLast((other) => other !== name);
      const type = types?.get(name);
      return h(
        "div.side",
        h("p", entityLink(name), " ", type && typeChip(app, type)),
        answer(
          `Merge ${quoted(source)} into this`,
          () => merge(app, source, name),
          (other) => other.names?.includes(source),
        ),
      );
    }
    return card(
      item,
      "The names look alike.",
      names.map(side),
      dismissal("They are different", item, { duplicateEntities: inGroups(names) }),
    );
  }

  function render() {
    if (!items) return null;
    if (!items.length && !isPartial) return empty("Nothing is left to review.");
    return [
      h(
        "ol.conflicts",
        portion.of(items).map((item) => (({ names: doubles, outdated })[item.type] ?? pair)(item)),
      ),
      isGrowing() ? empty("Reading on…") : portion.more([], isPartial || count() > portion.size),
    ];
  }

  return { load, render, count, spellings: () => spellings };
}
