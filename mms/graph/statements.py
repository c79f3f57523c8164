"""Comparing two observations: does one deny the other, or repeat it?"""

import re
from collections.abc import Callable
from functools import cache
from typing import Literal, NamedTuple

from mms.search.text.english import STOP_WORDS
from mms.search.text.words import HAN, INDIC, simplify

_NEGATIONS = """
    not no never false cannot cant dont doesnt didnt isnt arent wasnt werent wont wouldnt shouldnt
    couldnt mustnt hasnt havent hadnt without non stopped off
    nicht kein keine keinen niemals nunca jamais nao не нет никогда ليس لا नहीं
"""
# Words that change neither what a statement is about nor which way it goes.
_FILLERS = """
    always yes true longer anymore now still really currently ever usually actually all more
"""
# The words that affirm a thing, then those that deny it.
_OPPOSITES = """
    like likes liked love loves loved enjoy enjoys enjoyed prefer prefers preferred
        / dislike dislikes disliked hate hates hated avoid avoids avoided,
    enabled enable enables / disabled disable disables,
    active / inactive,
    supported support supports / unsupported,
    used use uses using / unused,
    allowed allow allows permitted / disallowed disallow disallows forbidden forbids prohibited,
    available / unavailable,
    valid / invalid,
    required mandatory / optional,
    public / private,
    online / offline,
    accepted accepts approved / rejected rejects,
    included include includes / excluded exclude excludes,
    passed pass passes passing succeeded succeeds / failed fail fails failing,
    able / unable,
    compatible / incompatible,
    complete / incomplete,
    correct / incorrect,
    stable / unstable,
    installed / uninstalled,
    resolved / unresolved,
    married / unmarried,
    agrees agree agreed / disagrees disagree disagreed,
    trusts trusted / distrusts untrusted,
    좋아한다 좋아함 좋아해요 / 싫어한다 싫어함 싫어해요
"""
# The same for Japanese and Chinese, whose words must first be cut out of the text.
_UNSPACED_NEGATIONS = "ない なかった ません 不 没有 沒有 没 沒 未 非対応"
_UNSPACED_OPPOSITES = """
    好き 大好き 好む 喜欢 喜歡 得意 / 嫌い 大嫌い 嫌う 苦手 讨厌 討厭,
    有効 启用 啟用 / 無効 禁用,
    許可 允许 允許 / 禁止,
    成功 / 失敗 失败
"""

_ASCII_WORDS = bytes(
    byte if byte > 127 or chr(byte).isalnum() or chr(byte) in "+#" else 32 for byte in range(256)
).lower()


class Verdict(NamedTuple):
    type: Literal["potential_contradiction", "potential_duplicate"]
    reason: str


class _Lexicon(NamedTuple):
    denials: frozenset[str]
    subjects: dict[str, str]  # each of two opposites to the one word that stands for both
    ignored: frozenset[str]


class Statement:
    """An observation, as the words that it is compared by."""

    __slots__ = ("_stem", "_topic", "bag", "content", "denials", "is_denial", "words")

    def __init__(self, content: str, stem: Callable[[str], str]) -> None:
        self.content = content
        spaced = content if content.isascii() else _spaced(content)
        self.words = spaced.encode().translate(_ASCII_WORDS, b"'").decode().split()
        self.bag = set(self.words)
        self.denials = self.bag & _lexicon().denials
        self.is_denial = len(self.denials) % 2 == 1
        self._stem = stem
        self._topic: set[str] | None = None

    @property
    def lead(self) -> int:
        """How many words are over 60% of the statement."""
        return len(self.words) * 3 // 5 + 1

    @property
    def topic(self) -> set[str]:
        """What the statement is about, whichever way it goes."""
        if self._topic is None:
            subjects = _lexicon().subjects
            self._topic = {
                subjects.get(word) or self._stem(word) for word in self.bag if _is_topical(word)
            }
        return self._topic

    def denial(self, other: "Statement") -> tuple[str, str | None]:
        """A word that denies and that the other lacks, and the first thing named after it."""
        denials, subjects = self.denials - other.denials, _lexicon().subjects
        start = next(place for place, word in enumerate(self.words) if word in denials)
        named = (w for w in self.words[start:] if _is_topical(w) and w not in subjects)
        return self.words[start], next(map(self._stem, named), None)


def compare(first: Statement, second: Statement) -> Verdict | None:
    if first.is_denial != second.is_denial:
        affirming, denying = sorted((first, second), key=lambda each: len(each.denials))
        if word := _denied_by(affirming, denying):
            reason = f'They are about the same thing, but only one says "{word}".'
            return Verdict("potential_contradiction", reason)
    shared = len(first.bag & second.bag)
    if not shared:
        return None
    if first.words[0] == second.words[0]:
        lead = min(first.lead, second.lead)
        opening = first.words[:lead]
        # A date or "has a" opens facts about anything.
        if opening == second.words[:lead] and any(
            _is_topical(word) and not word.isdigit() for word in opening
        ):
            return Verdict("potential_duplicate", "They start with the same words.")
    if shared * 5 >= len(first.bag) * 4 and shared * 5 >= len(second.bag) * 4:
        return Verdict("potential_duplicate", "They have nearly all their words in common.")
    return None


def is_neutral(word: str) -> bool:
    """Whether two statements that contradict each other can be expected to share the word."""
    return _is_topical(word) and word not in _lexicon().subjects


def _denied_by(affirming: Statement, denying: Statement) -> str | None:
    # Stemming is the slow part, and long statements about one thing share a word as written.
    if len(affirming.words) > 4 and not any(map(_is_topical, affirming.bag & denying.bag)):
        return None
    shared = len(affirming.topic & denying.topic)
    smaller, larger = sorted((len(affirming.topic), len(denying.topic)))
    # One may add detail, but if each names something of its own they are about different things.
    if shared == 0 or shared < smaller or larger > (2 * shared if shared > 1 else 1):
        return None
    word, denied = denying.denial(affirming)
    return word if denied is None or denied in affirming.topic else None


def _is_topical(word: str) -> bool:
    is_particle = "\u3041" <= word[0] <= "\u3096"
    return word not in _lexicon().ignored and not is_particle


def _spaced(text: str) -> str:
    """The text with spaces around what may be words: each Han character, each run of kana."""
    return " ".join(_pieces().findall(simplify(text).casefold()))


@cache
def _pieces() -> re.Pattern[str]:
    known = re.split(r"[\s,/]+", f"{_UNSPACED_NEGATIONS} {_UNSPACED_OPPOSITES}".strip())
    word = "|".join(sorted(known, key=len, reverse=True))
    hiragana, katakana = "\u3041-\u3096", "\u30a1-\u30fa\u30fc"
    return re.compile(
        rf"{word}|[{HAN}]|[{katakana}]+|(?:(?!{word})[{hiragana}])+"
        rf"|(?:[^\W{HAN}{hiragana}{katakana}]|[{INDIC}'+#])+"
    )


@cache
def _lexicon() -> _Lexicon:
    negations = f"{_NEGATIONS} {_UNSPACED_NEGATIONS}".split()
    denials, subjects = set(negations), {}
    for pair in f"{_OPPOSITES},{_UNSPACED_OPPOSITES}".split(","):
        affirming, denying = map(str.split, pair.split("/"))
        denials.update(denying)
        subjects.update(dict.fromkeys(affirming + denying, affirming[0]))
    ignored = STOP_WORDS.union(negations, _FILLERS.split(), "的了是很也")
    return _Lexicon(frozenset(denials), subjects, ignored)
