// The first page: the briefing, then counts, types, the newest entities and the latest changes.

import { byCount, entityTypesByCount } from "../colours.js";
import { h } from "../dom.js";
import { newEntity } from "../forms.js";
import { Portion, button, entityList, heading, typeChip } from "../parts.js";
import { link } from "../routes.js";
import { number } from "../words.js";
import { briefing } from "./briefing.js";
import { changeList } from "./changes.js";
import { welcome } from "./welcome.js";

export function overviewView(app) {
  const told = briefing(app);
  const changes = changeList(app, { size: 4, isBrief: true });
  const newest = new Portion(app, "newest", 6);
  const entityTypes = new Portion(app, "entity types", 16);
  const relationTypes = new Portion(app, "relation types", 12);
  let summary;

  async function loadSummary(signal) {
    const limit = newest.size;
    let whole;
    let typesSeen = 0;
    for await (const page of app.client.pages("read_graph", { limit }, signal)) {
      if (whole) {
        whole.entities.push(...page.entities);
        whole.entityTypes = { ...whole.entityTypes, ...page.entityTypes };
        whole.relationTypes = { ...whole.relationTypes, ...page.relationTypes };
      } else whole = page;
      // The counts of all types add up to the totals, which shows when none is missing.
      for (const counts of [page.entityTypes, page.relationTypes]) {
        for (const count of Object.values(counts)) typesSeen += count;
      }
      const hasAllTypes = typesSeen >= page.totalEntities + page.totalRelations;
      if (hasAllTypes && whole.entities.length >= limit) break;
    }
    return whole;
  }

  function figure(count, one, many) {
    return h("li", h("strong", number(count)), " ", count === 1 ? one : many);
  }

  function types() {
    const entities = entityTypesByCount(summary.entityTypes);
    const relations = byCount(summary.relationTypes);
    const share = ([type, count]) =>
      h("span", { title: type, style: { ...app.palette.style(type), "flex-grow": count } });
    return h(
      "section",
      heading("Types", entities.length),
      h("div.shares", { "aria-hidden": "true" }, entities.slice(0, 40).map(share)),
      h(
        "div.chips",
        entityTypes.of(entities).map(([type, count]) => typeChip(app, type, count)),
      ),
      entityTypes.more(entities),
      relations.length > 0 && [
        h("h3", "Relations"),
        h(
          "div.chips",
          relationTypes
            .of(relations)
            .map(([type, count]) =>
              h("span.tag", h("bdi", type), " ", h("span.quiet", number(count))),
            ),
        ),
        relationTypes.more(relations),
      ],
    );
  }

  function render() {
    if (!summary) return null;
    const notices = summary.notices?.map((notice) => h("p.banner", notice));
    const recent = h(
      "section",
      heading("Recent changes", 0, h("a", { href: link("history") }, "All history")),
      changes.render(),
    );
    if (summary.totalEntities === 0) {
      const create = button("Or create the first entity here", () => newEntity(app), "more");
      return h("div.narrow", notices, welcome(app, app.canWrite && h("p.lede", create)));
    }
    return [
      h("h1", "Overview"),
      h(
        "ul.figures",
        figure(summary.totalEntities, "entity", "entities"),
        figure(summary.totalObservations, "observation", "observations"),
        figure(summary.totalRelations, "relation", "relations"),
      ),
      notices,
      h(
        "div.columns",
        told.render(),
        h(
          "div",
          types(),
          h(
            "section",
            heading("Newest"),
            entityList(app, newest.of(summary.entities)),
            newest.more([], summary.totalEntities > newest.size),
          ),
          recent,
        ),
      ),
    ];
  }

  return {
    title: () => "Overview",
    async load(signal) {
      [summary] = await Promise.all([loadSummary(signal), told.load(signal), changes.load(signal)]);
    },
    render,
  };
}
