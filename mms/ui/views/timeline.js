// What used to be true of an entity, among the dated facts that took its place. Latest first.

import { dayOf, periodInWords } from "../dates.js";
import { h } from "../dom.js";
import { forgetObservation } from "../forget.js";
import { Filter, Portion, button, empty, heading, iconButton } from "../parts.js";
import { entityHref } from "../routes.js";
import { remove, target } from "../writes.js";
import { relationInWords, relationText } from "./relations.js";

export function timeline(app) {
  const portion = new Portion(app, "timeline", 10);
  const filter = new Filter(app, "Filter the timeline", portion);

  function row(entity, item) {
    const { name, isEditable, relations } = entity;
    const { content, isPast, validFrom, validUntil } = item;
    const textOf = (it) => JSON.stringify(target.relation(it)[1]);
    // Deleting takes the period that has not ended, so it would miss this one.
    const isHeldAgain = () => relations.some((it) => textOf(it) === textOf(item));
    const asOf = dayOf(validFrom ?? validUntil, validFrom || !validUntil.includes("T") ? 0 : -1);
    return h(
      "li",
      { key: JSON.stringify(item), class: isPast && "ended" },
      h(
        "div",
        content ? h("p", { dir: "auto" }, content) : relationInWords(name, item),
        h(
          "small",
          h(
            "a",
            { href: entityHref(name, { asOf }), title: "See this entity as it was then" },
            periodInWords(item),
          ),
        ),
      ),
      isEditable &&
        isPast &&
        h(
          "div.actions",
          content
            ? button("Forget…", () => forgetObservation(app, name, content), "plain")
            : !isHeldAgain() &&
                iconButton("remove", "Delete this past relation", () =>
                  remove(app, target.relation(item)),
                ),
        ),
    );
  }

  function render(entity) {
    const past = [...entity.pastObservations, ...entity.pastRelations];
    if (!past.length) return null;
    const dated = [...entity.observations, ...entity.relations].filter((it) => it.validFrom);
    const items = [...dated, ...past.map((it) => ({ ...it, isPast: true }))];
    const latest = (it) => Date.parse(it.isPast ? it.validUntil : it.validFrom);
    items.sort((a, b) => latest(b) - latest(a));
    const matching = filter.apply(items, (it) => it.content ?? relationText(entity.name, it));
    return h(
      "section",
      heading("Timeline", 0, filter.box(items)),
      h(
        "ol.timeline",
        portion.of(matching).map((item) => row(entity, item)),
      ),
      !matching.length && empty("None matches."),
      portion.more(matching),
    );
  }

  return { render };
}
