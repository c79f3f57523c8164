// A whole graph as one picture, which can be moved and zoomed.
//
// Text keeps its size at any zoom. A label that would cover another is left out until there is
// room, or until its entity is pointed at.

import { h } from "../dom.js";
import { iconButton } from "../parts.js";
import { entityHref } from "../routes.js";
import { arrange } from "./layout.js";
import { fitted, widthOf } from "./text.js";

const NAME_FONT = "500 12px";
const LABEL_FONT = "400 11px";
const MARGIN = [30, 14];
const KEY_STEP = 60;
const DRAG_PIXELS = 4;

export function graphMap(app) {
  let nodes = [];
  let edges = [];
  let shape;
  let size;
  let camera = { x: 0, y: 0, zoom: 1 };
  let pointed;
  let drag;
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
        (value - 0.5) * (size[axis] - 2 * MARGIN[axis]) * camera.zoom + size[axis] / 2,
    );
    return {
      x: x + camera.x,
      y: y + camera.y,
      radius: 4.5 + Math.min(7, 1.3 * Math.sqrt(node.degree)),
    };
  }

  function redrawSoon() {
    if (isDrawDue) return;
    isDrawDue = true;
    requestAnimationFrame(() => {
      isDrawDue = false;
      app.redraw();
    });
  }

  function pan(x, y) {
    camera = { ...camera, x: camera.x + x, y: camera.y + y };
    redrawSoon();
  }

  /** The point (x, y), measured from the middle of the frame, stays where it is. */
  function zoom(factor, x = 0, y = 0) {
    const ratio = Math.min(Math.max(camera.zoom * factor, 0.5), 20) / camera.zoom;
    camera = {
      x: x + (camera.x - x) * ratio,
      y: y + (camera.y - y) * ratio,
      zoom: camera.zoom * ratio,
    };
    redrawSoon();
  }

  function fit() {
    camera = { x: 0, y: 0, zoom: 1 };
    redrawSoon();
  }

  function point(name) {
    pointed = name;
    redrawSoon();
  }

  const listeners = {
    onwheel(event) {
      event.preventDefault();
      const { left, top, width, height } = event.currentTarget.getBoundingClientRect();
      const factor = Math.exp(-event.deltaY * (event.ctrlKey ? 0.01 : 0.002));
      zoom(factor, event.clientX - left - width / 2, event.clientY - top - height / 2);
    },
    onpointerdown: (event) => (drag = event.button === 0 ? event : null),
    onpointerup: () => (drag = null),
    onpointermove(event) {
      if (!drag || !event.buttons || drag.pointerId !== event.pointerId) return;
      const { currentTarget: frame, pointerId } = event;
      const [x, y] = [event.clientX - drag.clientX, event.clientY - drag.clientY];
      // Capturing only once it moves leaves a click to the entity under it.
      if (!frame.hasPointerCapture(pointerId) && Math.hypot(x, y) < DRAG_PIXELS) return;
      frame.setPointerCapture(pointerId);
      drag = event;
      pan(x, y);
    },
    ondragstart: (event) => event.preventDefault(),
    onkeydown(event) {
      const action = {
        ArrowLeft: () => pan(KEY_STEP, 0),
        ArrowRight: () => pan(-KEY_STEP, 0),
        ArrowUp: () => pan(0, KEY_STEP),
        ArrowDown: () => pan(0, -KEY_STEP),
        "+": () => zoom(1.4),
        "=": () => zoom(1.4),
        "-": () => zoom(1 / 1.4),
        0: fit,
      }[event.key];
      if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      action();
    },
  };

  function drawNode(node, { x, y, radius }, nameOffset, isFaint) {
    function onfocus() {
      const isInSight = x > 0 && y > 0 && x < size[0] && y < size[1];
      if (!isInSight) pan(size[0] / 2 - x, size[1] / 2 - y);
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
    const claim = freeSpace(
      [...near].map(({ index }) => spots[index]),
      size,
    );
    const byImportance = [...near].sort(
      (a, b) => (b === focus) - (a === focus) || b.degree - a.degree,
    );
    // A name goes above or below, away from the steep arrows that it would hide.
    const pulls = nodes.map(() => 0);
    for (const { ends } of edges) {
      const [a, b] = ends.map(({ index }) => spots[index]);
      const slope = (b.y - a.y) / (Math.hypot(b.x - a.x, b.y - a.y) || 1);
      pulls[ends[0].index] += slope;
      pulls[ends[1].index] -= slope;
    }
    const nameOffsets = new Map(
      byImportance.map((node) => {
        const { x, y, radius } = spots[node.index];
        const fits = (offset) => claim(x, y + offset, node.width, node === focus);
        const offset = (radius + 10) * (pulls[node.index] > 0 ? -1 : 1);
        return [node, [offset, -offset].find(fits)];
      }),
    );
    const labels = (focus ? lit : edges).map(({ key, ends, text, width }) => {
      const [a, b] = ends.map(({ index }) => spots[index]);
      const [x, y] = [(a.x + b.x) / 2, (a.y + b.y) / 2 - (a === b ? a.radius + 19 : 0)];
      return claim(x, y, width) && h("text.label", { key, x, y }, text);
    });
    const endsOf = ({ ends }) => ends.map(({ index }) => spots[index]);
    return h(
      "section.map",
      h(
        "svg.picture",
        {
          viewBox: `0 0 ${size.join(" ")}`,
          tabindex: 0,
          role: "group",
          "aria-label": "The whole graph. Arrow keys move it; plus and minus zoom.",
          ...listeners,
        },
        edges.map((edge) => drawEdge(edge, endsOf(edge), edge.ends.includes(focus), focus)),
        labels,
        nodes.map((node) =>
          drawNode(node, spots[node.index], nameOffsets.get(node), !near.has(node)),
        ),
      ),
      h(
        "div.zoom",
        iconButton("add", "Zoom in", null, { onclick: () => zoom(1.4) }),
        iconButton("less", "Zoom out", null, { onclick: () => zoom(1 / 1.4) }),
        iconButton("fit", "Show it all", fit),
      ),
    );
  }

  return { show, render };
}

/** Returns a function that takes the room for a line of text around (x, y), if it is free. */
function freeSpace(spots, [width, height]) {
  const taken = spots.map(({ x, y, radius }) => [x, y, radius, radius]);
  return (x, y, textWidth, regardless) => {
    const box = [x, y, textWidth / 2 + 2, 7];
    const overlaps = ([otherX, otherY, halfWidth, halfHeight]) =>
      Math.abs(x - otherX) < box[2] + halfWidth && Math.abs(y - otherY) < box[3] + halfHeight;
    const isInSight = x > box[2] && y > box[3] && x < width - box[2] && y < height - box[3];
    const isFree = regardless || (isInSight && !taken.some(overlaps));
    if (isFree) taken.push(box);
    return isFree;
  };
}
