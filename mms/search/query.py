"""Text to the terms that are looked up. A query is never syntax."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from mms.database import Connection
from mms.search import vocabulary
from mms.search.rowids import one_of_each
from mms.search.text.associations import associated, associated_in_run
from mms.search.text.cjk import all_grams, pieces
from mms.search.text.english import STOP_WORDS, VAGUE_WORDS
from mms.search.text.stemming import stem
from mms.search.text.stop_words import language_of, stop_words_among
from mms.search.text.words import Token, fold, name_key, stands_alone, tokens

# What a match is worth, beside one on a form of the word that was typed.
_SYNONYM = 0.8
_CORRECTION = 0.7
_FRAGMENT = 0.6  # a longer or shorter word, when the typed one is not stored
_ASSOCIATION = 0.5
_VAGUE = 0.45
_PART = 0.4  # of a compound that is stored whole too
_COMPLETION = 0.3  # a longer word, when the typed one is stored too

_COMPLETIONS = 6
# For a prefix, FTS5 merges all the rows before it gives one. For a list of words it does not.
_LISTED_COMPLETIONS = 2_000
_SHORT_NUMBER = 2  # digits
_MOST_GUESSES = 8  # unknown words whose spelling is looked into
_KEYWORDS = 3  # a query of up to this many words may well hold a fragment
_LONGEST_NAME = 4  # in words, for finding a name inside a question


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


def parse(db: Connection, text: str) -> Query:
    found = tokens(text)
    words = [token.word for token in found]
    stop_words = stop_words_among(set(words))
    telling = [token for token in found if token.word not in stop_words or _is_acronym(token, text)]
    builder = _Builder(db, len(found), language_of(set(words)))
    for token in dict.fromkeys(telling or found):
        if token.unspaced:
            builder.add_run(token.word)
        else:
            builder.add_token(token)
    builder.add_phrases(found)
    keys = [name_key(text)]
    if len(words) > 1:
        for length in range(min(_LONGEST_NAME, len(words)), 0, -1):
            keys += ["".join(words[i : i + length]) for i in range(len(words) - length + 1)]
    pairs = [f"{a} {b}" for a, b in pairwise(words) if a not in stop_words and b not in stop_words]
    return Query(text, builder.terms, builder.concepts, pairs, keys, builder.corrections)


def _is_acronym(token: Token, text: str) -> bool:
    """IT, US and WHO are no stop words, unless everything is in capitals."""
    if len(token.word) == 1 or token.word in ("and", "or") or text.isupper():
        return False
    capitals = token.word.upper()
    return capitals in text and capitals != token.word and stands_alone(capitals, text)


class _Builder:
    def __init__(self, db: Connection, length: int, language: str | None) -> None:
        self._db = db
        self._language = language
        self._length = length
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
                self._add(self._concept(key), [[gram] for gram in grams], weight, admits)
        for key, other in self._db.execute(
            "SELECT key, other FROM synonym WHERE key > '\u0e00' AND instr(?, key)", (fold(run),)
        ).fetchall():
            self._add(self._concept(key), self._groups(other), _SYNONYM)
        for word, others in associated_in_run(run):
            for other in others:
                self._add(self._concept(fold(word)), self._groups(other), _ASSOCIATION)

    def add_phrases(self, found: Sequence[Token]) -> None:
        """Add what runs of words stand for: timezone for "time zone", ml for "machine learning"."""
        for first, second in pairwise([token.word for token in found]):
            if first in self._unknown or second in self._unknown:
                joined = vocabulary.forms(self._db, [stem(first + second)])
                for word in sorted(self.concepts.keys() & {stem(first), stem(second)}):
                    self._add(self.concepts[word], [joined], _SYNONYM)
        if self._phrases:
            stems = " ".join(stem(fold(token.word)) for token in found)
            for key, other in self._phrases:
                if f" {key} " in f" {stems} ":
                    for word in sorted(self.concepts.keys() & key.split()):
                        self._add(self.concepts[word], self._groups(other), _SYNONYM)

    def _add_word(self, word: str, weight: float, *, may_guess: bool) -> bool:
        """Returns whether some form of the word is stored."""
        word_stem = stem(word)
        start = word_stem if len(word_stem) > 4 and word.startswith(word_stem) else word
        forms, longer, synonyms = vocabulary.look_up(self._db, word_stem, start)
        if self._language and word.isascii():
            forms = sorted({*forms, *vocabulary.forms_in(self._db, self._language, word)})
        if word_stem in self.concepts:
            return bool(forms)
        concept = self._concept(word_stem)
        self._add(concept, [forms], weight)
        known = len(self.terms)
        for key, other in synonyms:
            if key == word_stem:
                self._add(concept, self._groups(other), weight * _SYNONYM)
            else:
                self._phrases.append((key, other))
        if others := associated(word_stem):
            # One keyword that is stored means just that word.
            admits = not forms or self._length > 1
            related = vocabulary.forms(self._db, map(stem, others))
            self._add(concept, [related], weight * _ASSOCIATION, admits)
        if not forms:
            self._unknown.add(word)
            if may_guess:
                self._guess(
                    concept, word, weight, may_correct=not others and len(self.terms) == known
                )
        elif len(word) >= (3 if self._length <= _KEYWORDS else 4) and word[-1].isalpha():
            longer = sorted([other for other in longer if other not in forms], key=len)
            self._add(concept, [longer[:_COMPLETIONS]], weight * _COMPLETION)
        return bool(forms)

    def _guess(self, concept: int, word: str, weight: float, *, may_correct: bool = True) -> None:
        """Find what an unknown word may be: the start of a word, a slip, or the inside of one."""
        is_keyword = self._length <= _KEYWORDS
        if len(word) < (2 if is_keyword else 3) or word in STOP_WORDS:
            return
        db = self._db
        loose = vocabulary.completions(db, word, _LISTED_COMPLETIONS)
        if len(loose) == _LISTED_COMPLETIONS:
            self.terms.append(Term(concept, (loose,), f'"{word}"*', weight * _FRAGMENT, True))
            return
        self._guesses += 1
        if not loose and self._guesses <= _MOST_GUESSES and word not in VAGUE_WORDS:
            if may_correct and (meant := vocabulary.correction(db, word)):
                self.corrections[word] = meant
                self._add(concept, [vocabulary.forms(db, [stem(meant)])], weight * _CORRECTION)
                return
            if len(word) > 5:
                self._add(
                    concept, [[half] for half in vocabulary.halves(db, word)], weight * _FRAGMENT
                )
            root = stem(word).removesuffix("i")
            loose = vocabulary.completions(db, root) if len(root) > 4 else []
            loose += vocabulary.shortened(db, word)
            if not loose and may_correct and is_keyword and len(word) >= 3:
                loose = vocabulary.containing(db, word)
        self._add(concept, [loose], weight * _FRAGMENT)

    def _groups(self, phrase: str) -> list[Sequence[str]]:
        groups: list[Sequence[str]] = []
        for word, _, unspaced in tokens(phrase):
            if unspaced:
                groups += [[gram] for gram in all_grams(word)]
            else:
                groups.append(vocabulary.forms(self._db, [stem(word)]))
        return groups

    def _concept(self, key: str) -> int:
        return self.concepts.setdefault(key, len(self.concepts))

    def _add(
        self, concept: int, groups: Iterable[Sequence[str]], weight: float, admits: bool = True
    ) -> None:
        groups = tuple(groups)
        if groups and all(groups):
            self.terms.append(Term(concept, groups, one_of_each(groups), weight, admits))
