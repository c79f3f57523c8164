// An entity's relations as a list, which holds them all however many there are.

import { periodInWords } from "../dates.js";
import { focus, h } from "../dom.js";
import { newRelation } from "../forms.js";
import { Filter, Portion, button, empty, entityLink, heading, icon, iconButton } from "../parts.js";
import { askAndEnd, remove, target } from "../writes.js";

/** A relation as the entity called `name` sees it. */
export function relationInWords(name, { from, relationType, to }) {
  const verb = h("bdi.quiet", relationType);
  const [title, arrow] = from === name ? ["Outgoing", "→"] : ["Incoming", "←"];
  const words = from === name ? [verb, entityLink(to)] : [entityLink(from), verb];
  return h("p.sentence", h("span.quiet", { title }, arrow), words);
}

export function relationText(name, { from, relationType, to }) {
  return `${relationType} ${from === name ? to : from}`;
}

export function relationList(app) {
  const portion = new Portion(app, "relations", 12);
  const filter = new Filter(app, "Filter relations", portion);
  let group;

  /** Narrow the list to one of the picture's bundles: `{ label, holds(relation) }`. */
  function showGroup(chosen) {
    group = chosen;
    portion.reset();
    app.redraw();
    focus("#relations");
  }

  function row({ name, isEditable }, relation) {
    const it = target.relation(relation);
    const period = periodInWords(relation);
    return h(
      "li",
      { key: JSON.stringify(relation) },
      h("div", relationInWords(name, relation), period && h("small", period)),
      isEditable &&
        h(
          "div.actions",
          iconButton("end", "End this relation: it is no longer true", () => askAndEnd(app, it)),
          iconButton("remove", "Delete this relation", () => remove(app, it)),
        ),
    );
  }

  function render(entity) {
    const { name, relations, isEditable } = entity;
    const textOf = (relation) => relationText(name, relation);
    const matching = filter
      .apply(group ? relations.filter(group.holds) : relations, textOf)
      .toReversed();
    return h(
      "section",
      { id: "relations", tabindex: -1 },
      heading(
        "Relations",
        relations.length,
        filter.box(relations),
        isEditable &&
          button([icon("add"), "Add"], () => newRelation(app, name), "plain", {
            "aria-label": "Add a relation",
          }),
      ),
      group &&
        h(
          "p.narrowed",
          h("span", "Only ", h("bdi", group.label)),
          button("Show all", () => showGroup(null), "plain"),
        ),
      h(
        "ul.relations",
        portion.of(matching).map((relation) => row(entity, relation)),
      ),
      !matching.length && empty(relations.length ? "None matches." : "It is related to nothing."),
      portion.more(matching),
    );
  }

  return { render, showGroup };
}
