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

// The inner loops run some 70 million times for 500 nodes, so they read plain arrays of numbers.
function coordinates(points) {
  return ["x", "y"].map((axis) => Float64Array.from(points, (point) => point[axis]));
}

function findShape(nodes, edges) {
  const [xs, ys] = coordinates(nodes.map(({ index }) => onSpiral(index, Math.sqrt(index + 1))));
  const pairs = edges.map(({ ends }) => ends.map(({ index }) => index));
  for (let round = 0; round < ROUNDS; round++) {
    const [pushesX, pushesY] = forces(xs, ys, pairs);
    const longest = (Math.sqrt(nodes.length) / 2) * (1 - round / ROUNDS) ** 2;
    for (let at = 0; at < nodes.length; at++) {
      const scale = Math.min(0.5, longest / Math.hypot(pushesX[at], pushesY[at]));
      xs[at] += pushesX[at] * scale;
      ys[at] += pushesY[at] * scale;
    }
  }
  // Ranks undo the worst of the crowding at once, and keep the order along each axis.
  for (const [axis, values] of Object.entries({ x: xs, y: ys })) {
    nodes
      .toSorted((a, b) => values[a.index] - values[b.index])
      .forEach((node, rank) => {
        node[axis] = (rank + 0.5) / nodes.length;
      });
  }
}

function forces(xs, ys, pairs) {
  const pushesX = xs.map((x) => -x / 4);
  const pushesY = ys.map((y) => -y / 4);
  for (let a = 0; a < xs.length; a++) {
    for (let b = 0; b < a; b++) {
      const x = xs[a] - xs[b];
      const y = ys[a] - ys[b];
      const squared = x * x + y * y;
      const strength = squared > 0.001 ? 1 / squared : 1000;
      shove(pushesX, a, b, x * strength);
      shove(pushesY, a, b, y * strength);
    }
  }
  for (const [a, b] of pairs) {
    const x = xs[b] - xs[a];
    const y = ys[b] - ys[a];
    const strength = Math.sqrt(x * x + y * y);
    shove(pushesX, a, b, x * strength);
    shove(pushesY, a, b, y * strength);
  }
  return [pushesX, pushesY];
}

function shove(pushes, a, b, amount) {
  pushes[a] += amount;
  pushes[b] -= amount;
}

/** Moves each node to the middle of the area that is nearer to it than to any other. */
function spread(nodes, times) {
  const side = 12 + 3 * Math.ceil(Math.sqrt(nodes.length));
  for (let time = 0; time < times; time++) {
    const [xs, ys] = coordinates(nodes);
    const sums = nodes.map(({ x, y }) => ({ x, y, count: 1 }));
    for (let sample = 0; sample < side * side; sample++) {
      const x = ((sample % side) + 0.5) / side;
      const y = (Math.floor(sample / side) + 0.5) / side;
      const sum = sums[nearest(xs, ys, x, y)];
      sum.x += x;
      sum.y += y;
      sum.count++;
    }
    sums.forEach(({ x, y, count }, index) =>
      Object.assign(nodes[index], { x: x / count, y: y / count }),
    );
  }
}

function nearest(xs, ys, x, y) {
  let best = 0;
  let least = Infinity;
  for (let at = 0; at < xs.length; at++) {
    const across = xs[at] - x;
    const down = ys[at] - y;
    const distance = across * across + down * down;
    if (distance < least) {
      best = at;
      least = distance;
    }
  }
  return best;
}
