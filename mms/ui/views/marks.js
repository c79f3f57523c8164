// Highlighting a query's words. The server doesn't say what it matched, so this only comes close.

import { h } from "../dom.js";

// From this many words on, a query reads as a sentence, whose short words are mostly filler.
const SENTENCE = 4;
const ENDING = "(?:ing|ed|es|s)";

/** Returns a function that gives a text in pieces, with the query's words marked. */
export function marker(query) {
  const all = query.match(/[\p{L}\p{N}\p{M}]+/gu) ?? [];
  const words = all.length < SENTENCE ? all : all.filter((word) => !/^[a-z]{1,3}$/.test(word));
  if (!words.length) return (text) => text;
  const stems = words
    .toSorted((a, b) => b.length - a.length)
    .map((word) => word.replace(new RegExp(`(?<=.{4})${ENDING}$`, "i"), ""));
  const pattern = new RegExp(`((?:${stems.join("|")})${ENDING}?)`, "iu");
  return (text) =>
    text.split(pattern).map((part, index, parts) => {
      const isMatch = index % 2 === 1 && !isInsideWord(parts[index - 1].slice(-1), part[0]);
      return isMatch ? h("mark", part) : part;
    });
}

// A capital after a small letter starts a word, as in PaymentGateway.
function isInsideWord(before, first) {
  return /^(\p{Cased}\p{Ll}|\p{Lu}\p{Lu})$/u.test(before + first);
}
