// Which view is shown, and when it is loaded and drawn.
//
// A view is made by `(app, params) => ({ title(), load(signal), render() })`. `load` fetches what
// it shows, and is run again after every change to the memory; `render` describes it. A view that
// holds drafts also has `discard(texts)`, for texts that have been forgotten.
//
// Each entry of the browser's history is a visit, with a view and a place (see place.js). Going
// back finds the view as it was left. If the memory has changed meanwhile, it is loaded before it
// is shown, since it may hold something that has been forgotten.
//
// An address may hold it too, as a query or a name. A page cannot edit earlier entries, so each is
// stamped with the number of forgettings so far, and one with an old stamp is cleaned on arrival.

import { Palette } from "./colours.js";
import { draw, h } from "./dom.js";
import { header } from "./header.js";
import { follow, paced, retryDelay } from "./live.js";
import { empty } from "./parts.js";
import { Place } from "./place.js";
import { currentRoute, link } from "./routes.js";
import { Toast } from "./toast.js";
import { conflictsView } from "./views/conflicts.js";
import { entityView } from "./views/entity.js";
import { graphView } from "./views/graph.js";
import { historyView } from "./views/history.js";
import { overviewView } from "./views/overview.js";
import { searchView } from "./views/search.js";

const VIEWS = new Map([
  ["conflicts", conflictsView],
  ["entity", (app, params) => (params.name?.trim() ? entityView : overviewView)(app, params)],
  ["graph", graphView],
  ["history", historyView],
  ["search", searchView],
]);
const VISITS_KEPT = 12;
const FORGETTINGS = "forgettings";

const forgettings = () => Number(sessionStorage.getItem(FORGETTINGS));

export class App {
  main = document.querySelector("main");
  toast = new Toast(document.querySelector("#toast"));
  palette = new Palette();
  /** Why there is no connection, while there is none. */
  trouble = null;
  place;
  #visits = new Map();
  #visit;
  #loading;
  #loaded;
  #retry;

  constructor({ client, name, flags, canWrite, canUndo }) {
    Object.assign(this, { client, name, flags, canWrite, canUndo });
  }

  async start() {
    // Without this the colours are merely dealt in another order; the view reports the failure.
    const types = await this.client.read("memory://graph/types").catch(() => null);
    this.palette.deal(types?.entityTypes ?? {});
    history.scrollRestoration = "manual";
    addEventListener("popstate", () => this.#arrive());
    addEventListener("pagehide", () => this.#leave());
    addEventListener("focusin", ({ target }) => {
      // A view may be drawn before it has loaded in full. Whoever starts on it then is not moved.
      if (target !== this.main) this.#visit.isPlaced = true;
      if (this.#visit.isPlaced) this.place.note(target);
    });
    addEventListener("resize", () => this.redraw());
    setInterval(() => this.redraw(), 60_000); // "5 min ago" ages
    this.#arrive();
    const refresh = paced(async () => {
      await this.#settled();
      await this.reload();
    });
    const onChange = () => {
      for (const visit of this.#visits.values()) visit.isStale = true;
      refresh();
    };
    follow(this.client, onChange, (trouble) => {
      if (trouble === this.trouble) return;
      this.trouble = trouble;
      this.redraw();
    });
  }

  go(href, { replace } = {}) {
    history[replace ? "replaceState" : "pushState"](null, "", href);
    return this.#arrive();
  }

  /** Change the address of the view that is shown, without adding to the browser's history. */
  relabel(href) {
    if (href !== location.hash) history.replaceState(history.state, "", href);
  }

  /** Drop whatever could still show these forgotten texts, or without them, a forgotten entity. */
  discard(texts) {
    for (const [id, visit] of this.#visits) {
      visit.isStale = true;
      visit.place.clearText();
      if (texts) visit.view.discard?.(texts);
      else this.#visits.delete(id);
    }
    Place.clearAll();
    sessionStorage.setItem(FORGETTINGS, forgettings() + 1);
    this.#cleanAddress();
  }

  /** Whether the entity that the address names may have been forgotten since it was visited. */
  get predatesForgetting() {
    return this.#visit.predatesForgetting;
  }

  #cleanAddress() {
    const { view, params } = currentRoute();
    const href = link(view, { ...params, q: "", found: "", tag: "", from: "" });
    history.replaceState({ ...history.state, stamp: forgettings() }, "", href);
  }

  /** Load the view afresh. Resolves once it is drawn, by this load or by one that took over. */
  reload() {
    clearTimeout(this.#retry);
    this.#loading?.abort();
    this.#loading = new AbortController();
    this.#loaded = this.#load(this.#visit, this.#loading.signal);
    return this.#settled();
  }

  async #settled() {
    for (let awaited; awaited !== this.#loaded;) await (awaited = this.#loaded);
  }

  async #load(visit, signal) {
    let error = null;
    visit.isStale = false;
    try {
      await visit.view.load(signal);
    } catch (failure) {
      error = failure;
      visit.isStale = true;
    }
    if (signal.aborted) return;
    visit.error = error;
    if (error) this.#retry = setTimeout(() => this.reload(), retryDelay(visit.failures++));
    else Object.assign(visit, { failures: 0, isVeiled: false, isLoaded: true });
    this.redraw();
    if (!error && !visit.isPlaced) this.#takePlace();
  }

  redraw() {
    const { id, view, error, isVeiled } = this.#visit;
    const hadFocus = this.main.contains(document.activeElement);
    document.title = [!isVeiled && view.title(), this.name, "mms"].filter(Boolean).join(" · ");
    draw(document.querySelector("header"), header(this));
    const shown = !isVeiled && view.render();
    draw(
      this.main,
      error &&
        !this.trouble &&
        h("p.banner.bad", { role: "alert" }, error.message, " Trying again…"),
      h("div", { key: id }, shown || (!error && h("div.loading", empty("Loading…")))),
    );
    if (hadFocus && document.activeElement === document.body) {
      this.main.focus({ preventScroll: true });
    }
  }

  #leave() {
    if (this.#visit?.isPlaced) this.place.save();
  }

  #takePlace() {
    this.place.restore(this.main);
    this.#visit.isPlaced = true;
  }

  #arrive() {
    for (const dialog of document.querySelectorAll("dialog")) dialog.close();
    this.#leave();
    const { id, stamp } = history.state ?? { id: crypto.randomUUID(), stamp: forgettings() };
    history.replaceState({ id, stamp }, "");
    const predatesForgetting = stamp !== forgettings();
    if (predatesForgetting) this.#cleanAddress();
    const { view, params } = currentRoute();
    const visit = this.#visits.get(id) ?? { id, place: new Place(id), failures: 0 };
    [this.#visit, this.place] = [visit, visit.place];
    visit.view ??= (VIEWS.get(view) ?? overviewView)(this, params);
    visit.predatesForgetting ||= predatesForgetting;
    visit.isVeiled ||= visit.isStale || predatesForgetting;
    visit.isPlaced = false;
    this.#visits.delete(id);
    this.#visits.set(id, visit);
    if (this.#visits.size > VISITS_KEPT) this.#visits.delete(this.#visits.keys().next().value);

    this.redraw();
    scrollTo(0, 0);
    const box = document.querySelector("#query");
    const query = view === "search" ? (params.q ?? "") : "";
    if (box.value !== query) box.value = query;
    if (view !== "search" || document.activeElement !== box) {
      this.main.focus({ preventScroll: true });
    }
    if (visit.isLoaded && !visit.isVeiled) this.#takePlace();
    return this.reload();
  }
}
