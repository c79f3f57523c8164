// The tools' dates. Each is a day, such as 2026-03-14, or a moment in UTC.

const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });

function parse(iso) {
  return new Date(iso.includes("T") ? iso : `${iso}T00:00`); // a bare day would be read as UTC
}

/** The local day, as a date field holds it. `shift` moves it by so many days. */
export function dayOf(iso, shift = 0) {
  const date = parse(iso);
  const parts = [date.getFullYear(), date.getMonth(), date.getDate() + shift];
  return new Date(Date.UTC(...parts)).toISOString().slice(0, 10);
}

export function today() {
  return dayOf(new Date().toISOString());
}

/** A day typed as the time of a change. Today is sent as now, in any server's time zone. */
export function momentOf(day) {
  return day === today() ? "now" : day;
}

export function dayInWords(iso) {
  const date = parse(iso);
  return isNaN(date) ? iso : DAY.format(date);
}

export function periodInWords({ validFrom, validUntil }) {
  const [from, until] = [validFrom, validUntil].map((iso) => iso && dayInWords(iso));
  if (from && until) return from === until ? `on ${from}` : `${from} – ${until}`;
  if (from) return `${parse(validFrom) > Date.now() ? "starts" : "since"} ${from}`;
  return until && `until ${until}`;
}
