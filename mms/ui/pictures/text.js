// Measuring text, which SVG neither wraps nor cuts.

const context = document.createElement("canvas").getContext("2d");
const family = getComputedStyle(document.body).fontFamily;

/** `font` is a weight and a size, as in "600 14px", and must agree with pictures.css. */
export function widthOf(text, font) {
  context.font = `${font} ${family}`;
  return context.measureText(text).width;
}

/** The text, cut in the middle if it is too wide: names often differ only at their ends. */
export function fitted(text, font, room) {
  const whole = widthOf(text, font);
  if (whole <= room) return text;
  const letters = [...text];
  const keeping = (count) =>
    `${letters.slice(0, Math.ceil(count / 2)).join("")}…${letters.slice(letters.length - Math.floor(count / 2)).join("")}`;
  let count = Math.ceil((letters.length * room) / whole);
  while (count > 1 && widthOf(keeping(count), font) > room) count--;
  return keeping(count);
}
