// Search results. The query and the filters are in the address, which the header keeps current.

import { entityTypesByCount } from "../colours.js";
import { periodInWords } from "../dates.js";
import { h } from "../dom.js";
import { newEntity } from "../forms.js";
import { Portion, button, day, empty, entityLink, heading, typeChip } from "../parts.js";
import { Refused } from "../problems.js";
import { currentRoute, entityHref, link } from "../routes.js";
import { hash } from "../text.js";
import { counted, hashtag, number, quoted } from "../words.js";
import { marker } from "./marks.js";

const AGES = {
  "": "Any time",
  "1d": "Last day",
  "7d": "Last week",
  "30d": "Last month",
  "1y": "Last year",
};
const NO_FILTERS = { type: "", tag: "", since: "" };

export function searchView(app, asked) {
  const portion = new Portion(app, "hits", 20);
  let found;
  let types;

  async function load(signal) {
    const { params } = currentRoute();
    const isRefresh = JSON.stringify(params) === JSON.stringify(asked);
    if (!isRefresh) portion.reset();
    if (isRefresh || !types) {
      const { entityTypes } = await app.client.read("memory://graph/types", signal);
      types = entityTypesByCount(entityTypes).map(([type]) => type);
    }
    [asked, found] = [params, await search(params, signal)];
    if (!isRefresh) scrollTo(0, 0);
  }

  async function search({ q = "", type, tag, since }, signal) {
    const query = q.trim();
    if (!(query || type || tag || since)) return null;
    const args = { query, entityType: type, tags: tag && [tag], since, limit: portion.size };
    let whole;
    try {
      for await (const page of app.client.pages("search_nodes", args, signal)) {
        const entities = [...(whole?.entities ?? []), ...page.entities];
        whole = { ...(whole ?? page), entities, hasMore: page.hasMore };
        if (entities.length >= portion.size) break;
      }
    } catch (error) {
      // The address can hold anything, and the filters must stay on show to be corrected.
      if (!(error instanceof Refused && since && !(since in AGES))) throw error;
      return { entities: [], total: 0, isMisdated: true };
    }
    return whole;
  }

  function narrow(change) {
    app.relabel(link("search", { ...currentRoute().params, ...change }));
    app.reload();
  }

  function choice(name, label, options) {
    const chosen = asked[name] ?? "";
    if (!options.some(([value]) => value === chosen)) options.push([chosen, chosen]);
    const onchange = ({ target }) => narrow({ [name]: target.value });
    return h(
      "select",
      { "aria-label": label, held: chosen, onchange },
      options.map(([value, text]) => h("option", { key: value, value }, text)),
    );
  }

  function filters() {
    const dropTag = () => narrow({ tag: "" });
    return h(
      "div.filters",
      asked.tag && button(`${hashtag(asked.tag)} ×`, dropTag, null, { title: "Drop this tag" }),
      choice("type", "Type", [["", "Any type"], ...types.map((type) => [type, type])]),
      choice("since", "Changed", Object.entries(AGES)),
    );
  }

  function hit(entity, words, { mark, count }) {
    const { name, entityType, snippets, dates, observationsCount, relationsCount } = entity;
    // If only its name matched, its snippets are no more found than its other facts.
    const isByName = !asked.tag && (!words || count(name) > 0);
    const matched = snippets.filter((snippet) => count(snippet) || !isByName);
    const place = matched.length > 0 && { q: words, found: matched.map(hash).join(".") };
    return h(
      "li",
      { key: name },
      h(
        "div.about",
        entityLink(name, { href: entityHref(name, place), "data-stop": true }, mark(name)),
        typeChip(app, entityType),
        h(
          "span.quiet.counts",
          `${counted(observationsCount, "observation")} · ${counted(relationsCount, "relation")}`,
        ),
      ),
      snippets.map((snippet, index) =>
        h("div.snippet", h("p", { dir: "auto" }, mark(snippet)), h("small", day(dates[index]))),
      ),
    );
  }

  function past({ entityName, content, from, until }, { mark }) {
    return h(
      "li",
      entityLink(entityName, { "data-stop": true }),
      h(
        "div.snippet",
        h("p", { dir: "auto" }, mark(content)),
        h("small", periodInWords({ validFrom: from, validUntil: until })),
      ),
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

  function nothing(query) {
    const filtersSet = Object.keys(NO_FILTERS).filter((key) => asked[key]).length;
    const these = filtersSet > 1 ? "these filters" : "this filter";
    if (found.isMisdated) {
      const drop = button("Search any time", () => narrow({ since: "" }));
      return [h("p", `${quoted(asked.since)} is not a date, or an age such as 7d.`), drop];
    }
    if (filtersSet) {
      const drop = button(`Drop ${these}`, () => narrow(NO_FILTERS));
      return [h("p", `Nothing matches with ${these}.`), drop];
    }
    return [
      h("p", "Nothing matches. Try other words for the same thing."),
      app.canWrite && button(`Create ${quoted(query)}`, () => newEntity(app, query)),
    ];
  }

  function results() {
    const query = asked.q?.trim() ?? "";
    const corrections = Object.entries(found.corrections ?? {});
    const words = [query, ...corrections.map(([, used]) => used)].join(" ");
    const marks = marker(words);
    const replaced = corrections.map(([typed, used]) => `${quoted(used)} for ${quoted(typed)}`);
    return [
      found.notices?.map((notice) => h("p.banner", notice)),
      replaced.length > 0 && h("p.lede", `Searched with ${replaced.join(", ")}.`),
      found.entities.length > 0
        ? h(
            "section",
            h(
              "ol.hits",
              found.entities.map((entity) => hit(entity, words, marks)),
            ),
            portion.more([], found.hasMore),
          )
        : !found.past && !found.relatedEntities && h("section.nothing", nothing(query)),
      found.relatedEntities &&
        h(
          "section",
          heading("One step away"),
          h("ul.entities", found.relatedEntities.map(related)),
        ),
      found.past &&
        h(
          "section",
          heading("No longer true"),
          h(
            "ul.bygone",
            found.past.map((each) => past(each, marks)),
          ),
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
