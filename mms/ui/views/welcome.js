// What an empty or missing memory opens on.

import { h } from "../dom.js";

/** `flags` lead each command to this memory. */
export function welcome({ flags, isMissing }, ...more) {
  const command = (words, does) =>
    h("li", h("code", `mms ${words} ${flags}`.trim()), h("small", does));
  return [
    h("h1", isMissing ? "There is no memory here yet" : "Nothing is remembered yet"),
    h("p.lede", "Start it from a terminal. This page will show it as it grows."),
    h(
      "section.start",
      h("h2", "Connect an assistant"),
      h(
        "ul",
        command("setup", "Lists the clients on this machine."),
        command("setup claude-code --write", "Connects one. It then saves what it learns."),
      ),
    ),
    h(
      "section.start",
      h("h2", "Import what you have"),
      h(
        "ul",
        command("import ~/notes", "Markdown notes, lists, tables or another memory’s file."),
        command("import --from claude-code", "What Claude Code has noted for itself."),
      ),
    ),
    more,
  ];
}
