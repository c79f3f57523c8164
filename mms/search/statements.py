"""A fact, taken apart far enough to compare it with another. See `changes` for the comparing.

Most pairs of facts have nothing to do with each other, so the parts are worked out on first use.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache, cached_property
from itertools import takewhile

from mms.search import statement_words as lexicon
from mms.search.text.english import STOP_WORDS
from mms.search.text.stemming import stem
from mms.search.text.words import HAN, INDIC

# A long note is compared by its opening, which bounds the work for a pair.
_CHARACTERS = 600
_REMARK_WORDS = 7
_MARKS = frozenset(":=,;(")
_IGNORED = STOP_WORDS | lexicon.NEGATIONS | lexicon.FILLERS | _MARKS
_UNSPOKEN = frozenset(("a", "an", "the", "now", "still", "currently", "user"))
_LINKS = lexicon.LABEL_MARKS | lexicon.COPULAS | lexicon.ALTERATIONS
_NOTHING: tuple[list[str], ...] = ([], ["by"])  # by way of an object
_ASCII_WORDS = bytes(byte if chr(byte).isalnum() else 32 for byte in range(128)).lower().ljust(256)
_KIND_CUES = frozenset(phrase[0] for phrase in lexicon.SINGLE_VALUED)
_CHANGE_CUES = lexicon.SWITCHES | lexicon.ALTERATIONS | lexicon.ENDINGS_AFTER
_CHANGE_CUES |= {max(phrase, key=len) for phrase in lexicon.ENDINGS}
# With one of these words, a fact can bear on another that shares few words or none as written.
_CUES = _CHANGE_CUES | _KIND_CUES | lexicon.DENIALS | lexicon.UNFINISHED


def is_topical(word: str) -> bool:
    """Whether a word says what a fact is about, as stop words and Japanese particles don't."""
    return word not in _IGNORED and not "\u3041" <= word[0] <= "\u3096"


def topic_of(words: Iterable[str]) -> frozenset[str]:
    """What the words are about, whichever way they go: the same for "likes" and "hated"."""
    return frozenset([lexicon.HEADWORDS.get(w) or stem(w) for w in words if is_topical(w)])


class Statement:
    def __init__(self, content: str, indexed: str | None = None) -> None:
        """`indexed` is the fact's words as the search index has them, which saves splitting it."""
        self.content = content
        if not content.isascii():
            rough = self.words
        elif indexed is not None:
            rough = indexed[:_CHARACTERS].partition(" :")[0].split()  # tags and dates come last
        else:
            rough = content[:_CHARACTERS].encode().translate(_ASCII_WORDS).decode().split()
        self._rough = rough
        topical = [word for word in rough if word not in _IGNORED]
        self._topical = set(topical)
        self._opening = topical[0] if topical else None
        self._has_cue = not _CUES.isdisjoint(rough)

    def may_bear_on(self, other: "Statement") -> bool:
        """A quick test against an earlier fact, which nearly all fail. The rest are taken apart."""
        if self._has_cue or other._has_cue:
            if self._tells_of_a_change_to(other):
                return True
            mine, theirs = self._roots, other._roots
        else:
            mine, theirs = self._topical, other._topical
        if mine.isdisjoint(theirs):
            return False
        twice_shared = 2 * len(mine & theirs)
        if twice_shared >= len(mine) or twice_shared >= len(theirs):
            return True
        return self._opening == other._opening and self._may_have_value and other._may_have_value

    def _tells_of_a_change_to(self, other: "Statement") -> bool:
        if not (self._has_cue and (targets := self._targets)):
            return False
        return not (targets.isdisjoint(other._roots) and targets.isdisjoint(other._kind))

    @cached_property
    def _roots(self) -> set[str]:
        """The first letters of its words, so that "smokes" meets "smoking"."""
        return {word[:3] for word in self._topical}

    @property
    def _kind(self) -> set[str]:
        may_have_one = not _KIND_CUES.isdisjoint(self._rough)
        return {self.single_valued[0]} if may_have_one and self.single_valued else set()

    @cached_property
    def _targets(self) -> set[str]:
        """The roots of what it says has changed, and its kind."""
        if _CHANGE_CUES.isdisjoint(self._rough):
            return self._kind
        return {word[:3] for word in self.ended | self.altered} | self._kind

    @cached_property
    def _may_have_value(self) -> bool:
        """Whether it may give a subject and its value."""
        if not self.content.isascii() or ":" in self.content or "=" in self.content:
            return True
        # "Ash is ..." at length is a remark, as opposed to "The status is ...".
        is_long = len(self._topical) > _REMARK_WORDS
        is_remark = is_long and lexicon.ATTRIBUTES.isdisjoint(self._rough[:4])
        return not (is_remark or _LINKS.isdisjoint(self._rough))

    @cached_property
    def written(self) -> list[str]:
        """Its words and the marks that divide it, as written. `2.3.1` or a path is one word."""
        text = self.content[:_CHARACTERS]
        for pattern, plain in _paraphrases():
            text = pattern.sub(plain, text)
        if text.isascii():
            found = _ascii_pieces().findall(text.replace("'", ""))
        else:
            text = unicodedata.normalize("NFKC", text).replace("、", ",")
            found = _any_pieces().findall(re.sub("['\u2019]", "", text))
        return [word for word in found if word.lower() not in _UNSPOKEN] or found

    @cached_property
    def words(self) -> list[str]:
        return [word.casefold() for word in self.written]

    @cached_property
    def grammar(self) -> list[str]:
        """Its words, with a blank for each in a name, as "Never" is in "Saw Never Let Me Go"."""
        before = [":", *self.written]
        return [
            "" if written.istitle() and previous != ":" else word
            for previous, written, word in zip(before, self.written, self.words, strict=False)
        ]

    @cached_property
    def bag(self) -> frozenset[str]:
        return frozenset(self.words)

    @cached_property
    def topic(self) -> frozenset[str]:
        return topic_of(self.bag)

    @cached_property
    def nuances(self) -> frozenset[str]:
        """What `topic` leaves out, though it matters: tense, a currency, a minus or a bound."""
        signs = re.findall(r"[$€£¥₹<>≤≥]|(?<!\w)-(?=\d)", self.content[:_CHARACTERS])
        return (self.bag & lexicon.NUANCES).union(signs)

    @cached_property
    def denials(self) -> frozenset[str]:
        return lexicon.DENIALS.intersection(self.grammar)

    @property
    def is_denial(self) -> bool:
        return len(self.denials) % 2 == 1

    @property
    def says_now(self) -> bool:
        text = f" {self.content[:_CHARACTERS].lower().rstrip('.')} "
        return " now " in text or " currently " in text or text.startswith((" new ", " the new "))

    @cached_property
    def link(self) -> int | None:
        """The place of the word between its subject and its value: the "is" of "Rent is 950"."""
        return (
            next((place for place, word in enumerate(self.grammar) if word in _LINKS), None) or None
        )

    @cached_property
    def is_event(self) -> bool:
        """Whether it tells of something that happened, which a later fact can't make untrue."""
        if self.words[0][:4].isdigit() and len(self.words[0]) >= 8:
            return True  # a line of a diary, which opens with its date
        if self.link or self.words[0] in lexicon.DECISIONS:
            return False
        # After a verb such as "Prefers", a word in -ed is an adjective.
        opening = self.words[: 1 if self.words[0].endswith("s") else 4]
        opening[1:] = (word for word in opening[1:] if word not in lexicon.STANDING)
        return any(map(is_past_tense, opening)) or self.words[-1].endswith(("た", "了"))

    @cached_property
    def single_valued(self) -> tuple[str, frozenset[str], frozenset[str]] | None:
        """For a fact such as "Sister moved to Leeds": its kind, whom it is about, and the value."""
        words = self.words
        for place, word in enumerate(words):
            if word not in _KIND_CUES:
                continue
            for phrase in (tuple(words[place : place + size]) for size in (3, 2, 1)):
                if kind := lexicon.SINGLE_VALUED.get(phrase):
                    before, after = words[:place], words[place + len(phrase) :]
                    if not word.isascii() and "在" in before:  # as in 姐姐在华为上班
                        start = before.index("在")
                        before, after = before[:start], before[start + 1 :]
                    elif before and "\u3041" <= before[-1][0] <= "\u3096":  # the verb comes last
                        start = self.link + 1 if self.link else 0
                        before, after = before[:start], before[start:]
                    if kind in lexicon.NEEDING_A_SUBJECT and not topic_of(before):
                        return None
                    return kind, topic_of(before), topic_of(_clause(after))
        return None

    @cached_property
    def state(self) -> tuple[str, frozenset[str]] | None:
        """For "Sister is engaged to Kim": the word that has alternatives, and what precedes it."""
        for place, word in enumerate(self.grammar):
            if word in lexicon.ALTERNATIVES:
                return word, topic_of(self.words[:place])
        return None

    @property
    def usual_verb(self) -> list[str]:
        """For "Moved to Leeds", the word by which to find the fact that it replaces: "lives"."""
        return [kind.split()[0] for kind in self._kind]

    @cached_property
    def ended(self) -> frozenset[str]:
        """What it says is over: npm, for "Switched from npm to pnpm"."""
        words = self.words
        is_switch = not self.bag.isdisjoint(lexicon.SWITCHES)
        for place, word in enumerate(self.grammar):
            if (is_switch and word == lexicon.FROM_AFTER) or word in lexicon.ENDINGS_AFTER:
                return topic_of(words[self.link + 1 if self.link else 0 : place])
            if (is_switch and word in lexicon.FROM) or (word,) in lexicon.ENDINGS:
                after = words[place + 1 :]
            elif tuple(words[place : place + 2]) in lexicon.ENDINGS:
                after = words[place + 2 :]
            else:
                continue
            # "Redis was removed" and "Jest replaced by Vitest" name it first.
            if place and (words[place - 1] in (*lexicon.COPULAS, "been") or after[:1] in _NOTHING):
                return topic_of(words[:place] + (_clause(after) if word == "no" else []))
            return topic_of(_clause(after))
        return frozenset()

    @cached_property
    def altered(self) -> frozenset[str]:
        """What it says was changed, and to what: "Dose raised to 100 mg", without the verb."""
        words = self.words
        for place, word in enumerate(self.grammar):
            if word in lexicon.ALTERATIONS or word in lexicon.SWITCHES:
                if not word.isascii():
                    return topic_of(words[:place] + words[place + 1 :])
                if words[place + 1 : place + 2] == ["to"]:
                    return topic_of(words[:place] + _clause(words[place + 1 :]))
                if place == 0 and "to" in words[:-1]:  # "Raised the rate to 55"
                    return topic_of(words[1 : words.index("to") + 2])
        return frozenset()


def is_past_tense(word: str) -> bool:
    return word in lexicon.IRREGULAR_PAST or (word.endswith("ed") and not word.endswith("eed"))


def _clause(words: list[str]) -> list[str]:
    """The words up to where the first thing that they name ends."""
    named = (n for n, word in enumerate(words) if is_topical(word) and word != "plan")
    start = next(named, len(words))
    rest = takewhile(lambda word: word not in lexicon.CLAUSE_ENDS, words[start + 1 :])
    return [*words[start : start + 1], *rest]


def _word_pattern(letter: str) -> str:
    return rf"{letter}+(?:(?:[-./@]|(?<=\d)[:,](?=\d)){letter}+)*[+#]*|[:=,;(]"


@cache
def _paraphrases() -> list[tuple[re.Pattern[str], str]]:
    return [(re.compile(pattern), plain) for pattern, plain in lexicon.PARAPHRASES]


@cache
def _ascii_pieces() -> re.Pattern[str]:
    return re.compile(_word_pattern(r"\w"), re.ASCII)


@cache
def _any_pieces() -> re.Pattern[str]:
    """Also each known Japanese or Chinese word, other Han character, and run of kana."""
    known = "|".join(sorted(lexicon.UNSPACED, key=lambda word: (-len(word), word)))
    hiragana, katakana = "\u3041-\u3096", "\u30a1-\u30fa\u30fc"
    letter = rf"(?:[^\W{HAN}{hiragana}{katakana}]|[{INDIC}])"
    return re.compile(
        rf"{known}|[{HAN}]|[{katakana}]+|(?:(?!{known})[{hiragana}])+|{_word_pattern(letter)}"
    )
