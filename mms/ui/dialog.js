// Modal dialogs, and the fields of forms.

import { draw, h } from "./dom.js";
import { button } from "./parts.js";

/**
 * `submit(values)` runs on `confirm`, and the dialog cannot be dismissed meanwhile. If it throws,
 * the dialog shows why and keeps what was typed. `remedies(problem, values)` may then offer buttons,
 * as `[label, values]`: each submits again, with those values on top.
 *
 * Resolves, once the dialog has closed, to whether it was submitted.
 */
export function openDialog({ title, body, confirm, isDangerous, submit, remedies, busy }) {
  const dialog = document.createElement("dialog");
  let isBusy = false;
  let settle;
  dialog.setAttribute("aria-label", title);

  async function run(values) {
    if (isBusy) return;
    const focused = document.activeElement;
    isBusy = true;
    show();
    let error;
    try {
      await submit?.(values);
    } catch (failure) {
      error = failure;
    }
    const offers = error?.problem && (await remedies?.(error.problem, values));
    isBusy = false;
    if (!error) {
      dialog.close();
      dialog.remove(); // the "close" event comes a frame later, when the next one may be open
      return settle(true);
    }
    show(
      error,
      (offers || []).map(([label, more]) => button(label, () => run({ ...values, ...more }))),
    );
    if (!dialog.open) open(); // Back was pressed meanwhile, and the failure must still be seen
    if (focused.isConnected) focused.focus();
  }

  const onsubmit = submitting(run);
  const show = (error, offers) =>
    draw(
      dialog,
      h(
        "form",
        { onsubmit },
        h("h2", title),
        body,
        error && h("p.banner.bad", { role: "alert" }, error.message),
        offers?.length > 0 && h("div.buttons.remedies", offers),
        h(
          "div.buttons",
          isBusy && h("p.progress", { role: "status" }, h("progress"), busy ?? "Working…"),
          button(confirm ? "Cancel" : "Close", () => dialog.close(), null, { disabled: isBusy }),
          confirm && h("button", { class: isDangerous ? "danger" : "primary" }, confirm),
        ),
      ),
    );

  function open() {
    document.body.append(dialog);
    dialog.showModal();
  }

  // A second Esc cannot be refused as a "cancel" event, but can as a key.
  dialog.onkeydown = (event) => {
    if (isBusy && event.key === "Escape") event.preventDefault();
  };
  dialog.onclose = () => {
    dialog.remove();
    if (!isBusy) settle(false);
  };
  show();
  open();
  return new Promise((resolve) => (settle = resolve));
}

/** A form's submit listener. It hands `handle` the values, and ignores a second press meanwhile. */
export function submitting(handle) {
  return async (event) => {
    event.preventDefault();
    const form = event.target;
    // To `required`, spaces are an answer. Without them, the browser asks for one.
    for (const control of form.elements) {
      if (control.required && !control.value.trim()) control.value = "";
    }
    if (form.ariaBusy || !form.reportValidity()) return;
    form.ariaBusy = "true";
    try {
      await handle(Object.fromEntries(new FormData(form)), form);
    } finally {
      form.ariaBusy = null;
    }
  };
}

export function field(label, control, hint) {
  return h("div.field", h("label", h("span", label), control), hint && h("small", hint));
}

export function input(name, props) {
  return h("input", { name, autocomplete: "off", ...props });
}

export function dateInput(name, props) {
  return input(name, { type: "date", min: "1000-01-01", max: "9000-12-31", ...props });
}

export function radio(name, value, label, hint, props) {
  return h(
    "label.radio",
    h("input", { type: "radio", name, value, ...props }),
    h("span", label, " ", h("small", hint)),
  );
}

/** A field that offers whatever `suggest(typed)` resolves to. */
export function suggestingField(label, name, suggest, props) {
  async function offer({ target }) {
    const typed = target.value;
    // Typing goes on well enough without suggestions.
    const values = await suggest(typed).catch(() => []);
    if (target.value === typed && target.list) {
      target.list.replaceChildren(...values.slice(0, 30).map((value) => new Option(value, value)));
    }
  }
  const list = `${name}-suggestions`;
  return [
    field(label, input(name, { list, required: true, onfocus: offer, oninput: offer, ...props })),
    h("datalist", { id: list }),
  ];
}
