// Placing a graph's nodes in a unit square, the same way each time for the same graph.
//
// Forces find the shape: relations pull, and nodes push. That leaves knots and voids, so the nodes
// are then spread out (Lloyd's algorithm), which makes room for their names.

const ROUNDS = 200;
const SPREADS = 14;
const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));

/** Gives each node an `x` and a `y`. If most have them already, those hardly move. */
export function arrange(nodes, edges) {
  const newcomers = nodes.filter(({ x }) => x === undefined);
  if (newcomers.length > nodes.length / 5) {
    findShape(nodes, edges);
    spread(nodes, SPREADS);
  } else if (newcomers.length) {
    for (const node of newcomers) placeNearRelative(node, edges);
    spread(nodes, 2);
  }
}

function onSpiral(index, radius) {
  return { x: radius * Math.cos(index * GOLDEN_ANGLE), y: radius * Math.sin(index * GOLDEN_ANGLE) };
}

function placeNearRelative(node, edges) {
  const relatives = edges.flatMap(({ ends }) => (ends.includes(node) ? ends : []));
  const near = relatives.find(({ x }) => x !== undefined);
  const { x, y } = onSpiral(node.index, near ? 0.04 : 0.48);
  Object.assign(node, { x: x + (near?.x ?? 0.5), y: y + (near?.y ?? 0.5) });
}

function findShape(nodes, edges) {
  for (const node of nodes) Object.assign(node, onSpiral(node.index, Math.sqrt(node.index + 1)));
  for (let round = 0; round < ROUNDS; round++) {
    const pushes = forces(nodes, edges);
    const longest = (Math.sqrt(nodes.length) / 2) * (1 - round / ROUNDS) ** 2;
    for (const node of nodes) {
      const [x, y] = pushes[node.index];
      const scale = Math.min(0.5, longest / Math.hypot(x, y));
      node.x += x * scale;
      node.y += y * scale;
    }
  }
  // Ranks undo the worst of the crowding at once, and keep the order along each axis.
  for (const axis of ["x", "y"]) {
    nodes
      .toSorted((a, b) => a[axis] - b[axis])
      .forEach((node, rank) => {
        node[axis] = (rank + 0.5) / nodes.length;
      });
  }
}

function forces(nodes, edges) {
  const pushes = nodes.map(({ x, y }) => [-x / 4, -y / 4]);
  function shove(a, b, strength) {
    const x = (a.x - b.x) * strength;
    const y = (a.y - b.y) * strength;
    pushes[a.index][0] += x;
    pushes[a.index][1] += y;
    pushes[b.index][0] -= x;
    pushes[b.index][1] -= y;
  }
  const squared = (a, b) => (a.x - b.x) ** 2 + (a.y - b.y) ** 2;
  for (const a of nodes) {
    for (let other = 0; other < a.index; other++) {
      shove(a, nodes[other], 1 / Math.max(squared(a, nodes[other]), 0.001));
    }
  }
  for (const { ends } of edges) shove(...ends, -Math.sqrt(squared(...ends)));
  return pushes;
}

/** Moves each node to the middle of the area that is nearer to it than to any other. */
function spread(nodes, times) {
  const side = 12 + 3 * Math.ceil(Math.sqrt(nodes.length));
  for (let time = 0; time < times; time++) {
    const sums = nodes.map(({ x, y }) => ({ x, y, count: 1 }));
    for (let sample = 0; sample < side * side; sample++) {
      const x = ((sample % side) + 0.5) / side;
      const y = (Math.floor(sample / side) + 0.5) / side;
      const sum = sums[nearest(nodes, x, y)];
      sum.x += x;
      sum.y += y;
      sum.count++;
    }
    sums.forEach(({ x, y, count }, index) =>
      Object.assign(nodes[index], { x: x / count, y: y / count }),
    );
  }
}

function nearest(nodes, x, y) {
  let best = 0;
  let least = Infinity;
  for (const node of nodes) {
    const distance = (node.x - x) ** 2 + (node.y - y) ** 2;
    if (distance < least) [best, least] = [node.index, distance];
  }
  return best;
}
