// One entity: what is known of it, what it is related to, and how it came to be so.

import { h } from "../dom.js";
import { editEntity, mergeEntity, newEntity } from "../forms.js";
import { button, entityLink, heading, joined, typeChip, when } from "../parts.js";
import { neighbourhood } from "../pictures/neighbourhood.js";
import { entityHref } from "../routes.js";
import { ago, number, quoted } from "../words.js";
import { forget, remove, target } from "../writes.js";
import { changeList } from "./changes.js";
import { conflictList } from "./conflicts.js";
import { observationList } from "./observations.js";
import { relationList } from "./relations.js";

// The form that edits an entity lists them all.
const ALIASES_SHOWN = 8;

export function entityView(app, { name: asked = "" }) {
  // Every name it has had on this visit: one of them outlasts any rename, merge or undo.
  const names = [asked];
  let name = asked;
  let entity;
  let missing;
  let hasHistory = false;
  const subject = () => name;
  const observations = observationList(app);
  const relations = relationList(app);
  const picture = neighbourhood(app, relations.showGroup);
  const conflicts = conflictList(app, { size: 2, subject });
  const changes = changeList(app, { size: 5, subject });

  async function find(signal) {
    let opened;
    for (const each of names) {
      opened = await openWhole(app.client, each, signal);
      if (opened.entity) break;
    }
    return opened;
  }

  async function load(signal) {
    const opened = await find(signal);
    if (!opened.entity) {
      // History refuses a name that it has never held.
      hasHistory = await changes.load(signal).then(
        () => true,
        () => false,
      );
      signal.throwIfAborted();
      missing = opened;
      return;
    }
    await picture.load(opened.entity, signal);
    [entity, missing, name] = [opened.entity, null, opened.entity.name];
    if (!names.includes(name)) names.push(name);
    app.relabel(entityHref(name));
    app.redraw();
    await Promise.all([changes.load(signal), conflicts.load(signal)]);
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
      app.canWrite &&
        h(
          "div.buttons",
          button("Edit", edit, null, { id: "edit-entity" }),
          button("Merge…", () => mergeEntity(app, name)),
          button("Delete", () => remove(app, target.entity(name))),
          button("Forget…", () => forget(app, target.entity(name)), "wary"),
        ),
    );
  }

  function absence() {
    return [
      h(
        "div.title",
        h(
          "div",
          h("h1", `No entity ${quoted(name)}`),
          h("p.lede", hasHistory && "It was deleted or renamed. Undo can bring it back. "),
        ),
        app.canWrite &&
          h(
            "div.buttons",
            button("Create it", () => newEntity(app, name)),
            hasHistory && button("Forget…", () => forget(app, target.entity(name)), "wary"),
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
      (!missing || hasHistory) && h("section.past", heading("History"), changes.render());
    // What someone is typing stays on show, even if the entity goes meanwhile.
    if (missing && !(entity && observations.hasDraft())) return h("div.narrow", absence(), history);
    return [
      missing &&
        h("p.banner", "This entity has just been deleted. Undo that in its history to go on."),
      title(),
      h(
        "div.entity",
        observations.render(entity),
        picture.render(),
        h(
          "div.aside",
          !missing &&
            conflicts.count() > 0 &&
            h("section", heading("To review"), conflicts.render()),
          relations.render(entity),
        ),
        history,
      ),
    ];
  }

  return { title: () => name, load, render };
}

/** An entity with all its observations and relations, however many pages they take. */
async function openWhole(client, name, signal) {
  let entity;
  for await (const page of client.pages("open_nodes", { names: [name], details: true }, signal)) {
    if (page.notFound) return { suggestions: Object.values(page.suggestions ?? {})[0] };
    const [part] = page.entities;
    entity ??= { ...part, aliases: [], observations: [], relations: [] };
    entity.aliases.push(...(part?.aliases ?? []));
    entity.observations.push(...(part?.observationDetails ?? []));
    entity.relations.push(...page.relations);
  }
  return { entity };
}
