// Numbers, times and quotations, as a person reads them.

const LONGEST_QUOTATION = 60;
const MINUTE = 60_000;
const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "full", timeStyle: "medium" });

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
