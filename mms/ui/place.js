// Where the user is in a view: the scroll position, the focus, and how each list is set.
//
// It is kept in session storage by history entry, so it outlasts a reload. Browsers write that to
// disk, so an element is recorded by a hash, and never by the fact that it shows.

import { currentRoute } from "./routes.js";
import { hash } from "./text.js";

const KEY = "places";
const PLACES_KEPT = 50;
const FOCUSABLE = "a, button, input, select, textarea, summary, [tabindex='0']";

const stored = () => JSON.parse(sessionStorage.getItem(KEY)) ?? {};

export class Place {
  #id;
  #scroll;
  #focus;
  /** For the view's lists to fill, each under a key of its own. */
  lists;

  constructor(id) {
    this.#id = id;
    [this.#scroll, this.#focus, this.lists = {}] = stored()[id] ?? [];
  }

  static clearAll() {
    sessionStorage.removeItem(KEY);
  }

  /** Someone who forgets a secret may have just found it with a filter. */
  clearText() {
    for (const [key, value] of Object.entries(this.lists)) {
      if (typeof value === "string") delete this.lists[key];
    }
  }

  /** The browser moves the focus before it reports a move through history, so it is followed. */
  note(focused) {
    this.#focus = signature(focused);
  }

  save() {
    this.#scroll = scrollY;
    const { [this.#id]: _, ...others } = stored();
    const places = [...Object.entries(others), [this.#id, [scrollY, this.#focus, this.lists]]];
    sessionStorage.setItem(KEY, JSON.stringify(Object.fromEntries(places.slice(-PLACES_KEPT))));
  }

  /** A first visit starts at what a search found, if the view marks any. */
  restore(main) {
    if (this.#scroll === undefined) {
      main.querySelector(".found")?.scrollIntoView({ block: "center" });
      this.note(document.activeElement);
      return;
    }
    scrollTo(0, this.#scroll);
    const candidates = [...main.querySelectorAll(FOCUSABLE)];
    // Typing in the box is how any other view is left, and no reason to return to it.
    if (currentRoute().view === "search") candidates.push(document.querySelector("#query"));
    candidates.find((it) => signature(it) === this.#focus)?.focus({ preventScroll: true });
  }
}

/** The same for the same element of a description (see dom.js), whenever that is drawn. */
function signature(element) {
  const path = [];
  for (let node = element; node?.identity; node = node.parentNode) path.push(node.identity);
  return hash(path.join("\n"));
}
