// The bar at the top: the places to go, and the search box.

import { h } from "./dom.js";
import { newEntity } from "./forms.js";
import { showKeys } from "./keys.js";
import { button, icon, iconButton } from "./parts.js";
import { currentRoute, link } from "./routes.js";

const PLACES = { "": "Overview", graph: "Graph", history: "History", conflicts: "Review" };

export function header(app) {
  const here = currentRoute().view;
  return [
    h(
      "div.bar",
      button("Skip to the content", () => app.main.focus(), "skip"),
      h(
        "a.brand",
        { href: link("") },
        h("img", { src: "/icon.svg", alt: "" }),
        "mms",
        app.name && h("span", app.name),
      ),
      h(
        "nav",
        Object.entries(PLACES).map(([view, label]) =>
          h("a", { href: link(view), "aria-current": view === here && "page" }, label),
        ),
      ),
      searchBox(app),
      h(
        "div.tools",
        app.canWrite
          ? button([icon("add"), "New entity"], () => newEntity(app))
          : h("span.badge", "Read-only"),
        iconButton("keyboard", "Keyboard shortcuts", () => showKeys(app)),
      ),
    ),
    app.trouble &&
      h("p.offline", { role: "alert" }, "Not connected, so this may be out of date. ", app.trouble),
  ];
}

function searchBox(app) {
  function search({ target }) {
    const { view, params } = currentRoute();
    if (view === "search") {
      app.relabel(link(view, { ...params, q: target.value }));
      app.reload();
    } else app.go(link("search", { q: target.value }));
  }
  async function openFirst(event) {
    event.preventDefault();
    if (currentRoute().view !== "search") return;
    await app.reload();
    app.main.querySelector("[data-stop]")?.click();
  }
  return h(
    "form.search",
    { role: "search", onsubmit: openFirst },
    icon("search"),
    h("input", {
      id: "query",
      type: "search",
      placeholder: "Search memory",
      "aria-label": "Search memory",
      autocomplete: "off",
      spellcheck: "false",
      maxlength: 2000,
      oninput: search,
    }),
    h("kbd", { "aria-hidden": "true" }, "/"),
  );
}
