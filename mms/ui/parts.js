// Small pieces that several views share.

import { dayInWords } from "./dates.js";
import { h } from "./dom.js";
import { entityHref, link } from "./routes.js";
import { folded } from "./text.js";
import { ago, exactly, number } from "./words.js";

const ICONS = {
  add: "M8 3v10M3 8h10",
  check: "M3.5 8.5l3 3 6-7",
  close: "M4 4l8 8M12 4l-8 8",
  edit: "M2.5 13.5l.7-3.2L11 2.5 13.5 5l-7.8 7.8zM9.5 4L12 6.5",
  end: "M4 2.5h8M4 13.5h8M5 2.5c0 4 6 7 6 11M11 2.5c0 4-6 7-6 11",
  fit: "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
  keyboard: "M1.5 4h13v8h-13zM5 9.5h6M4.5 6.5h.1M8 6.5h.1M11.5 6.5h.1",
  less: "M3 8h10",
  pin: "M6 2.5h4M6.5 2.5v4L4.5 9.5h7l-2-3v-4M8 9.5v4.5",
  remove: "M2.5 4.5h11M6 4.5v-2h4v2M4 4.5l.6 9h6.8l.6-9",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9zM10.5 10.5L14 14",
};

export function icon(name) {
  return h(
    "svg.icon",
    { viewBox: "0 0 16 16", "aria-hidden": "true" },
    h("path", { d: ICONS[name] }),
  );
}

/** A double click acts once: its second half could fall on whatever has moved under the pointer. */
export function button(label, act, style, props) {
  const onclick = (event) => {
    if (event.detail < 2) act(event);
  };
  return h("button", { type: "button", class: style, onclick, ...props }, label);
}

export function iconButton(name, label, act, props) {
  return button(icon(name), act, "square", { "aria-label": label, title: label, ...props });
}

export function entityLink(name, props, label = name) {
  return h("a.name", { href: entityHref(name), dir: "auto", ...props }, label);
}

export function typeChip(app, type, count) {
  return h(
    "a.chip",
    { href: link("search", { type }), style: app.palette.style(type) },
    h("bdi", type),
    count !== undefined && h("span.quiet", number(count)),
  );
}

/** A list of entities, each with its type. */
export function entityList(app, entities, hrefOf = entityHref) {
  return h(
    "ul.entities",
    entities.map(({ name, entityType }) =>
      h("li", { key: name }, entityLink(name, { href: hrefOf(name) }), typeChip(app, entityType)),
    ),
  );
}

export function when(iso) {
  return h("time", { datetime: iso, title: exactly(iso) }, ago(iso));
}

export function day(iso) {
  if (!iso || iso === "undated") return "undated";
  return h("time", { datetime: iso }, dayInWords(iso));
}

export function empty(...text) {
  return h("p.empty", text);
}

export function heading(title, count, ...tools) {
  const counter = count > 0 && h("span.quiet", number(count));
  return h("div.heading", h("h2", title, " ", counter), tools);
}

export function joined(items, separator) {
  return items.filter(Boolean).map((item, index) => [index > 0 && separator, item]);
}

/** Shows the start of a long list, and more of it on request. `key` names it within its view. */
export class Portion {
  #app;
  #lists;
  #key;
  #first;

  constructor(app, key, size) {
    [this.#app, this.#lists, this.#key, this.#first] = [app, app.place.lists, key, size];
  }

  get size() {
    return this.#lists[this.#key] ?? this.#first;
  }

  reset() {
    delete this.#lists[this.#key];
  }

  of(items) {
    return items.slice(0, this.size);
  }

  /** The button for more, if there are any. `isPartial` says that the server has still others. */
  more(items, isPartial) {
    const hidden = items.length - this.size;
    if (hidden <= 0 && !isPartial) return null;
    const grow = () => {
      this.#lists[this.#key] = this.size + Math.min(2 * this.size, 500);
      if (isPartial) this.#app.reload();
      else this.#app.redraw();
    };
    return button(isPartial ? "Show more" : `Show more (${number(hidden)} left)`, grow, "more");
  }
}

/** A box that narrows a list to the items that hold all the words typed. */
export class Filter {
  #app;
  #lists;
  #label;
  #portion;

  constructor(app, label, portion) {
    [this.#app, this.#lists, this.#label, this.#portion] = [app, app.place.lists, label, portion];
  }

  get text() {
    return this.#lists[this.#label] ?? "";
  }

  apply(items, textOf) {
    const plain = (text) => folded(text.normalize());
    const words = plain(this.text).split(/\s+/).filter(Boolean);
    if (!words.length) return items;
    return items.filter((item) => {
      const text = plain(textOf(item));
      return words.every((word) => text.includes(word));
    });
  }

  box(items) {
    const oninput = ({ target }) => {
      this.#lists[this.#label] = target.value;
      this.#portion.reset();
      this.#app.redraw();
    };
    const props = { type: "search", placeholder: "Filter", "aria-label": this.#label, oninput };
    return (items.length > 12 || this.text) && h("input.filter", { ...props, held: this.text });
  }
}
