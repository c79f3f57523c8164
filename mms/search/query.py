"""A query's text to the terms that are looked up in the index. A query is never syntax.

Each telling word is a concept, and a term is one way for a fact to meet a concept. The index holds
words as they were written, so a term lists the stored words that will do. "Which cars does Ash
recomend?" might give:

    concept    term                         weight
    car        car OR cars                  0.66    its forms, less for being common in English
    car        sedan                        0.33    a kind of it
    car        drives OR volvo              0.2     on its topic, and no match by itself
    ash        ash                          1
    recomend   recommends OR recommended    0.7     a correction, since no form is stored
"""

import re
from collections.abc import Iterable, Sequence
from heapq import nlargest
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

from mms.database import Connection
from mms.search import vocabulary
from mms.search.rowids import one_of_each
from mms.search.text.associations import associated_in_run
from mms.search.text.cjk import all_grams, has_kana, pieces, spellings
from mms.search.text.english import STOP_WORDS, VAGUE_WORDS
from mms.search.text.related_words import Related, related
from mms.search.text.stemming import stem
from mms.search.text.stop_words import language_of, stop_words_among
from mms.search.text.words import Token, fold, name_key, stands_alone, tokens

# What a match is worth, beside one on a form of the word that was typed. The figures are points
# of hit@10 or hit@5 on the tuning parts of the recall sets (docs/search.md).
#
# These five only set an order, the surest first. From 0.3 to 0.9 for a fragment, or from 0 to 0.6
# for a completion, no set moved by more than one question.
_SYNONYM = 0.8
_CORRECTION = 0.7
_FRAGMENT = 0.6  # a longer or shorter word, when the typed one is not stored
_PART = 0.4  # of a compound that is stored whole too
_COMPLETION = 0.3  # a longer word, when the typed one is stored too
_VAGUE = 0.45  # at 1, each set lost 1.6 to 2.6; 0.2 did as well as this
_STAND_IN = 0.5  # 0.3 and 0.7 were within 1.3
# A small memory can't tell that "good" says less than "gluten", since each may occur once. So a
# word loses this much for each of its 9 steps of commonness. Without it `preferences` lost 2.6.
_COMMONNESS = 0.048
_CHANCE = 0.2  # a topical word weighs its cosine less this; 0.1 and 0.3 lost one question

# Topical words gained 9 on `preferences` and 0.5 on LoCoMo. Taking those of 3 words of the query
# lost 2.6 of that, and neither 6 words nor 8 stems for each gained anything.
_TOPICS = 4
_TOPICAL_STEMS = 3
# Reading their rows made a search of 20,000 entities 30% slower. So beyond this many facts, where
# a stored word has rows enough of its own, only a word that is not stored gets them.
_SMALL_MEMORY = 2_000

# Bounds on the work.
_COMPLETIONS = 6
# For a prefix, FTS5 merges all the rows before it gives one. For a list of words it does not.
_LISTED_COMPLETIONS = 2_000
_MOST_GUESSES = 8  # unknown words whose spelling is looked into
_LONGEST_NAME = 4  # in words, for finding a name inside a question

_SHORT_NUMBER = 2  # digits
_KEYWORDS = 3  # a query of up to this many words may well hold a fragment
_CAPITALISED = re.compile(r"(?<=[\w,] )[A-Z][a-z]+")  # inside a sentence, so probably a name
# A verb and one of these make a noun, even where both words are stored: backed up, backup.
_PARTICLES = frozenset(["up", "down", "in", "out", "off", "over", "back"])
# "How old is Bob?" asks for an age, and not for something old.
_MEASURES = {"old": "age", "tall": "height", "heavy": "weight", "big": "size", "far": "distance"}
# These ask for the facts that are tagged todo or begin with TODO, and share no word with them.
_OPEN_ITEMS = re.compile(
    r"\b(?:have|need|left) to do\b(?! to\b)|\b(?:open|my|pending|action) (?:tasks|items)\b"
)
# By stem, the pairs that answer a verb: "moved to" says where one lives, and "moved the" does not.
_WAYS_TO_SAY = {"live": ("lives in", "moved to", "moved in", "based in", "relocated to")}


class Term(NamedTuple):
    """One way to meet a concept of the query. A row scores once for a concept, by its best term."""

    concept: int
    groups: tuple[Sequence[str], ...]  # a row must hold one word from each
    match: str  # the same, for FTS5
    weight: float
    admits: bool  # whether it makes a match alone, or only adds to another term's score


class Query(NamedTuple):
    text: str
    terms: list[Term]
    concepts: dict[str, int]  # by stem
    pairs: list[str]  # of telling words that stand side by side
    name_keys: list[str]  # the whole text's, then those of its short runs of words
    corrections: dict[str, str]
    is_keywords: bool  # as opposed to a sentence


def parse(db: Connection, text: str, fact_count: int) -> Query:
    found = tokens(text)
    words = [token.word for token in found]
    stop_words = stop_words_among(set(words))
    telling = [token for token in found if token.word not in stop_words or _is_acronym(token, text)]
    if "how" in words:
        asked = {b: _MEASURES[b] for a, b in pairwise(words) if a == "how" and b in _MEASURES}
        telling = [Token(asked[it.word]) if it.word in asked else it for it in telling]
    if asks_for_open_items(text):
        telling.append(Token("todo"))
    builder = _Builder(db, text, words)
    for token in dict.fromkeys(telling or found):
        if token.unspaced:
            builder.add_run(token.word)
        else:
            builder.add_token(token)
    builder.add_phrases(found)
    builder.add_related(fact_count)
    keys = [name_key(text)]
    if len(words) > 1:
        for length in range(min(_LONGEST_NAME, len(words)), 0, -1):
            keys += ["".join(words[i : i + length]) for i in range(len(words) - length + 1)]
    pairs = [f"{a} {b}" for a, b in pairwise(words) if a not in stop_words and b not in stop_words]
    pairs += [it for word in builder.concepts for it in _WAYS_TO_SAY.get(word, ())]
    is_keywords = len(words) <= _KEYWORDS
    return Query(
        text, builder.terms, builder.concepts, pairs, keys, builder.corrections, is_keywords
    )


def asks_for_open_items(text: str) -> bool:
    return bool(_OPEN_ITEMS.search(text.lower()))


def _is_acronym(token: Token, text: str) -> bool:
    """IT, US and WHO are no stop words, unless everything is in capitals."""
    if len(token.word) == 1 or token.word in ("and", "or") or text.isupper():
        return False
    capitals = token.word.upper()
    return capitals in text and capitals != token.word and stands_alone(capitals, text)


class _Word(NamedTuple):
    text: str
    concept: int
    weight: float
    english: Related
    is_stored: bool


class _Builder:
    def __init__(self, db: Connection, text: str, words: list[str]) -> None:
        self._db = db
        self._language = language_of(set(words))
        self._is_japanese = not text.isascii() and has_kana(text)
        self._length = len(words)
        self._is_keywords = len(words) <= _KEYWORDS
        self._names = {name.lower() for name in _CAPITALISED.findall(text)}
        self._words: list[_Word] = []
        self._guesses = 0
        self._unknown: set[str] = set()
        self._phrases: list[tuple[str, str]] = []  # synonyms whose key has several words
        self.terms: list[Term] = []
        self.concepts: dict[str, int] = {}  # by stem
        self.corrections: dict[str, str] = {}

    def add_token(self, token: Token) -> None:
        weight = _VAGUE if token.word in VAGUE_WORDS else 1.0
        is_stored = self._add_word(token.word, weight, may_guess=not token.parts)
        has_stored_part = False
        weight = _PART if is_stored else 1.0
        # Any date or version may hold a 3, so that of S3 or python3 is no match by itself.
        numbers = [part for part in token.parts if part.isdigit() and len(part) <= _SHORT_NUMBER]
        for part in token.parts:
            if part not in STOP_WORDS and part not in numbers:
                may_guess = not is_stored and len(part) > 3  # the th of 14th starts no word
                has_stored_part |= self._add_word(part, weight, may_guess=may_guess)
        if numbers:
            admits = len(numbers) > 1 or token.word[0].isdigit()
            concept = self._concept("#" + " ".join(numbers))
            self._add(concept, [[number] for number in dict.fromkeys(numbers)], weight, admits)
        if token.parts and not is_stored:
            concept = self.concepts[stem(token.word)]
            if has_stored_part:
                self._add(concept, [vocabulary.completions(self._db, token.word)], _FRAGMENT)
            else:
                self._guess(concept, token.word, 1.0)

    def add_run(self, run: str) -> None:
        for grams, weight, admits in pieces(run):
            key = " ".join(grams)
            if key not in self.concepts:
                self._add(self._concept(key), map(self._spellings, grams), weight, admits)
        for key, other in self._db.execute(
            "SELECT key, other FROM synonym WHERE key > '\u0e00' AND instr(?, key)", (fold(run),)
        ).fetchall():
            self._add(self._concept(key), self._groups(other), _SYNONYM)
        for word, others in associated_in_run(run):
            for other in others:
                self._add(self._concept(fold(word)), self._groups(other), _STAND_IN)

    def add_phrases(self, found: Sequence[Token]) -> None:
        """Add what runs of words stand for: timezone for "time zone", ml for "machine learning"."""
        for first, second in pairwise([token.word for token in found]):
            is_phrasal = second in _PARTICLES and stem(first) in self.concepts
            may_join = self._is_keywords or STOP_WORDS.isdisjoint((first, second))
            if is_phrasal or (may_join and not self._unknown.isdisjoint((first, second))):
                joined = vocabulary.forms(self._db, (stem(first) if is_phrasal else first) + second)
                for word in sorted(self.concepts.keys() & {stem(first), stem(second)}):
                    self._add(self.concepts[word], [joined], _SYNONYM)
        if self._phrases:
            stems = " ".join(stem(fold(token.word)) for token in found)
            for key, other in self._phrases:
                if f" {key} " in f" {stems} ":
                    for word in sorted(self.concepts.keys() & key.split()):
                        self._add(self.concepts[word], self._groups(other), _SYNONYM)

    def add_related(self, fact_count: int) -> None:
        """Add a term for the stand-ins of each word, and one for the topic of the most telling."""
        topics = []
        if not self._is_keywords:  # whoever types keywords has chosen them
            topics = [it for it in self._words if it.english.topical and it.text not in self._names]
            if fact_count > _SMALL_MEMORY:
                topics = [it for it in topics if not it.is_stored]
            topics = nlargest(_TOPICS, topics, key=attrgetter("weight"))
        stems = {it for word in self._words for it in word.english.stand_ins}
        stems.update(*[word.english.topical for word in topics])
        stored = vocabulary.forms_by_stem(self._db, stems.difference(self.concepts))
        for _, concept, weight, english, is_stored in self._words:
            forms = [form for it in english.stand_ins for form in stored.get(it, ())]
            # One keyword that is stored means just that word.
            self._add(concept, [forms], weight * _STAND_IN, not is_stored or self._length > 1)
        for _, concept, weight, english, _ in topics:
            if near := [it for it in english.topical if it in stored][:_TOPICAL_STEMS]:
                cosine = sum(map(english.topical.__getitem__, near)) / len(near)
                forms = [form for it in near for form in stored[it]]
                self._add(concept, [forms], weight * min(cosine - _CHANCE, _STAND_IN), admits=False)

    def _add_word(self, word: str, weight: float, *, may_guess: bool) -> bool:
        """Returns whether some form of the word is stored."""
        word_stem = stem(word)
        start = word_stem if len(word_stem) > 4 and word.startswith(word_stem) else word
        english = related(word)
        is_whole = english.is_known and not self._is_keywords  # "the sea" is not "search"
        forms, longer, synonyms = vocabulary.look_up(
            self._db, word_stem, None if is_whole else start
        )
        if self._language and word.isascii():
            forms = sorted({*forms, *vocabulary.forms_in(self._db, self._language, word)})
        if word_stem in self.concepts:
            return bool(forms)
        concept = self._concept(word_stem)
        if weight == 1 and word not in self._names:
            weight -= _COMMONNESS * english.commonness
        self._add(concept, [forms], weight)
        if not (forms and word in self._names):  # Bill is no invoice
            self._words.append(_Word(word, concept, weight, english, bool(forms)))
        is_meant = english.is_known
        for key, other in synonyms:
            if key == word_stem:
                is_meant |= self._add(concept, self._groups(other), weight * _SYNONYM)
            else:
                self._phrases.append((key, other))
        if not forms:
            self._unknown.add(word)
        if is_whole:
            return bool(forms)
        if not forms and may_guess:
            self._guess(concept, word, weight, is_meant=is_meant)
        elif forms and len(word) >= (3 if self._is_keywords else 4) and word[-1].isalpha():
            longer = sorted([other for other in longer if other not in forms], key=len)
            self._add(concept, [longer[:_COMPLETIONS]], weight * _COMPLETION)
        return bool(forms)

    def _guess(self, concept: int, word: str, weight: float, *, is_meant: bool = False) -> None:
        """Find what a word that is not stored may be: the start of one, a typo, or a part of one.

        One that `is_meant` is English or has a synonym, so it is no typo.
        """
        if len(word) < (2 if self._is_keywords else 3) or word in STOP_WORDS:
            return
        db = self._db
        loose = vocabulary.completions(db, word, _LISTED_COMPLETIONS)
        if len(loose) == _LISTED_COMPLETIONS:
            self.terms.append(Term(concept, (loose,), f'"{word}"*', weight * _FRAGMENT, True))
            return
        self._guesses += 1
        if not loose and self._guesses <= _MOST_GUESSES and word not in VAGUE_WORDS:
            if not is_meant and (meant := vocabulary.correction(db, word)):
                self.corrections[word] = meant
                self._add(concept, [vocabulary.forms(db, meant)], weight * _CORRECTION)
                return
            if len(word) > 5:
                self._add(
                    concept, [[half] for half in vocabulary.halves(db, word)], weight * _FRAGMENT
                )
            root = stem(word).removesuffix("i")
            loose = vocabulary.completions(db, root) if len(root) > 4 else []
            loose += vocabulary.shortened(db, word)
            # Three letters turn up inside words by chance (lsp in navcontrolspanel), as do short
            # English words (rage in storage). At the end, they may be a part: mysql, notebook.
            if not loose and self._is_keywords and len(word) >= 3 + is_meant:
                loose = vocabulary.containing(db, word, at_end=is_meant or len(word) == 3)
        # Beside other words, a whole English word is not the start of another: baroque opera.
        self._add(concept, [loose], weight * _FRAGMENT, not is_meant or self._length == 1)

    def _groups(self, phrase: str) -> list[Sequence[str]]:
        groups: list[Sequence[str]] = []
        for word, _, unspaced in tokens(phrase):
            if unspaced:
                groups += map(self._spellings, all_grams(word))
            else:
                groups.append(vocabulary.forms(self._db, word))
        return groups

    def _spellings(self, gram: str) -> list[str]:
        return [gram] if self._is_japanese else spellings(gram)

    def _concept(self, key: str) -> int:
        return self.concepts.setdefault(key, len(self.concepts))

    def _add(
        self, concept: int, groups: Iterable[Sequence[str]], weight: float, admits: bool = True
    ) -> bool:
        """Returns whether the term was added, which it is not if no row could hold it."""
        groups = tuple(groups)
        if is_possible := bool(groups) and all(groups):
            self.terms.append(Term(concept, groups, one_of_each(groups), weight, admits))
        return is_possible
