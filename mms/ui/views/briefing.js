// What an assistant is told when a conversation starts, and the means to change that.

import { dayInWords, today } from "../dates.js";
import { h } from "../dom.js";
import { chooseOwner } from "../forms.js";
import { button, day, entityLink, heading, iconButton, joined } from "../parts.js";
import { quoted, shortened } from "../words.js";
import { end, setPinned, target } from "../writes.js";

const TITLES = {
  pinned: "Pinned",
  owner: "About you",
  agenda: "Open items, and the next two weeks",
  project: "This project",
  lately: "Changed lately",
};
const LINE_CHARACTERS = 300;

export function briefing(app) {
  let told;

  function line(section, item) {
    const { entityName, observation, relation, date, until, due, open } = item;
    const text = shortened(observation ?? relation, LINE_CHARACTERS);
    const canEdit = app.canWrite && observation;
    const isPinned = section === "pinned";
    const tickOff = () =>
      end(app, target.observation(entityName, observation), "now", `Done: ${quoted(text)}.`);
    const dates = due
      ? h("span", { class: open && due < today() && "overdue" }, `for ${dayInWords(due)}`)
      : [day(date), until && ` until ${dayInWords(until)}`];
    return h(
      "li",
      { key: JSON.stringify([entityName, observation, relation, date]) },
      canEdit && open && iconButton("check", "Tick this off", tickOff, { class: "square tick" }),
      h(
        "p",
        section !== "owner" && [entityLink(entityName), ": "],
        h("bdi", text),
        " ",
        h("small", dates),
      ),
      canEdit &&
        h(
          "div.actions",
          { class: isPinned && "on" },
          iconButton("pin", isPinned ? "Unpin this" : "Pin this", () =>
            setPinned(app, entityName, observation, !isPinned),
          ),
        ),
    );
  }

  function render() {
    const { names = [], ...sections } = told.sections ?? {};
    const part = ([section, items]) =>
      items.length > 0 &&
      h(
        "div",
        { key: section, class: section },
        h(
          "h3",
          TITLES[section] ?? section,
          section === "owner" && [": ", entityLink(items[0].entityName)],
        ),
        h(
          "ul",
          items.map((item) => line(section, item)),
        ),
      );
    const named = names.map(({ entityName }) =>
      entityLink(entityName, {}, shortened(entityName, 40)),
    );
    return h(
      "section.briefing",
      heading("What an assistant is told first"),
      h("small", "Pin a fact to have it in every conversation. The rest is found by searching."),
      Object.entries(sections).map(part),
      named.length > 0 && [h("h3", "Also known"), h("p.names", joined(named, " · "))],
      !sections.owner &&
        app.canWrite &&
        h(
          "p.narrowed",
          "It is not told who you are.",
          button("Choose your entity…", () => chooseOwner(app), "plain"),
        ),
      h("details", h("summary", "The exact text"), h("pre", told.briefing)),
    );
  }

  return {
    async load(signal) {
      told = await app.client.call("read_briefing", { details: true }, signal);
    },
    render,
  };
}
