// The whole graph, if it is small enough to mean something as a picture.

import { byCount } from "../colours.js";
import { h } from "../dom.js";
import { empty, entityList, heading, typeChip } from "../parts.js";
import { graphMap } from "../pictures/map.js";
import { counted, number } from "../words.js";

const MOST_ENTITIES = 500;
const MOST_RELATIONS = 2000;
const TYPES_IN_KEY = 9;

export function graphView(app) {
  const map = graphMap(app);
  let summary;
  let recent;

  async function load(signal) {
    const totals = await app.client.call("read_graph", { limit: 1 }, signal);
    if (totals.totalEntities > MOST_ENTITIES || totals.totalRelations > MOST_RELATIONS) {
      recent = (await app.client.read("memory://graph/recent", signal)).entities;
    } else {
      const entities = new Map();
      const relations = [];
      for await (const page of app.client.pages("read_graph", { mode: "full" }, signal)) {
        for (const { name, entityType } of page.entities) entities.set(name, entityType);
        relations.push(...page.relations);
      }
      map.show(entities, relations);
      recent = null;
    }
    summary = totals;
  }

  function tooLarge() {
    const { totalEntities, totalRelations } = summary;
    return h(
      "div.narrow",
      h("h1", "Graph"),
      h(
        "p.lede",
        `${counted(totalEntities, "entity", "entities")} and ${counted(totalRelations, "relation")} ` +
          `are too many for one picture, which holds ${number(MOST_ENTITIES)} and ${number(MOST_RELATIONS)}. ` +
          "Open any entity to see its neighbourhood, and walk on from there.",
      ),
      h("section", heading("Lately in use"), entityList(app, recent)),
    );
  }

  function render() {
    if (!summary) return null;
    if (recent) return tooLarge();
    const types = byCount(summary.entityTypes).slice(0, TYPES_IN_KEY);
    return [
      h(
        "div.title",
        h("h1", "Graph"),
        h(
          "div.chips",
          types.map(([type, count]) => typeChip(app, type, count)),
        ),
      ),
      summary.totalEntities ? map.render() : h("section", empty("There is nothing to draw yet.")),
    ];
  }

  return { title: () => "Graph", load, render };
}
