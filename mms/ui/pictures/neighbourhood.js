// An entity among its neighbours: what points at it on the left, what it points at on the right.
//
// Each neighbour has a row of its own, so nothing overlaps. When there are too many, the rest of
// each kind of relation is drawn as one bundle, which opens in the list.

import { h } from "../dom.js";
import { typesOf } from "../reads.js";
import { entityHref } from "../routes.js";
import { counted, number } from "../words.js";
import { fitted, widthOf } from "./text.js";

const ROWS_PER_SIDE = 7;
const ROW = 38;
const PILL = 28;
const PILL_PADDING = 12;
const TWO_SIDED_WIDTH = 760;
const NAME_FONT = "500 13px";
const CENTRE_FONT = "600 14px";
const LABEL_FONT = "400 12px";

export function neighbourhood(app, showGroup) {
  let centre;
  let rows = [];
  let types;

  async function load(entity, signal) {
    const { name, relations } = entity;
    const incoming = relations.filter(({ from }) => from !== name);
    const outgoing = relations.filter(({ from }) => from === name);
    const chosen = [...chooseRows(name, incoming, false), ...chooseRows(name, outgoing, true)];
    types = await typesOf(app.client, chosen.map((row) => row.name).filter(Boolean), signal);
    [centre, rows] = [entity, chosen];
  }

  /** `x` is the edge that faces the centre, and `side` is 1 on the right and -1 on the left. */
  function neighbour(row, x, y, side, room) {
    const text = fitted(row.name ?? row.summary, NAME_FONT, room - 2 * PILL_PADDING);
    const width = widthOf(text, NAME_FONT) + 2 * PILL_PADDING;
    return pill(text, side > 0 ? x : x - width, y, width);
  }

  /** `lead` is the path from the centre to (bendX, y), where the arrow's level part starts. */
  function spoke(row, lead, bendX, x, y, side, room) {
    const pointsRight = side > 0 ? row.isOutgoing : !row.isOutgoing;
    // An incoming arrow has its head where the line turns, since at the centre all would merge.
    const tip = row.isOutgoing ? x - 2 * side : bendX;
    const back = pointsRight ? -7 : 7;
    const type = types.get(row.name);
    const said = row.name ? `${row.name} (${type})` : row.summary;
    const description = row.isOutgoing
      ? `${centre.name} ${row.label} ${said}`
      : `${said} ${row.label} ${centre.name}`;
    function open(event) {
      event.preventDefault();
      showGroup(row.group);
    }
    return h(
      "a",
      {
        key: JSON.stringify([row.isOutgoing, row.label, row.name]),
        class: row.name ? "spoke" : "spoke bundle",
        href: entityHref(row.name ?? centre.name),
        onclick: row.group ? open : null,
        style: app.palette.style(type),
        "aria-label": description,
      },
      h("title", description),
      h("path.reach", { d: `M${bendX} ${y - 6}H${x}` }),
      h("path.line", { d: `${lead}H${x - 3 * side}` }),
      h("path.head", { d: `M${tip} ${y}l${back} -3.5v7z` }),
      h(
        "text.label",
        { x: (bendX + x) / 2, y: y - 6 },
        fitted(row.label, LABEL_FONT, Math.abs(x - bendX) - 20),
      ),
      " ",
      neighbour(row, x, y, side, room),
    );
  }

  function labelRoom(some, most) {
    return Math.min(
      most,
      Math.max(70, ...some.map(({ label }) => widthOf(label, LABEL_FONT) + 30)),
    );
  }

  function hub(x, y, room, isCentred) {
    const text = fitted(centre.name, CENTRE_FONT, room - 32);
    const width = widthOf(text, CENTRE_FONT) + 32;
    const style = app.palette.style(centre.entityType);
    return [
      h("g.centre", { style }, pill(text, isCentred ? x - width / 2 : x, y, width, 34)),
      width,
    ];
  }

  function twoSided(width) {
    const sides = [-1, 1].map((side) => [
      side,
      rows.filter((row) => (row.isOutgoing ? 1 : -1) === side),
    ]);
    const height = Math.max(...sides.map(([, some]) => some.length)) * ROW + 20;
    const [left, right] = sides.map(([, some]) => some.length > 0);
    const middle = [width * (left === right ? 0.5 : left ? 0.62 : 0.38), height / 2 + 2];
    const [drawn, hubWidth] = hub(...middle, width * 0.22, true);
    const spokes = sides.map(([side, some]) => {
      const start = middle[0] + (side * hubWidth) / 2;
      const space = side > 0 ? width - start : start;
      const bendX = start + side * Math.min(90, space * 0.16);
      const x = bendX + side * labelRoom(some, space * 0.34);
      const room = (side > 0 ? width - x : x) - 4;
      return some.map((row, index) => {
        const y = middle[1] + (index - (some.length - 1) / 2) * ROW;
        const turn = (start + bendX) / 2;
        const lead = `M${start} ${middle[1]}C${turn} ${middle[1]} ${turn} ${y} ${bendX} ${y}`;
        return spoke(row, lead, bendX, x, y, side, room);
      });
    });
    return [height, [spokes, drawn]];
  }

  function oneSided(width) {
    const x = 34 + labelRoom(rows, width * 0.36);
    const rowY = (index) => 68 + index * ROW;
    const spokes = rows.map((row, index) => {
      const y = rowY(index);
      return spoke(row, `M18 ${y - 14}q0 14 14 14`, 32, x, y, 1, width - x - 2);
    });
    const trunk = h("path.line", { d: `M18 30V${rowY(rows.length - 1) - 14}` });
    return [rowY(rows.length) - 18, [trunk, spokes, hub(1, 25, width - 2)[0]]];
  }

  function render() {
    if (!rows.length) return null;
    const width = Math.max(app.main.clientWidth - 34, 200);
    const [height, drawn] = width < TWO_SIDED_WIDTH ? oneSided(width) : twoSided(width);
    const props = {
      viewBox: `0 0 ${width} ${height}`,
      role: "group",
      "aria-label": "Neighbourhood",
    };
    return h("section.neighbourhood", h("svg.picture", props, drawn));
  }

  return { load, render };
}

function pill(text, x, y, width, height = PILL) {
  return [
    h("rect", { x, y: y - height / 2, width, height, rx: height / 2 }),
    h("text.name", { x: x + width / 2, y }, text),
  ];
}

/** The rows for the relations that go one way, shared evenly among their kinds. */
function chooseRows(name, relations, isOutgoing) {
  const kinds = [...Map.groupBy(relations, ({ relationType }) => relationType)];
  kinds.sort(([, a], [, b]) => b.length - a.length);
  const rare = kinds.length > ROWS_PER_SIDE ? kinds.splice(ROWS_PER_SIDE - 1) : [];
  const shares = kinds.map(() => 1);
  let spare = Math.min(ROWS_PER_SIDE, relations.length) - kinds.length;
  for (let at = 0; spare > 0 && !rare.length; at = (at + 1) % kinds.length) {
    if (shares[at] < kinds[at][1].length) [shares[at], spare] = [shares[at] + 1, spare - 1];
  }

  function bundle(label, summary, labels) {
    const holds = ({ from, relationType }) =>
      (from === name) === isOutgoing && labels.has(relationType);
    const group = { label: `${isOutgoing ? "outgoing" : "incoming"}: ${label}`, holds };
    return { isOutgoing, label, summary, group };
  }

  const rows = kinds.flatMap(([label, members], at) => {
    const drawn = members.length > shares[at] ? shares[at] - 1 : members.length;
    const rest = members.length - drawn;
    const singles = members
      .slice(rest)
      .map(({ from, to }) => ({ isOutgoing, label, name: isOutgoing ? to : from }));
    const summary = drawn ? `${number(rest)} more` : counted(rest, "entity", "entities");
    return rest ? [...singles, bundle(label, summary, new Set([label]))] : singles;
  });
  if (rare.length) {
    const count = rare.reduce((sum, [, members]) => sum + members.length, 0);
    const labels = new Set(rare.map(([label]) => label));
    rows.push(bundle(`${number(rare.length)} other kinds`, `${number(count)} more`, labels));
  }
  return rows;
}
