// Numbers, times and quotations, as a person reads them.

const LONGEST_QUOTATION = 60;
const MINUTE = 60_000;
const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "full", timeStyle: "medium" });
const DEEDS = new Map([
  ["add_observations", "Added"],
  ["create_entities", "Created"],
  ["create_relations", "Related"],
  ["delete_entities", "Deleted"],
  ["delete_observations", "Deleted"],
  ["delete_relations", "Deleted"],
  ["dismiss_conflicts", "Reviewed"],
  ["import", "Imported"],
  ["merge_entities", "Merged"],
  ["synonyms", "Changed"],
  ["undo_change", "Undid"],
  ["update_entities", "Edited"],
  ["update_observations", "Edited"],
]);

export function number(count) {
  return count.toLocaleString();
}

export function counted(count, one, many = `${one}s`) {
  return `${number(count)} ${count === 1 ? one : many}`;
}

export function shortened(text, length) {
  return text.length > length
    ? `${text
        .slice(0, length - 1)
        .toWellFormed()
        .trimEnd()}…`
    : text;
}

export function quoted(text) {
  return `“${shortened(text, LONGEST_QUOTATION)}”`;
}

/** Only certainty reads as 100%, and only none as 0%. */
export function percent(share) {
  const rounded = Math.round(share * 100);
  return `${Number.isInteger(share) ? rounded : Math.min(Math.max(rounded, 1), 99)}%`;
}

export function hashtag(tag) {
  return tag.startsWith("#") ? tag : `#${tag}`;
}

/** What a change did, in a word or a line. */
export function deed({ tool, summary, permanent, edits }) {
  if (permanent && !edits.length) return "Forgotten";
  const isEnding = tool.startsWith("delete_") && edits.some(({ kind }) => kind === "dates");
  return summary ?? (isEnding ? "Ended" : (DEEDS.get(tool) ?? tool));
}

export function changeInWords(change) {
  const [edit, ...more] = change.edits;
  if (change.summary || !edit) return deed(change);
  return `${deed(change)} ${quoted(edit.new ?? edit.old)}${more.length ? " and more" : ""}`;
}

export function ago(iso) {
  const minutes = Math.floor((Date.now() - Date.parse(iso)) / MINUTE);
  if (minutes < -1 || minutes >= 7 * 24 * 60) return DATE.format(new Date(iso));
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  if (minutes < 24 * 60) return `${counted(Math.floor(minutes / 60), "hour")} ago`;
  return `${counted(Math.floor(minutes / (24 * 60)), "day")} ago`;
}

export function exactly(iso) {
  return MOMENT.format(new Date(iso));
}
