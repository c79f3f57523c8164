// Reads that take more than one call.

import { Refused } from "./problems.js";

/** An entity with all that it holds and held, however many pages that takes. */
export async function openWhole(client, name, { asOf, signal } = {}) {
  let entity;
  const args = { names: [name], details: true, asOf };
  for await (const page of client.pages("open_nodes", args, signal)) {
    if (page.notFound) return { suggestions: Object.values(page.suggestions ?? {})[0] };
    const [part = {}] = page.entities;
    const lists = {
      aliases: part.aliases,
      observations: part.observationDetails,
      pastObservations: part.pastObservations,
      relations: page.relations,
      pastRelations: page.pastRelations,
    };
    entity ??= { ...part, ...Object.fromEntries(Object.keys(lists).map((key) => [key, []])) };
    for (const [key, items] of Object.entries(lists)) entity[key].push(...(items ?? []));
  }
  return { entity };
}

/** The entity as it is at this moment, for an edit that replaces a whole list of it. */
export async function openAfresh(client, name) {
  const { entity } = await openWhole(client, name);
  if (!entity) throw new Refused("", { code: "noEntity", name: name.trim() });
  return entity;
}

/** Relations give only names. Asking anew, not by cursor, skips the rest of a large neighbour. */
export async function typesOf(client, names, signal) {
  const types = new Map();
  while (names.length) {
    const { entities } = await client.call("open_nodes", { names }, signal);
    for (const { name, entityType } of entities) types.set(name, entityType);
    const unseen = names.filter((name) => !types.has(name));
    names = unseen.length < names.length ? unseen : [];
  }
  return types;
}

/** One change, with as many of its edits as a page holds. */
export async function readChange(client, changeId) {
  const { changes } = await client.call("read_history", { before: changeId + 1, limit: 1 });
  return changes.find((change) => change.changeId === changeId);
}
