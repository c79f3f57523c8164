// A tool's refusal is written for a model. These are the same for a person, by its `problem.code`.

import { dayInWords } from "./dates.js";
import { quoted } from "./words.js";

const WORDINGS = {
  alreadyEnded: () => "This has ended meanwhile, so it can only be corrected.",
  endsBeforeStart: ({ start }) => `It cannot end before it starts, on ${dayInWords(start)}.`,
  laterChanges: ({ changeIds }) =>
    `Nothing was undone, because later changes build on it: #${changeIds.join(", #")}.`,
  nameTaken: ({ name, holder }) =>
    name === holder
      ? `There is already an entity called ${quoted(name)}.`
      : `${quoted(name)} is already another name for ${quoted(holder)}.`,
  noChange: () => "That change is no longer in history.",
  noEntity: ({ name }) => `There is no entity called ${quoted(name)}.`,
  noObservation: () => "That observation has been changed or deleted meanwhile.",
};

export class Refused extends Error {
  constructor(text, problem = {}) {
    super(WORDINGS[problem.code]?.(problem) ?? text);
    this.problem = problem;
  }
}
