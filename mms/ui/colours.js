// A colour for each entity type.

// The commonest types get the hues that are easiest to tell apart; the others are muted.
const HUES = [260, 55, 160, 335, 205, 20, 298, 125, 90];
const GOLDEN_ANGLE = 137.5;

export class Palette {
  #styles = new Map();

  deal(counts) {
    for (const [type] of entityTypesByCount(counts)) this.style(type);
  }

  /** The style that colours an element, and those inside it. An unknown type stays grey. */
  style(type) {
    if (type === undefined) return null;
    type = type.toLowerCase();
    if (!this.#styles.has(type)) {
      const dealt = this.#styles.size;
      const hue = HUES[dealt] ?? (dealt * GOLDEN_ANGLE) % 360;
      this.#styles.set(type, { "--hue": hue, "--chroma": dealt < HUES.length ? 0.14 : 0.06 });
    }
    return this.#styles.get(type);
  }
}

/** Search takes a type in any case, so "Person" counts with "person", under the commoner. */
export function entityTypesByCount(counts) {
  const groups = Map.groupBy(byCount(counts), ([type]) => type.toLowerCase()).values();
  const total = (spellings) => spellings.reduce((sum, [, count]) => sum + count, 0);
  return byCount(Object.fromEntries([...groups].map((group) => [group[0][0], total(group)])));
}

export function byCount(counts) {
  return Object.entries(counts).sort(([, a], [, b]) => b - a);
}
