"""Write mms/search/text/data/related_words.txt, the table that `text/related_words.py` reads.

    python -m scripts.build_related_words /usr/share/wordnet

It needs the `semantic` extra and WordNet 3.0 (Debian's wordnet-base), downloads the default model
and the vocabulary of BERT, and takes about a minute.

Each whole word of the model's vocabulary is embedded alone, and its nearest others are listed. A
model can't tell a synonym from a sibling: `mother` is as close to `father` as to `mom`. WordNet
can, but also links senses that nobody means (a `dog` is a sausage). So a neighbour may stand in
for a word only if both agree, and the rest are merely on the same topic.
"""

import argparse
import json
import math
from collections import defaultdict
from pathlib import Path

from mms.search.semantic.files import DEFAULT_MODEL, find_model
from mms.search.text.english import STOP_WORDS, VAGUE_WORDS
from mms.search.text.related_words import TABLE, base_forms
from mms.search.text.stemming import stem

CASED_MODEL = "google-bert/bert-base-cased"

# On the tuning part of the recall sets, 10 neighbours lost a point of nDCG on `preferences`, and
# 40 or 100 gained nothing over 20. Going down to a cosine of 0.35 lost half a point on `locomo`.
NEIGHBOURS = 20
LEAST_COSINE = 0.4
# Below this, the pairs that WordNet confirms are mostly in a rare sense of one of the two.
LEAST_STAND_IN_COSINE = 0.5
# The first few principal components mostly tell how frequent a word is.
DROPPED_COMPONENTS = 3
# An inflected form this close to its base form shares that one's line.
SAME_MEANING_COSINE = 0.7
HYPONYM_LEVELS = 3

CREDIT = f"""\
Written by scripts/build_related_words.py. Don't edit it.
A line holds: word, commonness from 0 to 9, the stems that may stand in for it, and the stems on
its topic, each run of those after its cosine in tenths.

Cosines are from all-MiniLM-L6-v2 (Reimers and others, Sentence Transformers), as converted in
{DEFAULT_MODEL}. Words, their order of frequency and which are names are from the
vocabularies of BERT (Devlin, Chang, Lee and Toutanova, Google). Both are under Apache-2.0.
Stand-ins are those that WordNet 3.0 confirms, under this licence:
"""


class WordNet:
    def __init__(self, folder: Path) -> None:
        self.licence: list[str] = []
        self.senses: defaultdict[str, list[str]] = defaultdict(list)  # by word in lower case
        self._words: dict[str, list[str]] = {}  # by sense
        self._hyponyms: defaultdict[str, list[str]] = defaultdict(list)
        # By word: the sense that another word has, and its place among that sense's words.
        self._derived: defaultdict[str, list[tuple[str, int]]] = defaultdict(list)
        self._opposites: defaultdict[str, list[tuple[str, int]]] = defaultdict(list)
        for part, letter in ("noun", "n"), ("verb", "v"), ("adj", "a"), ("adv", "r"):
            lines = (folder / f"data.{part}").read_text(encoding="ascii").splitlines()
            self.licence = [line[4:].strip() for line in lines if line.startswith("  ")]
            for line in lines[len(self.licence) :]:
                self._read(letter, line.partition("|")[0].split())

    def _read(self, part: str, fields: list[str]) -> None:
        """The format is that of the manual page wndb(5)."""
        sense, end = part + fields[0], 4 + 2 * int(fields[3], 16)
        words = self._words[sense] = [word.partition("(")[0] for word in fields[4:end:2]]
        for word in filter(str.islower, words):
            self.senses[word].append(sense)
        for place in range(end + 1, end + 1 + 4 * int(fields[end]), 4):
            kind, offset, other_part, numbers = fields[place : place + 4]
            if kind == "~" and part == "n":
                self._hyponyms[sense].append(other_part + offset)
            elif kind in ("+", "\\", "!"):
                source, target = int(numbers[:2], 16) - 1, int(numbers[2:], 16) - 1
                links = self._opposites if kind == "!" else self._derived
                links[words[source]].append((other_part + offset, target))

    def stand_ins(self, word: str) -> set[str]:
        """The stems of its synonyms, of its kinds, and of words derived from it."""
        found, opposites = [], []  # to mother and to father are synonyms
        for base in base_forms(word):
            senses = self.senses.get(base, [])
            found += [self._words[other][n] for other, n in self._derived[base]]
            opposites += [self._words[other][n] for other, n in self._opposites[base]]
            for _ in range(HYPONYM_LEVELS + 1):
                found += [other for sense in senses for other in self._words[sense]]
                senses = [kind for sense in senses for kind in self._hyponyms[sense]]
        return {stem(other.lower()) for other in found} - set(map(stem, opposites))


def commonness(rank: int) -> int:
    """0 from about the 7,000th word on, and one more each time that the rank falls by a third."""
    return max(0, min(9, round(2.5 * math.log(8000 / (rank + 100)))))


def table(wordnet: WordNet) -> list[str]:
    files = find_model(DEFAULT_MODEL)
    import numpy as np
    from huggingface_hub import hf_hub_download

    from mms.search.semantic.model import Model

    cased = set(Path(hf_hub_download(CASED_MODEL, "vocab.txt")).read_text("utf-8").split())
    vocabulary = json.loads(files.tokenizer.read_bytes())["model"]["vocab"]
    by_frequency = sorted(vocabulary, key=vocabulary.get)
    words = [word for word in by_frequency if word.isascii() and word.isalpha() and len(word) > 2]
    ranks = {word: rank for rank, word in enumerate(words)}
    stems = list(map(stem, words))
    stem_ranks = {word_stem: rank for rank, word_stem in reversed(list(enumerate(stems)))}
    idle = set(map(stem, STOP_WORDS | VAGUE_WORDS))

    vectors = np.array(list(map(Model(files).encode, words)))
    vectors -= vectors.mean(axis=0)
    components = np.linalg.eigh(vectors.T @ vectors)[1][:, -DROPPED_COMPONENTS:]
    vectors -= vectors @ components @ components.T
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)

    def is_ordinary(word: str) -> bool:
        """Not a name: John is near Michael, and Monday near Tuesday, to no purpose."""
        is_in_wordnet = any(base in wordnet.senses for base in base_forms(word))
        return word in cased or (is_in_wordnet and word.title() not in cased)

    lines: dict[str, str] = {}
    for word in sorted(filter(is_ordinary, words), key=len):
        cosines = vectors @ vectors[ranks[word]]
        base = next(filter(lines.__contains__, base_forms(word)), None)
        if word in STOP_WORDS or (base and cosines[ranks[base]] >= SAME_MEANING_COSINE):
            continue
        near: dict[str, float] = {}
        (close,) = np.nonzero(cosines >= LEAST_COSINE)
        for other in sorted(close.tolist(), key=lambda other: -cosines[other]):
            if stems[other] != stem(word) and stems[other] not in idle:
                near.setdefault(stems[other], float(cosines[other]))
        confirmed = wordnet.stand_ins(word)
        stand_ins = [it for it in near if it in confirmed and near[it] >= LEAST_STAND_IN_COSINE]
        topical: list[str] = []
        for other_stem in [it for it in near if it not in stand_ins][:NEIGHBOURS]:
            tenths = str(min(9, int(10 * near[other_stem])))
            topical += [other_stem] if tenths in topical else [tenths, other_stem]
        fields = word, str(commonness(stem_ranks[stem(word)])), *map(" ".join, (stand_ins, topical))
        lines[word] = "\t".join(fields)
    return sorted(lines.values())


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m scripts.build_related_words",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("wordnet", type=Path, help="the folder that holds WordNet's data.noun")
    wordnet = WordNet(parser.parse_args().wordnet)
    heading = [f"# {line}".rstrip() for line in [*CREDIT.split("\n"), *wordnet.licence]]
    TABLE.write_bytes("\n".join([*heading, *table(wordnet), ""]).encode())


if __name__ == "__main__":
    main()
