// Search results. The query and the filters are in the address, which the header keeps current.

import { byCount } from "../colours.js";
import { h } from "../dom.js";
import { newEntity } from "../forms.js";
import { Portion, button, empty, entityLink, heading, typeChip } from "../parts.js";
import { currentRoute, link } from "../routes.js";
import { counted, number, quoted } from "../words.js";
import { marker } from "./marks.js";

const AGES = {
  "": "Any time",
  "1d": "Last day",
  "7d": "Last week",
  "30d": "Last month",
  "1y": "Last year",
};
const TYPES_OFFERED = 200;

export function searchView(app) {
  const portion = new Portion(app, 20);
  let asked = {};
  let found;
  let types;

  async function load(signal) {
    const { params } = currentRoute();
    const { type, tag, since } = params;
    const query = params.q?.trim() ?? "";
    const isRefresh = JSON.stringify(params) === JSON.stringify(asked);
    if (!isRefresh) portion.reset();
    if (isRefresh || !types) {
      types = byCount((await app.client.read("memory://graph/types", signal)).entityTypes);
    }
    let whole = null;
    if (query || type || tag || since) {
      const args = { query, entityType: type, tags: tag && [tag], since, limit: portion.size };
      for await (const page of app.client.pages("search_nodes", args, signal)) {
        const entities = [...(whole?.entities ?? []), ...page.entities];
        whole = { ...(whole ?? page), entities, hasMore: page.hasMore };
        if (entities.length >= portion.size) break;
      }
    }
    [asked, found] = [params, whole];
  }

  function narrow(change) {
    app.relabel(link("search", { ...currentRoute().params, ...change }));
    app.reload();
  }

  function choice(name, label, options) {
    const chosen = asked[name] ?? "";
    if (!options.some(([value]) => value === chosen)) options.push([chosen, chosen]);
    return h(
      "select",
      { "aria-label": label, onchange: ({ target }) => narrow({ [name]: target.value }) },
      options.map(([value, text]) =>
        h("option", { key: value, value, selected: value === chosen }, text),
      ),
    );
  }

  function filters() {
    const offered = types.slice(0, TYPES_OFFERED).map(([type]) => [type, type]);
    return h(
      "div.filters",
      asked.tag &&
        button(`#${asked.tag} ×`, () => narrow({ tag: "" }), null, { title: "Drop this tag" }),
      choice("type", "Type", [["", "Any type"], ...offered]),
      choice("since", "Changed", Object.entries(AGES)),
    );
  }

  function hit(entity, mark) {
    const { name, entityType, snippets, observationsCount, relationsCount } = entity;
    return h(
      "li",
      { key: name },
      h(
        "div.about",
        entityLink(name, { "data-stop": true }, mark(name)),
        typeChip(app, entityType),
        h(
          "span.quiet.counts",
          `${counted(observationsCount, "observation")} · ${counted(relationsCount, "relation")}`,
        ),
      ),
      snippets.map((snippet) => h("p", { dir: "auto" }, mark(snippet))),
    );
  }

  function related({ name, entityType, relationType, relatedTo, direction }) {
    const how =
      direction === "outgoing"
        ? `${relatedTo} → ${relationType} →`
        : `→ ${relationType} → ${relatedTo}`;
    const parts = [h("span.quiet", how), entityLink(name, { "data-stop": true })];
    return h(
      "li",
      h("span.sentence", direction === "outgoing" ? parts : parts.reverse()),
      typeChip(app, entityType),
    );
  }

  function results() {
    const query = asked.q?.trim() ?? "";
    if (!found.entities.length) {
      return h(
        "section.welcome",
        h("p", "Nothing matches. Try other words for the same thing."),
        app.canWrite && query && button(`Create ${quoted(query)}`, () => newEntity(app, query)),
      );
    }
    const corrections = Object.entries(found.corrections ?? {});
    const mark = marker([query, ...corrections.map(([, used]) => used)].join(" "));
    const replaced = corrections.map(([typed, used]) => `${quoted(used)} for ${quoted(typed)}`);
    return [
      replaced.length > 0 && h("p.lede", `Searched with ${replaced.join(", ")}.`),
      h(
        "section",
        h(
          "ol.hits",
          found.entities.map((entity) => hit(entity, mark)),
        ),
        portion.more([], found.hasMore),
      ),
      found.relatedEntities &&
        h(
          "section",
          heading("One step away"),
          h("ul.entities", found.relatedEntities.map(related)),
        ),
    ];
  }

  function count() {
    if (!found) return "Search";
    return found.totalCapped
      ? `${number(found.total)}+ matches`
      : counted(found.total, "match", "matches");
  }

  return {
    title: () => "Search",
    load,
    render: () =>
      found !== undefined &&
      h(
        "div.narrow",
        h("div.title", h("h1", { "aria-live": "polite" }, count()), filters()),
        found ? results() : empty("Type some words or a whole question, or choose a filter."),
      ),
  };
}
