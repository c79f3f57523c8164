// Comparing and identifying texts.

/** Without case or accents. Each character keeps its position, so a match can be marked. */
export function folded(text) {
  return text.replace(/[A-Z]|[^\0-\x7f]/g, (letter) => {
    const plain = letter
      .normalize("NFKD")
      .replace(/[\u0300-\u036f]/g, "")
      .toLowerCase();
    return plain.length === 1 ? plain : letter;
  });
}

/** Stands for a text where the text itself should not be kept, as in an address. FNV-1a. */
export function hash(text) {
  let sum = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) sum = Math.imul(sum ^ text.charCodeAt(at), 0x01000193);
  return (sum >>> 0).toString(36);
}

export function lines(text) {
  return text
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);
}
