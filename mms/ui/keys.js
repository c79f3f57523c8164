// Keyboard shortcuts. Everything they do can also be reached with Tab.

import { openDialog } from "./dialog.js";
import { h } from "./dom.js";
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
// The longest pause between two letters of a text.
const TYPING_MS = 1000;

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
  // Each gives its action, if that can be done now.
  const on = (selector, act) => {
    const element = document.querySelector(selector);
    return element && (() => act(element));
  };
  const actions = new Map([
    ["/", () => on("#query", (it) => it.select())],
    ["?", () => () => showKeys(app)],
    ["n", () => app.canWrite && (() => newEntity(app))],
    ["a", () => on("#new-observation", (it) => it.focus())],
    ["e", () => on("#edit-entity", (it) => it.click())],
    ["u", () => () => app.toast.act()],
  ]);
  // Text meant for a box that is yet to be drawn, or has just gone, must not act as shortcuts: its
  // first "u" would undo something. So a letter that follows another closely is only text.
  let typedAt = -Infinity;
  addEventListener("pointerdown", () => (typedAt = -Infinity));
  addEventListener("keydown", (event) => {
    const { key, target, timeStamp } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    const isInText = timeStamp - typedAt < TYPING_MS;
    if (key !== "Shift") typedAt = key.length === 1 || key === "Backspace" ? timeStamp : -Infinity;
    if (document.querySelector("dialog[open]")) return;
    const isTyping = target.matches("input, textarea, select");
    const action = !isTyping && !isInText && !event.repeat && actions.get(key)?.();
    if (key === "ArrowDown" || key === "ArrowUp") step(event, key === "ArrowDown" ? 1 : -1);
    else if (key === "Escape" && isTyping) {
      event.preventDefault(); // or a search box would be emptied, with no event to say so
      app.main.focus({ preventScroll: true });
    } else if (action) {
      event.preventDefault();
      typedAt = -Infinity;
      action();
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
