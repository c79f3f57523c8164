// The dialogs that make and change entities and relations.

import { field, input, openDialog, suggestingField } from "./dialog.js";
import { h } from "./dom.js";
import { openAfresh } from "./reads.js";
import { entityHref } from "./routes.js";
import { lines } from "./text.js";
import { quoted } from "./words.js";
import { NO_UNDO, checkUndo, merging, write } from "./writes.js";

// The type that mms gives up for the first real one that it hears.
const UNKNOWN_TYPE = "unknown";

function typeField(app, label, kind, props) {
  const suggest = async (typed) => {
    const types = (await app.client.read("memory://graph/types"))[`${kind}Types`];
    return Object.keys(types).filter((type) => type.toLowerCase().includes(typed.toLowerCase()));
  };
  return suggestingField(label, `${kind}Type`, suggest, props);
}

export function entityField(app, label, name, props) {
  return suggestingField(label, name, (typed) => app.client.completeName(typed), props);
}

/** Remedies for a name that no entity has: to put a near one in the `fields` that hold it. */
async function nearNames(app, { code, name }, typed, fields) {
  if (code !== "noEntity") return [];
  const found = await app.client.call("open_nodes", { names: [name] }).catch(() => ({}));
  const near = found.entities?.[0] ? [found.entities[0].name] : found.suggestions?.[name];
  const wrong = fields.filter((key) => typed[key].trim().normalize() === name);
  return (wrong.length ? (near ?? []) : []).map((it) => [
    `Use ${quoted(it)}`,
    Object.fromEntries(wrong.map((key) => [key, it])),
  ]);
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
    remedies: ({ holder }) => holder && [[`Add to ${quoted(holder)}`, { name: holder }]],
    async submit({ name, entityType, facts }) {
      const entities = [{ name, entityType, observations: lines(facts) }];
      const done = (result) => describeCreation(result, entityType.trim());
      const result = await write(app, "create_entities", { entities }, done);
      if (!result.changeId) app.toast.show(done(result));
      stored = (result.existing ?? result.entities)[0].name;
    },
  });
  if (stored) await app.go(entityHref(stored));
}

function describeCreation({ entities, existing, similar, changeId }, wantedType) {
  if (existing) {
    const [{ name, entityType }] = existing;
    const kept = ` Its type is still ${quoted(entityType)}, not ${quoted(wantedType)}.`;
    const outcome = `${quoted(name)} already existed${changeId ? ", and was added to" : ""}.`;
    return entityType === wantedType ? outcome : outcome + kept;
  }
  const near = Object.values(similar ?? {})
    .flat()
    .map(quoted)
    .join(", ");
  return `Created ${quoted(entities[0].name)}.${near && ` Is it the same as ${near}?`}`;
}

/** Resolves to the entity's new name, if it was saved. */
export async function editEntity(app, { name, entityType, aliases }) {
  let saved;
  let holder;
  const listed = aliases.join("\n");

  // Only what was edited is sent, so as not to overwrite what others wrote meanwhile.
  async function save(typed) {
    const now = await openAfresh(app.client, name);
    const isRenamed = typed.newName !== name.replace(/[\r\n]/g, "");
    const args = { name: now.name };
    if (isRenamed) args.newName = typed.newName;
    if (typed.entityType !== entityType) args.entityType = typed.entityType;
    if (typed.aliases !== listed) {
      const [before, wanted] = [listed, typed.aliases].map((text) => new Set(lines(text)));
      const kept = now.aliases.filter((alias) => wanted.has(alias) || !before.has(alias));
      args.aliases = [...kept, ...[...wanted].filter((alias) => !before.has(alias))];
    }
    if (Object.keys(args).length === 1) return;
    const done = isRenamed ? `Renamed ${quoted(name)} to ${quoted(typed.newName)}.` : "Saved.";
    await write(app, "update_entities", args, done);
    saved = args.newName ?? now.name;
  }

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
    remedies: ({ holder }) =>
      holder && [[`Merge ${quoted(name)} into ${quoted(holder)}…`, { holder }]],
    submit: (typed) => (holder = typed.holder) || save(typed),
  });
  if (holder) await mergeEntity(app, name, holder);
  return saved;
}

export async function mergeEntity(app, sourceName, suggestedName) {
  // The dialog waits for no request, since a name typed meanwhile would act as shortcuts.
  let isWarned = !app.canUndo;
  const isDone = await openDialog({
    title: `Merge ${quoted(sourceName)}`,
    body: [
      h(
        "p",
        "Its observations and relations move to the other entity, and its name becomes an alias there.",
      ),
      entityField(app, "Merge into", "targetName", { value: suggestedName }),
      isWarned && h("p.banner", NO_UNDO),
    ],
    confirm: "Merge",
    remedies: (problem, typed) => nearNames(app, problem, typed, ["targetName"]),
    async submit({ targetName }) {
      await checkUndo(app);
      if (!app.canUndo && !isWarned) {
        isWarned = true;
        throw new Error(`${NO_UNDO} Press Merge again to go ahead.`);
      }
      await write(app, ...merging(sourceName, targetName));
    },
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
    remedies: async (problem, typed) =>
      problem.code === "noEntity" && [
        ...(await nearNames(app, problem, typed, ["from", "to"])),
        [`Create ${quoted(problem.name)}`, { newName: problem.name }],
      ],
    async submit({ newName, ...relation }) {
      if (newName) {
        const entities = [{ name: newName, entityType: UNKNOWN_TYPE, observations: [] }];
        await app.client.call("create_entities", { entities });
      }
      await write(app, "create_relations", { relations: [relation] }, "Added the relation.");
    },
  });
  if (isDone) await app.reload();
}

/** The user's own entity is the one with the alias "me". */
export async function chooseOwner(app) {
  const isDone = await openDialog({
    title: "Which entity is you?",
    body: [h("p", "What is known of it opens every briefing."), entityField(app, "Name", "name")],
    confirm: "That is me",
    remedies: (problem, typed) => nearNames(app, problem, typed, ["name"]),
    async submit(typed) {
      const { name, aliases } = await openAfresh(app.client, typed.name);
      await write(app, "update_entities", { name, aliases: [...aliases, "me"] }, "Saved.");
    },
  });
  if (isDone) await app.reload();
}
