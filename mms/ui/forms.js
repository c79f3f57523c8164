// The dialogs that make and change entities and relations.

import { field, input, openDialog, suggestingField } from "./dialog.js";
import { h } from "./dom.js";
import { entityHref } from "./routes.js";
import { counted, quoted } from "./words.js";
import { write } from "./writes.js";

const lines = (text) =>
  text
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);

function typeField(app, label, kind, props) {
  const suggest = async (typed) => {
    const types = (await app.client.read("memory://graph/types"))[`${kind}Types`];
    return Object.keys(types).filter((type) => type.toLowerCase().includes(typed.toLowerCase()));
  };
  return suggestingField(label, `${kind}Type`, suggest, props);
}

function entityField(app, label, name, props) {
  return suggestingField(label, name, (typed) => app.client.completeName(typed), props);
}

export async function newEntity(app, suggestedName) {
  let stored;
  await openDialog({
    title: "New entity",
    body: [
      field("Name", input("name", { required: true, value: suggestedName })),
      typeField(app, "Type", "entity", { placeholder: "person, project, place…" }),
      field("Observations", h("textarea", { name: "facts", rows: 4 }), "One fact on each line."),
    ],
    confirm: "Create",
    async submit({ name, entityType, facts }) {
      const entities = [{ name, entityType, observations: lines(facts) }];
      const result = await write(app, "create_entities", { entities }, describeCreation);
      stored = (result.existing ?? result.entities)[0].name;
    },
  });
  if (stored) await app.go(entityHref(stored));
}

function describeCreation({ entities, existing, similar }) {
  if (existing) return `${quoted(existing[0].name)} already existed, and was added to.`;
  const near = Object.values(similar ?? {})
    .flat()
    .map(quoted)
    .join(", ");
  return `Created ${quoted(entities[0].name)}.${near && ` Is it the same as ${near}?`}`;
}

/** Resolves to the entity's new name, if it was saved. */
export async function editEntity(app, { name, entityType, aliases }) {
  let saved;
  const listed = aliases.join("\n");
  await openDialog({
    title: `Edit ${quoted(name)}`,
    body: [
      field(
        "Name",
        input("newName", { required: true, value: name, onfocus: ({ target }) => target.select() }),
        "Relations follow a new name, and the old one stays as an alias.",
      ),
      typeField(app, "Type", "entity", { value: entityType }),
      field("Aliases", h("textarea", { name: "aliases", rows: 3 }, listed), "One on each line."),
    ],
    confirm: "Save",
    // Only what was edited is sent, so as not to overwrite what others wrote meanwhile.
    async submit(typed) {
      const isRenamed = typed.newName !== name.replace(/[\r\n]/g, "");
      const newName = isRenamed ? typed.newName : name;
      const args = isRenamed ? { name, newName } : { name };
      if (typed.entityType !== entityType) args.entityType = typed.entityType;
      if (typed.aliases !== listed) args.aliases = lines(typed.aliases);
      if (Object.keys(args).length === 1) return;
      const done = isRenamed ? `Renamed ${quoted(name)} to ${quoted(newName)}.` : "Saved.";
      await write(app, "update_entities", args, done);
      saved = newName;
    },
  });
  return saved;
}

export function describeMerge(sourceName, targetName) {
  return ({ mergedObservations, mergedRelations }) =>
    `Merged ${quoted(sourceName)} into ${quoted(targetName)}, which gained ` +
    `${counted(mergedObservations, "observation")} and ${counted(mergedRelations, "relation")}.`;
}

export async function mergeEntity(app, sourceName) {
  const isDone = await openDialog({
    title: `Merge ${quoted(sourceName)}`,
    body: [
      h(
        "p",
        "Its observations and relations move to the other entity, and its name becomes an alias there.",
      ),
      entityField(app, "Merge into", "targetName"),
    ],
    confirm: "Merge",
    submit: ({ targetName }) =>
      write(
        app,
        "merge_entities",
        { sourceName, targetName },
        describeMerge(sourceName, targetName),
      ),
  });
  if (isDone) await app.reload();
}

export async function newRelation(app, name) {
  function swap({ target: { form } }) {
    const { from, to } = form.elements;
    [from.value, to.value] = [to.value, from.value];
  }
  const isDone = await openDialog({
    title: "New relation",
    body: [
      entityField(app, "From", "from", { value: name }),
      typeField(app, "Relation", "relation", {
        placeholder: "works at, depends on…",
        autofocus: true,
      }),
      entityField(app, "To", "to"),
      h("button.plain", { type: "button", onclick: swap }, "⇅ Swap the ends"),
    ],
    confirm: "Add",
    submit: (relation) =>
      write(app, "create_relations", { relations: [relation] }, "Added the relation."),
  });
  if (isDone) await app.reload();
}
