// Modal dialogs, and the fields of forms.

import { draw, h } from "./dom.js";
import { button } from "./parts.js";

/**
 * `submit(values)` runs on `confirm`. If it throws, the dialog shows why and keeps what was typed.
 * Resolves, once the dialog has closed, to whether it was submitted.
 */
export function openDialog({ title, body, confirm, isDangerous, submit }) {
  const dialog = document.createElement("dialog");
  dialog.setAttribute("aria-label", title);
  const onsubmit = submitting(async (values) => {
    try {
      await submit?.(values);
      dialog.close("submitted");
    } catch (error) {
      show(error);
    }
  });
  const show = (error) =>
    draw(
      dialog,
      h(
        "form",
        { onsubmit },
        h("h2", title),
        body,
        error && h("p.banner.bad", { role: "alert" }, error.message),
        h(
          "div.buttons",
          button(confirm ? "Cancel" : "Close", () => dialog.close()),
          confirm && h("button", { class: isDangerous ? "danger" : "primary" }, confirm),
        ),
      ),
    );
  show();
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "submitted");
    };
  });
}

/** A form's submit listener. It hands `handle` the values, and ignores a second press meanwhile. */
export function submitting(handle) {
  return async (event) => {
    event.preventDefault();
    const form = event.target;
    if (form.ariaBusy) return;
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
