// Deciding which of a map's texts there is room for. One that would cover another is left out.

const LANDMARKS = 10;
const MOST_LABELLED_EDGES = 150;

/**
 * `spots` holds each node's `{ x, y, radius }`. Returns how far below its node each name goes,
 * and where each edge's label goes. Names come first, and the better connected before the rest.
 */
export function placeLabels(nodes, edges, spots, [width, height], pointed) {
  const isInSight = ({ x, y }) => x > 0 && y > 0 && x < width && y < height;
  const visible = nodes.filter((node) => isInSight(spots[node.index]));
  const dots = visible
    .map(({ index }) => spots[index])
    .map(({ x, y, radius }) => [x, y, radius, radius]);
  const texts = [];

  function claim(x, y, textWidth, mayCoverDots) {
    const [halfWidth, halfHeight] = [textWidth / 2 + 2, 7];
    const overlaps = (other) =>
      Math.abs(x - other[0]) < halfWidth + other[2] &&
      Math.abs(y - other[1]) < halfHeight + other[3];
    const isWhole =
      x > halfWidth && x < width - halfWidth && y > halfHeight && y < height - halfHeight;
    const isFree = isWhole && !texts.some(overlaps) && (mayCoverDots || !dots.some(overlaps));
    if (isFree) texts.push([x, y, halfWidth, halfHeight]);
    return isFree;
  }

  // A name goes above or below, away from the steep arrows that it would hide.
  const pulls = spots.map(() => 0);
  const middles = edges.map((edge) => {
    const [a, b] = edge.ends.map(({ index }) => spots[index]);
    const slope = (b.y - a.y) / (Math.hypot(b.x - a.x, b.y - a.y) || 1);
    pulls[edge.ends[0].index] += slope;
    pulls[edge.ends[1].index] -= slope;
    return { edge, x: (a.x + b.x) / 2, y: (a.y + b.y) / 2 - (a === b ? a.radius + 19 : 0) };
  });

  visible.sort((a, b) => (b === pointed) - (a === pointed) || b.degree - a.degree);
  const nameOffsets = new Map(
    visible.map((node, rank) => {
      const { x, y, radius } = spots[node.index];
      const offset = (radius + 10) * (pulls[node.index] > 0 ? -1 : 1);
      const fit = (mayCoverDots) =>
        [offset, -offset].find((it) => claim(x, y + it, node.width, mayCoverDots));
      return [node, fit(false) ?? (rank < LANDMARKS ? fit(true) : undefined)];
    }),
  );
  const candidates = middles.filter(isInSight);
  const edgeLabels =
    candidates.length > MOST_LABELLED_EDGES
      ? []
      : candidates.filter(({ edge, x, y }) => claim(x, y, edge.width));
  return { nameOffsets, edgeLabels };
}
