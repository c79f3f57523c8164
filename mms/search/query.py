"""Text to the terms that are looked up. A query is never syntax."""

from collections.abc import Iterable, Sequence
from sqlite3 import Connection
from typing import NamedTuple

from mms.search import vocabulary
from mms.search.english import STOP_WORDS, stem
from mms.search.unspaced import all_grams, pieces
from mms.search.words import Token, fold, name_key, to_hiragana, tokens

_PART_WEIGHT = 0.4  # of a compound that is stored whole too
_SYNONYM_WEIGHT = 0.8
_CORRECTION_WEIGHT = 0.7
_FRAGMENT_WEIGHT = 0.6  # a longer or shorter word, when the typed one is not stored
_COMPLETION_WEIGHT = 0.3  # a longer word, when it is
_COMPLETIONS = 6
_MOST_GUESSES = 8  # unknown words whose spelling is looked into
_LONGEST_NAME = 4  # in words, for finding a name inside a question


class Term(NamedTuple):
    """One way to meet an idea of the query. A row scores once for an idea, by its best term."""

    idea: int
    groups: tuple[tuple[str, ...], ...]  # a row must hold one word from each
    match: str  # the same, for FTS5
    weight: float
    admits: bool  # whether it makes a match alone, or only adds to another term's score


class Query(NamedTuple):
    text: str
    terms: list[Term]
    stems: set[str]
    name_keys: list[str]  # the whole text's, then those of its short runs of words
    corrections: dict[str, str]


def parse(db: Connection, text: str) -> Query:
    found = tokens(text)
    builder = _Builder(db, is_short=len(found) <= 3)
    telling = [token for token in found if token.word not in STOP_WORDS or _is_acronym(token, text)]
    for token in telling or found:
        if token.unspaced:
            builder.add_run(token.word)
        else:
            builder.add_token(token)
    builder.add_synonyms(found)
    words = [token.word for token in found]
    runs = (
        "".join(words[start:end])
        for start in range(len(words))
        for end in range(start + 1, min(start + _LONGEST_NAME, len(words)) + 1)
    )
    keys = [name_key(text), *runs] if len(words) > 1 or builder.terms else [name_key(text)]
    return Query(text, builder.terms, set(builder.ideas), keys, builder.corrections)


def _is_acronym(token: Token, text: str) -> bool:
    """IT, US and WHO are no stop words, unless everything is in capitals."""
    return (
        len(token.word) > 1
        and token.word not in ("and", "or")
        and (token.word.upper() in text and not text.isupper())
    )


class _Builder:
    def __init__(self, db: Connection, *, is_short: bool) -> None:
        self._db = db
        self._is_short = is_short
        self._guesses = 0
        self.terms: list[Term] = []
        self.ideas: dict[str, int] = {}  # by stem
        self.corrections: dict[str, str] = {}

    def add_token(self, token: Token) -> None:
        is_stored = self._add_word(token.word, 1.0, guess=not token.parts)
        known = False
        for part in token.parts:
            if part not in STOP_WORDS or len(token.parts) == 1:
                weight = _PART_WEIGHT if is_stored else 1.0
                known |= self._add_word(part, weight, guess=not is_stored)
        if token.parts and not is_stored and not known:
            self._guess(self.ideas[stem(token.word)], token.word, 1.0)

    def add_run(self, run: str) -> None:
        for grams, weight, admits in pieces(run):
            key = " ".join(grams)
            if key not in self.ideas:
                idea = self.ideas[key] = len(self.ideas)
                self._add(idea, [(gram,) for gram in grams], weight, admits)

    def add_synonyms(self, found: Sequence[Token]) -> None:
        stems = [fold(word) if unspaced else stem(word) for word, _, unspaced in found]
        spoken = f" {' '.join(stems)} "
        for first in dict.fromkeys([*stems, *self.ideas]):
            if not first.isascii() and " " in first:
                continue
            for key, other in self._db.execute(
                "SELECT key, other FROM synonym WHERE key BETWEEN ?1 AND ?1 || '!'", (first,)
            ).fetchall():
                if key in self.ideas or f" {key} " in spoken:
                    self._add_synonym(key, other)
        for run in (word for word, _, unspaced in found if unspaced):
            for key, other in self._db.execute(
                "SELECT key, other FROM synonym WHERE key > '\u0e00' AND instr(?, key)",
                (to_hiragana(run),),
            ).fetchall():
                if key not in self.ideas and f" {key} " not in spoken:
                    self._add_synonym(key, other)

    def _add_synonym(self, key: str, other: str) -> None:
        groups: list[tuple[str, ...]] = []
        for word, _, unspaced in tokens(other):
            if unspaced:
                groups += [(gram,) for gram in all_grams(word)]
            else:
                groups.append(vocabulary.forms(self._db, stem(word)))
        ideas = [self.ideas[word] for word in key.split() if word in self.ideas]
        for idea in ideas or [self.ideas.setdefault(key, len(self.ideas))]:
            self._add(idea, groups, _SYNONYM_WEIGHT)

    def _add_word(self, word: str, weight: float, *, guess: bool) -> bool:
        """Returns whether some form of the word is stored."""
        word_stem = stem(word)
        forms = vocabulary.forms(self._db, word_stem)
        if word_stem in self.ideas:
            return bool(forms)
        idea = self.ideas[word_stem] = len(self.ideas)
        if forms:
            self._add(idea, [forms], weight)
            if len(word) >= (3 if self._is_short else 4) and word[-1].isalpha():
                start = word_stem if len(word_stem) > 4 and word.startswith(word_stem) else word
                longer = [w for w in vocabulary.completions(self._db, start) if w not in forms]
                longer.sort(key=len)
                self._add(idea, [tuple(longer[:_COMPLETIONS])], weight * _COMPLETION_WEIGHT)
        elif guess:
            self._guess(idea, word, weight)
        return bool(forms)

    def _guess(self, idea: int, word: str, weight: float) -> None:
        """Find what an unknown word may be: the start of a word, a slip, or the inside of one."""
        if len(word) < (2 if self._is_short else 3) or word in STOP_WORDS:
            return
        db, fragment_weight = self._db, weight * _FRAGMENT_WEIGHT
        loose = vocabulary.completions(db, word)
        if len(loose) == vocabulary.MOST_LOOSE_WORDS:
            self.terms.append(Term(idea, (tuple(loose),), f'"{word}"*', fragment_weight, True))
            return
        self._guesses += 1
        if not loose and self._guesses <= _MOST_GUESSES and not self._has_synonym(word):
            if meant := vocabulary.correction(db, word):
                self.corrections[word] = meant
                self._add(idea, [vocabulary.forms(db, stem(meant))], weight * _CORRECTION_WEIGHT)
            else:
                root = stem(word).removesuffix("i")
                loose = vocabulary.completions(db, root) if len(root) > 4 else []
                loose += vocabulary.shortened(db, word)
                if not loose and self._is_short and len(word) >= 3:
                    loose = vocabulary.containing(db, word)
        self._add(idea, [tuple(loose)], fragment_weight)

    def _has_synonym(self, word: str) -> bool:
        found = self._db.execute("SELECT 1 FROM synonym WHERE key = ?", (stem(word),)).fetchone()
        return found is not None

    def _add(
        self, idea: int, groups: Iterable[tuple[str, ...]], weight: float, admits: bool = True
    ) -> None:
        groups = tuple(groups)
        if groups and all(groups):
            match = " AND ".join(['("' + '" OR "'.join(words) + '")' for words in groups])
            self.terms.append(Term(idea, groups, match, weight, admits))
