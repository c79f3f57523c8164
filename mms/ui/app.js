// Which view is shown, and when it is loaded and drawn.
//
// A view is made by `(app, params) => ({ title(), load(signal), render() })`. `load` fetches what
// it shows, and is run again after every change to the memory; `render` describes it.

import { Palette } from "./colours.js";
import { draw, h } from "./dom.js";
import { header } from "./header.js";
import { follow, paced } from "./live.js";
import { empty } from "./parts.js";
import { currentRoute } from "./routes.js";
import { Toast } from "./toast.js";
import { conflictsView } from "./views/conflicts.js";
import { entityView } from "./views/entity.js";
import { graphView } from "./views/graph.js";
import { historyView } from "./views/history.js";
import { overviewView } from "./views/overview.js";
import { searchView } from "./views/search.js";

const VIEWS = new Map([
  ["conflicts", conflictsView],
  ["entity", entityView],
  ["graph", graphView],
  ["history", historyView],
  ["search", searchView],
]);
const VISITS_KEPT = 12;

export class App {
  main = document.querySelector("main");
  toast = new Toast(document.querySelector("#toast"));
  palette = new Palette();
  isConnected = true;
  // By history entry, so that going back finds a view as it was left.
  #visits = new Map();
  #visit;
  #loading;
  #loaded;

  constructor({ client, name, canWrite, canUndo }) {
    Object.assign(this, { client, name, canWrite, canUndo });
  }

  async start() {
    // Without this the colours are merely dealt in another order; the view reports the failure.
    const types = await this.client.read("memory://graph/types").catch(() => null);
    this.palette.deal(types?.entityTypes ?? {});
    history.scrollRestoration = "manual";
    addEventListener("popstate", () => this.#arrive());
    addEventListener("resize", () => this.redraw());
    setInterval(() => this.redraw(), 60_000); // "5 min ago" ages
    this.#arrive();
    const refresh = paced(async () => {
      await this.#settled();
      await this.reload();
    });
    follow(this.client, refresh, (isConnected) => {
      if (isConnected === this.isConnected) return;
      this.isConnected = isConnected;
      this.redraw();
    });
  }

  go(href) {
    history.pushState(null, "", href);
    return this.#arrive();
  }

  /** Change the address of the view that is shown, without adding to the browser's history. */
  relabel(href) {
    if (href !== location.hash) history.replaceState(history.state, "", href);
  }

  /** Load the view afresh. Resolves once it is drawn, by this load or by one that took over. */
  reload() {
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
    try {
      await visit.view.load(signal);
    } catch (failure) {
      error = failure;
    }
    if (signal.aborted) return;
    visit.error = error;
    this.redraw();
  }

  redraw() {
    const { id, view, error } = this.#visit;
    const hadFocus = this.main.contains(document.activeElement);
    document.title = [view.title(), this.name, "mms"].filter(Boolean).join(" · ");
    draw(document.querySelector("header"), header(this));
    draw(
      this.main,
      error && this.isConnected && h("p.banner.bad", { role: "alert" }, error.message),
      h("div", { key: id }, view.render() || (!error && h("div.loading", empty("Loading…")))),
    );
    if (hadFocus && document.activeElement === document.body) {
      this.main.focus({ preventScroll: true });
    }
  }

  #arrive() {
    if (this.#visit) this.#visit.scroll = scrollY;
    const { view, params } = currentRoute();
    const id = history.state ?? crypto.randomUUID();
    history.replaceState(id, "");
    const make = VIEWS.get(view) ?? overviewView;
    this.#visit = this.#visits.get(id) ?? { id, view: make(this, params), scroll: 0 };
    this.#visits.delete(id);
    this.#visits.set(id, this.#visit);
    if (this.#visits.size > VISITS_KEPT) this.#visits.delete(this.#visits.keys().next().value);

    document.querySelector("dialog")?.close();
    this.redraw();
    scrollTo(0, this.#visit.scroll);
    const box = document.querySelector("#query");
    const query = view === "search" ? (params.q ?? "") : "";
    if (box.value !== query) box.value = query;
    if (view !== "search" || document.activeElement !== box) {
      this.main.focus({ preventScroll: true });
    }
    return this.reload();
  }
}
