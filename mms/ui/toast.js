// The line at the bottom that says what just happened, and offers to reverse it.

import { draw, h } from "./dom.js";
import { button, iconButton } from "./parts.js";

const SHOWN_MS = 15_000;
const PATIENCE_MS = 600;

export class Toast {
  #place;
  #action;
  #timer;

  constructor(place) {
    this.#place = place;
  }

  /** `action` is `{ label, run }`. A `lasting` toast stays until it is dismissed or replaced. */
  show(text, { action, lasting, isError } = {}) {
    this.hide();
    this.#action = action;
    draw(
      this.#place,
      h(
        "div.toast",
        { class: isError && "bad" },
        h("p", text),
        action && button(action.label, () => this.act(), "primary"),
        iconButton("close", "Dismiss", () => this.hide()),
      ),
    );
    if (!lasting) this.#hideLater();
  }

  /** Says so if `work` is slow, as undoing a large import is. Resolves to its result. */
  async during(work) {
    this.hide(); // its Undo would now reverse another change than the latest
    let isShown = false;
    const timer = setTimeout(() => {
      isShown = true;
      this.show("Working…", { lasting: true });
    }, PATIENCE_MS);
    try {
      return await work;
    } finally {
      clearTimeout(timer);
      if (isShown) this.hide();
    }
  }

  fail(error, action) {
    this.show(error.message, { action, lasting: true, isError: true });
  }

  act() {
    const action = this.#action;
    if (!action) return;
    this.hide();
    action.run();
  }

  hide() {
    clearTimeout(this.#timer);
    this.#action = null;
    draw(this.#place);
  }

  #hideLater() {
    const isInUse = () => this.#place.matches(":hover, :focus-within");
    this.#timer = setTimeout(() => (isInUse() ? this.#hideLater() : this.hide()), SHOWN_MS);
  }
}
