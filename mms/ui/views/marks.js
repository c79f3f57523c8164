// Highlighting a query's words. The server doesn't say what it matched, so this only comes close.

import { h } from "../dom.js";
import { folded } from "../text.js";

// From this many words on, a query reads as a sentence, whose short words are mostly filler.
const SENTENCE = 4;
const FILLER = /^[a-z]{1,3}$/;
const PARTICLE = /^(?:\p{sc=Hiragana}{1,2}|[的了是在吗])$/u;
const ENDING = "(?:ing|ed|es|s)";
// Japanese and Chinese have no spaces, so their words take a dictionary.
const SEGMENTER = new Intl.Segmenter(undefined, { granularity: "word" });

/** `mark(text)` gives a text in pieces, with the query's words marked. `count` says how many. */
export function marker(query) {
  const all = [...SEGMENTER.segment(query.normalize())].flatMap(
    ({ segment }) => segment.match(/[\p{L}\p{N}\p{M}]+/gu) ?? [],
  );
  const isFiller = (word) =>
    (all.length >= SENTENCE && FILLER.test(word)) || (all.length > 1 && PARTICLE.test(word));
  const stems = all
    .filter((word) => !isFiller(word))
    .sort((a, b) => b.length - a.length)
    .map((word) => folded(word).replace(new RegExp(`(?<=.{4})${ENDING}$`), ""))
    .map((stem) => stem.replace(/(?<=\p{sc=Han})\p{sc=Hiragana}+$/u, ""))
    .map((stem) => stem.replace(/[^\p{L}\p{N}\p{M}]/gu, "."));
  const pattern = new RegExp(`(?:${stems.join("|") || "[]"})${ENDING}?`, "gu");
  const matches = (text) =>
    [...folded(text).matchAll(pattern)].filter(
      ({ index }) => !isInsideWord(text[index - 1] ?? "", text[index]),
    );

  function mark(text) {
    let done = 0;
    const pieces = matches(text).flatMap(({ index, 0: { length } }) => [
      text.slice(done, index),
      h("mark", text.slice(index, (done = index + length))),
    ]);
    return [...pieces, text.slice(done)];
  }

  return { mark, count: (text) => new Set(matches(text).map(([word]) => word)).size };
}

// A capital after a small letter starts a word, as in PaymentGateway.
function isInsideWord(before, first) {
  return /^(\p{Cased}\p{Ll}|\p{Lu}\p{Lu})$/u.test(before + first);
}
