// The whole graph if it is small enough to mean something as a picture, or else a part that grows.

import { entityTypesByCount } from "../colours.js";
import { submitting } from "../dialog.js";
import { h } from "../dom.js";
import { entityField } from "../forms.js";
import { button, empty, entityLink, entityList, heading, typeChip } from "../parts.js";
import { graphMap } from "../pictures/map.js";
import { openWhole, typesOf } from "../reads.js";
import { currentRoute, link } from "../routes.js";
import { counted, number, quoted } from "../words.js";

const MOST_ENTITIES = 500;
const MOST_RELATIONS = 2000;
const NEIGHBOURS_PER_CLICK = 25;
const TYPES_IN_KEY = 9;

export function graphView(app) {
  const { lists } = app.place;
  const map = graphMap(app, grow);
  // The entities clicked, in order. Each click adds that entity's next few neighbours.
  const clicks = () => JSON.parse(lists.clicks ?? "[]");
  let from;
  let summary;
  let recent;
  let part;
  let drawn = new Map();

  async function load(signal) {
    ({ from } = currentRoute().params);
    const totals = await app.client.call("read_graph", { limit: 1 }, signal);
    const isLarge = totals.totalEntities > MOST_ENTITIES || totals.totalRelations > MOST_RELATIONS;
    const grown = from && (await loadPart(signal));
    if (!grown && !isLarge) await loadWhole(signal);
    const offered = !grown && isLarge && (await app.client.read("memory://graph/recent", signal));
    [summary, part, recent] = [totals, grown, offered?.entities];
  }

  async function loadWhole(signal) {
    const entities = new Map();
    const relations = [];
    for await (const page of app.client.pages("read_graph", { mode: "full" }, signal)) {
      for (const { name, entityType } of page.entities) entities.set(name, entityType);
      relations.push(...page.relations);
    }
    map.show((drawn = entities), relations);
  }

  /** Resolves to the last entity clicked and how many of its neighbours are left, if any exists. */
  async function loadPart(signal) {
    const opened = new Map();
    const shown = new Set();
    let last;
    for (const asked of [from, ...clicks()]) {
      const entity = opened.get(asked) ?? (await openWhole(app.client, asked, { signal })).entity;
      if (!entity) continue;
      opened.set(asked, entity).set(entity.name, entity);
      shown.add(entity.name);
      const ends = entity.relations.toReversed().flatMap((it) => [it.from, it.to]);
      const others = [...new Set(ends)].filter((name) => !shown.has(name));
      const room = Math.max(0, Math.min(NEIGHBOURS_PER_CLICK, MOST_ENTITIES - shown.size));
      for (const name of others.splice(0, room)) shown.add(name);
      last = { name: entity.name, left: others.length };
    }
    if (!last) return null;
    const relations = [...new Set(opened.values())].flatMap((entity) => entity.relations);
    const among = relations.filter((it) => shown.has(it.from) && shown.has(it.to));
    map.show((drawn = await typesOf(app.client, [...shown], signal)), among);
    return last;
  }

  function grow(name) {
    if (!part) return false;
    lists.clicks = JSON.stringify([...clicks(), name]);
    app.reload();
    return true;
  }

  function chooser() {
    const { totalEntities, totalRelations } = summary;
    const start = ({ name }) => app.go(link("graph", { from: name }));
    return h(
      "div.narrow",
      h("h1", "Graph"),
      h(
        "p.lede",
        `${counted(totalEntities, "entity", "entities")} and ${counted(totalRelations, "relation")} ` +
          "are too many for one picture. Choose where to start, and grow it from there.",
      ),
      from && h("p.banner", `There is no entity called ${quoted(from)}.`),
      h(
        "section",
        h(
          "form.chooser",
          { onsubmit: submitting(start) },
          entityField(app, "Start from", "name"),
          h("button.primary", "Draw"),
        ),
      ),
      h(
        "section",
        heading("Lately in use"),
        entityList(app, recent, (name) => link("graph", { from: name })),
      ),
    );
  }

  function growth({ name, left }) {
    const isFull = drawn.size >= MOST_ENTITIES;
    return h(
      "p.narrowed",
      h(
        "span",
        isFull ? "The picture is full. " : "Click an entity to add its neighbours. ",
        "Open ",
        entityLink(name),
        left ? `, which has ${number(left)} more.` : ", whose neighbours are all here.",
      ),
      button("Start again", () => app.go(link("graph")), "plain"),
    );
  }

  function render() {
    if (!summary) return null;
    if (recent) return chooser();
    const counts = Object.create(null);
    for (const type of drawn.values()) counts[type] = (counts[type] ?? 0) + 1;
    const types = entityTypesByCount(counts);
    return [
      h(
        "div.title",
        h("h1", "Graph"),
        h(
          "div.chips",
          types
            .slice(0, TYPES_IN_KEY)
            .map(([type, count]) => typeChip(app, type, part ? undefined : count)),
        ),
      ),
      part && growth(part),
      drawn.size ? map.render() : h("section", empty("There is nothing to draw yet.")),
    ];
  }

  return { title: () => "Graph", load, render };
}
