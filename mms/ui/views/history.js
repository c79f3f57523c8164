import { h } from "../dom.js";
import { changeList } from "./changes.js";

export function historyView(app) {
  const changes = changeList(app, { size: 30 });
  return {
    title: () => "History",
    load: changes.load,
    render() {
      const list = changes.render();
      return (
        list &&
        h(
          "div.narrow",
          h("h1", "History"),
          h("p.lede", "Every change, newest first, whoever made it."),
          h("section", list),
        )
      );
    },
  };
}
