// Keyboard shortcuts. Everything they do can also be reached with Tab.

import { openDialog } from "./dialog.js";
import { focus, h } from "./dom.js";
import { newEntity } from "./forms.js";

const READING = [
  ["/", "Search"],
  ["↓ ↑", "Move through search results"],
  ["Esc", "Close, or stop editing"],
  ["?", "Show these keys"],
];
const WRITING = [
  ["n", "New entity"],
  ["a", "Add an observation"],
  ["e", "Edit this entity"],
  ["u", "Undo what you just did"],
  ["Enter", "Save an observation"],
  ["Shift Enter", "Start a new line in it"],
];

export function showKeys(app) {
  const rows = [...READING, ...(app.canWrite ? WRITING : [])].map(([keys, does]) => [
    h(
      "dt",
      keys.split(" ").map((key) => h("kbd", key)),
    ),
    h("dd", does),
  ]);
  openDialog({ title: "Keyboard shortcuts", body: h("dl.keys", rows) });
}

export function listenForKeys(app) {
  const actions = new Map([
    ["/", () => document.querySelector("#query").select()],
    ["?", () => showKeys(app)],
    ["n", () => app.canWrite && newEntity(app)],
    ["a", () => focus("#new-observation")],
    ["e", () => document.querySelector("#edit-entity")?.click()],
    ["u", () => app.toast.act()],
  ]);
  addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    if (document.querySelector("dialog")) return;
    const isTyping = target.matches("input, textarea, select");
    if (key === "ArrowDown" || key === "ArrowUp") step(event, key === "ArrowDown" ? 1 : -1);
    else if (key === "Escape" && isTyping) {
      event.preventDefault(); // or a search box would be emptied, with no event to say so
      app.main.focus({ preventScroll: true });
    } else if (actions.has(key) && !isTyping && !event.repeat) {
      event.preventDefault();
      actions.get(key)();
    }
  });
}

function step(event, by) {
  const stops = [...document.querySelectorAll("#query, [data-stop]")];
  const at = stops.indexOf(event.target);
  if (at < 0) return;
  event.preventDefault();
  stops[at + by]?.focus();
}
