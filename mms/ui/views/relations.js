// An entity's relations as a list, which holds them all however many there are.

import { focus, h } from "../dom.js";
import { newRelation } from "../forms.js";
import { Filter, Portion, button, empty, entityLink, heading, icon, iconButton } from "../parts.js";
import { remove, target } from "../writes.js";

export function relationList(app) {
  const portion = new Portion(app, 12);
  const filter = new Filter(app, portion);
  let group;

  /** Narrow the list to one of the picture's bundles: `{ label, holds(relation) }`. */
  function showGroup(chosen) {
    group = chosen;
    portion.reset();
    app.redraw();
    focus("#relations");
  }

  function row(name, relation) {
    const { from, relationType, to } = relation;
    const verb = h("bdi.quiet", relationType);
    const arrow = h(
      "span.quiet",
      { title: from === name ? "Outgoing" : "Incoming" },
      from === name ? "→" : "←",
    );
    return h(
      "li",
      { key: JSON.stringify(relation) },
      arrow,
      h("span.sentence", from === name ? [verb, entityLink(to)] : [entityLink(from), verb]),
      app.canWrite &&
        h(
          "div.actions",
          iconButton("remove", "Delete this relation", () =>
            remove(app, target.relation(relation)),
          ),
        ),
    );
  }

  function render({ name, relations }) {
    const textOf = ({ from, relationType, to }) => `${relationType} ${from === name ? to : from}`;
    const matching = filter
      .apply(group ? relations.filter(group.holds) : relations, textOf)
      .toReversed();
    return h(
      "section",
      { id: "relations", tabindex: -1 },
      heading(
        "Relations",
        relations.length,
        filter.box("Filter relations", relations),
        app.canWrite &&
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
        portion.of(matching).map((relation) => row(name, relation)),
      ),
      !matching.length && empty(relations.length ? "None matches." : "It is related to nothing."),
      portion.more(matching),
    );
  }

  return { render, showGroup };
}
