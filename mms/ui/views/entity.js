// One entity: what is known of it, what it is related to, and how it came to be so.

import { dayInWords } from "../dates.js";
import { dateInput } from "../dialog.js";
import { h } from "../dom.js";
import { forgetEntity } from "../forget.js";
import { editEntity, mergeEntity, newEntity } from "../forms.js";
import { button, entityLink, heading, joined, typeChip, when } from "../parts.js";
import { neighbourhood } from "../pictures/neighbourhood.js";
import { openWhole } from "../reads.js";
import { currentRoute, entityHref, link } from "../routes.js";
import { ago, number, quoted } from "../words.js";
import { remove, target } from "../writes.js";
import { changeList } from "./changes.js";
import { conflictList } from "./conflicts.js";
import { observationList } from "./observations.js";
import { relationList } from "./relations.js";
import { timeline } from "./timeline.js";

// The form that edits an entity lists them all.
const ALIASES_SHOWN = 8;

export function entityView(app, params) {
  let { name } = params;
  let asOf = /^[1-8]\d{3}-\d\d-\d\d$/.test(params.asOf) ? params.asOf : "";
  // Every name it has had on this visit: one of them outlasts any rename, merge or undo.
  const names = [name];
  let entity;
  let missing;
  const subject = () => name;
  let observations = observationList(app, params);
  const relations = relationList(app);
  const picture = neighbourhood(app, relations.showGroup);
  const past = timeline(app);
  const conflicts = conflictList(app, { size: 2, subject });
  const changes = changeList(app, { size: 5, subject });

  async function find(signal) {
    const open = (each) => openWhole(app.client, each, { asOf: asOf || undefined, signal });
    let opened;
    for (const each of names) {
      opened = await open(each);
      if (opened.entity) return opened;
    }
    // Undoing a rename leaves no alias behind, but history knows what it is called now.
    const recent = await readHistory(signal);
    const edits = recent?.flatMap((change) => change.edits.toReversed());
    const renaming = edits?.find(({ kind }) => kind === "name" || kind === "entity");
    const renamed = renaming?.kind === "name" && (await open(renaming.new));
    return renamed?.entity ? renamed : { ...opened, hasHistory: Boolean(recent) };
  }

  async function readHistory(signal) {
    try {
      return (await app.client.call("read_history", { entityName: name }, signal)).changes;
    } catch (error) {
      if (error.problem?.code !== "noEntity") throw error;
    }
  }

  async function load(signal) {
    const opened = await find(signal);
    if (!opened.entity) {
      if (!opened.hasHistory && app.predatesForgetting) return app.go(link(""), { replace: true });
      if (opened.hasHistory) await changes.load(signal);
      // With no trace in history it has been forgotten, and no draft of it may stay on show.
      else [entity, observations] = [null, observationList(app, params)];
      missing = opened;
      return;
    }
    await picture.load(opened.entity, signal);
    entity = { ...opened.entity, asOf, isEditable: app.canWrite && !asOf };
    [missing, name] = [null, entity.name];
    if (!names.includes(name)) names.push(name);
    app.relabel(entityHref(name, { ...currentRoute().params, name, asOf }));
    app.redraw();
    await Promise.all([changes.load(signal), conflicts.load(signal)]);
  }

  function travel(day) {
    [asOf, observations] = [day, observations.hasDraft() ? observations : observationList(app, {})];
    app.reload();
  }

  async function edit() {
    const saved = await editEntity(app, entity);
    if (!saved) return;
    if (!names.includes(saved)) names.push(saved);
    await app.reload();
  }

  function title() {
    const { entityType, aliases, createdAt, updatedAt } = entity;
    const shown = aliases.slice(0, ALIASES_SHOWN).map((alias) => h("bdi.alias", alias));
    const rest = aliases.length - shown.length;
    // A date that is half typed is empty or out of range.
    const onchange = ({ target }) => target.validity.valid && travel(target.value);
    const facts = [
      shown.length > 0 && ["also ", joined(shown, ", "), rest > 0 && ` and ${number(rest)} more`],
      ["created ", when(createdAt)],
      ago(updatedAt) !== ago(createdAt) && ["changed ", when(updatedAt)],
    ];
    return h(
      "div.title",
      h(
        "div",
        h("h1", h("bdi", name)),
        h("p.lede", typeChip(app, entityType), " ", joined(facts, " · ")),
      ),
      h(
        "div.buttons",
        h("label.as-of", "As of", dateInput("asOf", { held: asOf, onchange })),
        entity.isEditable && [
          button("Edit", edit, null, { id: "edit-entity" }),
          button("Merge…", () => mergeEntity(app, name)),
          button("Delete", () => remove(app, target.entity(name))),
          button("Forget…", () => forgetEntity(app, name), "wary"),
        ],
      ),
    );
  }

  function absence() {
    const { hasHistory } = missing;
    return [
      h(
        "div.title",
        h(
          "div",
          h("h1", `No entity ${quoted(name)}`),
          h("p.lede", hasHistory && "History shows what became of it, with Undo."),
        ),
        app.canWrite &&
          h(
            "div.buttons",
            button("Create it", () => newEntity(app, name)),
            hasHistory && button("Forget…", () => forgetEntity(app, name), "wary"),
          ),
      ),
      missing.suggestions &&
        h(
          "p.lede",
          "Did you mean ",
          joined(
            missing.suggestions.map((it) => entityLink(it)),
            ", ",
          ),
          "?",
        ),
    ];
  }

  function render() {
    if (!entity && !missing) return null;
    const history =
      (!missing || missing.hasHistory) && h("section.past", heading("History"), changes.render());
    // What someone is typing stays on show, even if the entity goes meanwhile.
    if (missing && !(entity && observations.hasDraft())) return h("div.narrow", absence(), history);
    return [
      missing &&
        h("p.banner", "This entity has just been deleted. Undo that in its history to go on."),
      title(),
      entity.asOf &&
        h(
          "p.banner.narrowed",
          `This is what was true on ${dayInWords(entity.asOf)}, and all that has no known start.`,
          button("Back to today", () => travel(""), "plain"),
        ),
      h(
        "div.entity",
        observations.render(entity),
        picture.render(),
        h(
          "div.aside",
          !missing &&
            !entity.asOf &&
            conflicts.count() > 0 &&
            h("section", heading("To review"), conflicts.render()),
          relations.render(entity),
          past.render(entity),
        ),
        history,
      ),
    ];
  }

  return { title: () => name, load, render, discard: (texts) => observations.discard(texts) };
}
