// A graph as one picture, which can be moved and zoomed.
//
// Text keeps its size at any zoom, so zooming in makes room for more names.

import { h } from "../dom.js";
import { iconButton } from "../parts.js";
import { entityHref } from "../routes.js";
import { Camera, ZOOM_STEP } from "./camera.js";
import { placeLabels } from "./labels.js";
import { arrange } from "./layout.js";
import { fitted, widthOf } from "./text.js";

const NAME_FONT = "500 12px";
const LABEL_FONT = "400 11px";
const MARGIN = [30, 26];

/** A click on an entity opens it, unless `onPick(name)` returns true. */
export function graphMap(app, onPick) {
  const camera = new Camera(redrawSoon);
  let nodes = [];
  let edges = [];
  let shape;
  let size;
  let pointed;
  let isDrawDue = false;

  function show(entities, relations) {
    const newShape = JSON.stringify([[...entities], relations]);
    if (newShape === shape) return;
    shape = newShape;
    const before = new Map(nodes.map((node) => [node.name, node]));
    nodes = [...entities].map(([name, type], index) => {
      const text = fitted(name, NAME_FONT, 190);
      const { x, y } = before.get(name) ?? {};
      return { name, type, index, text, width: widthOf(text, NAME_FONT), degree: 0, x, y };
    });
    const byName = new Map(nodes.map((node) => [node.name, node]));
    // An entity made between two pages can have a relation but no node yet.
    const known = relations.filter(({ from, to }) => byName.has(from) && byName.has(to));
    const pairs = Map.groupBy(known, ({ from, to }) => JSON.stringify([from, to].sort()));
    edges = [...pairs].map(([key, members]) => {
      const ends = [members[0].from, members[0].to].map((name) => byName.get(name));
      const text = fitted(
        [...new Set(members.map((it) => it.relationType))].join(", "),
        LABEL_FONT,
        150,
      );
      const isMutual = members.some(({ from }) => from !== members[0].from);
      for (const end of ends) end.degree++;
      return { key, ends, text, width: widthOf(text, LABEL_FONT), isMutual };
    });
    arrange(nodes, edges);
  }

  // The graph is stretched to the frame, which also leaves more room beside names than above them.
  function project(node) {
    const [x, y] = [node.x, node.y].map(
      (value, axis) =>
        (value - 0.5) * (size[axis] - 2 * MARGIN[axis]) * camera.scale + size[axis] / 2,
    );
    const roomEach = camera.scale * Math.sqrt((size[0] * size[1]) / nodes.length);
    const radius = (4.5 + Math.min(7, 1.3 * Math.sqrt(node.degree))) * Math.min(1, roomEach / 55);
    return { x: x + camera.x, y: y + camera.y, radius };
  }

  function redrawSoon() {
    if (isDrawDue) return;
    isDrawDue = true;
    requestAnimationFrame(() => {
      isDrawDue = false;
      app.redraw();
    });
  }

  function point(name) {
    pointed = name;
    redrawSoon();
  }

  function drawNode(node, { x, y, radius }, nameOffset, isFaint) {
    function onfocus() {
      const isInSight = x > 0 && y > 0 && x < size[0] && y < size[1];
      if (!isInSight) camera.pan(size[0] / 2 - x, size[1] / 2 - y);
      point(node.name);
    }
    return h(
      "a.node",
      {
        key: node.name,
        class: isFaint && "faint",
        href: entityHref(node.name),
        "aria-label": `${node.name} (${node.type})`,
        style: app.palette.style(node.type),
        transform: `translate(${x} ${y})`,
        onclick: (event) => {
          if (!event.ctrlKey && !event.metaKey && onPick(node.name)) event.preventDefault();
        },
        onpointerenter: () => point(node.name),
        onpointerleave: () => point(null),
        onfocus,
        onblur: () => point(null),
      },
      h("title", `${node.name} (${node.type})`),
      h("circle.reach", { r: radius + 6 }),
      h("circle", { r: radius }),
      nameOffset && h("text.name", { y: nameOffset }, node.text),
    );
  }

  function drawEdge({ key, isMutual }, [a, b], isLit, isFaint) {
    const length = Math.hypot(b.x - a.x, b.y - a.y);
    const props = { key, class: isLit ? "lit" : isFaint && "faint" };
    if (!length) return h("g", props, h("circle.line", { cx: a.x, cy: a.y - a.radius - 4, r: 7 }));
    const angle = (Math.atan2(b.y - a.y, b.x - a.x) * 180) / Math.PI;
    const [start, end] = [a.radius + 2, length - b.radius - 2];
    return h(
      "g",
      { ...props, transform: `translate(${a.x} ${a.y}) rotate(${angle})` },
      h("path.line", { d: `M${start} 0H${end - 3}` }),
      h("path.head", { d: `M${end} 0l-7 -3v6z${isMutual ? `M${start} 0l7 -3v6z` : ""}` }),
    );
  }

  function render() {
    size = [app.main.clientWidth - 2, Math.max(360, innerHeight - 220)];
    const spots = nodes.map(project);
    const focus = nodes.find(({ name }) => name === pointed);
    const lit = edges.filter(({ ends }) => ends.includes(focus));
    const near = new Set(focus ? [focus, ...lit.flatMap(({ ends }) => ends)] : nodes);
    const { nameOffsets, edgeLabels } = placeLabels(
      [...near],
      focus ? lit : edges,
      spots,
      size,
      focus,
    );
    // The best connected are drawn last, so that nothing covers their names.
    const stacked = nodes.toSorted((a, b) => a.degree - b.degree);
    const endsOf = ({ ends }) => ends.map(({ index }) => spots[index]);
    return h(
      "section.map",
      h(
        "svg.picture",
        {
          viewBox: `0 0 ${size.join(" ")}`,
          tabindex: 0,
          role: "group",
          "aria-label": "The graph. Arrow keys move it; plus and minus zoom.",
          ...camera.listeners,
        },
        edges.map((edge) => drawEdge(edge, endsOf(edge), edge.ends.includes(focus), focus)),
        edgeLabels.map(({ edge, x, y }) => h("text.label", { key: edge.key, x, y }, edge.text)),
        stacked.map((node) =>
          drawNode(node, spots[node.index], nameOffsets.get(node), !near.has(node)),
        ),
      ),
      h(
        "div.zoom",
        iconButton("add", "Zoom in", null, { onclick: () => camera.zoom(ZOOM_STEP) }),
        iconButton("less", "Zoom out", null, { onclick: () => camera.zoom(1 / ZOOM_STEP) }),
        iconButton("fit", "Show it all", () => camera.reset()),
      ),
    );
  }

  return { show, render };
}
