"""How well the words of a question name a type of relation, and which end they ask for.

A relation has a role at each end, and its type names one of them: in "Bo manages Ash" and "Bo
father of Ash" the source's, in "Ash managed by Bo" and "Ash father Bo" the target's. A word of a
question names a role too. In "Ash's manager" and "who manages Ash?" it is that of the entity
sought, and in "whom does Ash manage?" it is Ash's own. The two together give the direction.
"""

import json
import re
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import NamedTuple

from mms.search.text.english import STOP_WORDS
from mms.search.text.stemming import stem
from mms.search.text.words import HAN, fold, tokens

# The words for one relation: those for the role at one end, then those for the other.
_ROLES = """
    parent father mother dad mom mum 父 母 親 父親 母親 爸爸 妈妈 父亲 母亲
        / child kid son daughter 息子 娘 子供 儿子 女儿 孩子,
    spouse wife husband married partner 夫 妻 旦那 配偶者 結婚 丈夫 妻子 老公 老婆,
    sibling sister brother 兄 姉 弟 妹 兄弟 姉妹 哥哥 姐姐 弟弟 妹妹,
    manager boss supervisor lead 上司 经理 老板 / report subordinate 部下 下属,
    work employee member colleague coworker teammate 働 勤務 所属 同僚 工作 同事
        / employer company job 勤務先 会社 職場 公司,
    live resides based located 住 在住 / home location address residence 住所,
    owner owns maintainer responsible 担当 负责 / belongs,
    attends studies student / school university
"""
_SAME_RELATION = 0.8  # for another word of its line, where the word itself is 1
_WRONG_WAY = 0.7  # direction is a guess, so the other way only comes later

_FUNCTION_CHARACTERS = "的在是和跟与與了吗嗎呢哪里裡谁誰何什么麼我私僕俺"


class Word(NamedTuple):
    """A word of a question that may ask for a step along a relation."""

    keys: frozenset[str]  # its stem or, without spaces, itself and its pairs of characters
    names_other: bool  # whether it names the role of the entity sought
    related: Mapping[str, float]  # stems, each with its closeness


class RelationType(NamedTuple):
    words: tuple[frozenset[str], ...]  # the keys of each telling word
    names_source: bool | None  # None if there is no telling
    ending: str = ""  # the "at" of "works at"


def keys_of(word: str) -> frozenset[str]:
    if word.isascii() or not syllable_runs().fullmatch(word):
        return frozenset([stem(word)])
    word = fold(word)
    return frozenset([word, *(word[place : place + 2] for place in range(len(word) - 1))])


def words_of(text: str) -> list[str]:
    """In scripts without spaces, the runs between particles stand in for words."""
    found: list[str] = []
    for word, parts, unspaced in tokens(text):
        if unspaced:
            found += syllable_runs().findall(word)
        else:
            found += [part for part in parts if part.isalpha()] or [word]
    return found


@lru_cache(maxsize=1024)
def relation_type(text: str) -> RelationType:
    words = words_of(text)
    telling = tuple(keys_of(word) for word in words if word not in STOP_WORDS)
    if not (words and text.isascii()):
        return RelationType(telling, None)
    first, last = words[0], words[-1]
    is_verb = first.endswith(("s", "ed")) and first not in ("parents", "kids", "sons")
    names_target = first == "has" or last == "by" or not (is_verb or last in STOP_WORDS)
    return RelationType(telling, not names_target, last if last in STOP_WORDS else "")


def fit(word: Word, type: RelationType, is_outgoing: bool | None = None) -> float:
    """From 0 to 1. Without a direction, for whichever fits better."""
    best = 0.0
    for keys in type.words:
        closeness, is_opposite = _closeness(word, keys)
        if None not in (is_outgoing, type.names_source, is_opposite):
            type_names_other = type.names_source != is_outgoing
            if (type_names_other == word.names_other) == is_opposite:
                closeness *= _WRONG_WAY
        best = max(best, closeness)
    return best


def types_named(all_types: str, keys: frozenset[str]) -> list[str]:
    """Those in a JSON list that hold one of these keys, or another word for the same relation."""
    by_key = _types_by_key(all_types)
    return [type for key in keys for type in by_key.get(key, ())]


def _closeness(word: Word, keys: frozenset[str]) -> tuple[float, bool | None]:
    """Also whether the two name opposite roles, or None if the relation is the same both ways."""
    roles = _roles()
    ours = next((roles[key] for key in sorted(word.keys) if key in roles), None)
    if not keys.isdisjoint(word.keys):
        return 1.0, None if ours and ours[1] is None else False
    for theirs in map(roles.get, sorted(keys)):
        if ours and theirs and ours[0] == theirs[0]:
            return _SAME_RELATION, None if ours[1] is None else ours[1] != theirs[1]
    return max([word.related.get(key, 0.0) for key in keys]), None


@lru_cache(maxsize=4)
def _types_by_key(all_types: str) -> dict[str, list[str]]:
    roles = _roles()
    by_key: dict[str, list[str]] = {}
    for type in json.loads(all_types):
        keys = frozenset().union(*relation_type(type).words)
        lines = {roles[key][0] for key in keys if key in roles}
        for key in keys.union(key for key, (line, _) in roles.items() if line in lines):
            by_key.setdefault(key, []).append(type)
    return by_key


@cache
def _roles() -> dict[str, tuple[int, int | None]]:
    """For each stem, its line and its side of that, if the line has two."""
    return {
        stem(fold(word)): (number, side if "/" in line else None)
        for number, line in enumerate(_ROLES.split(","))
        for side, words in enumerate(line.split("/"))
        for word in words.split()
    }


@cache
def syllable_runs() -> re.Pattern[str]:
    return re.compile(f"(?:(?![{_FUNCTION_CHARACTERS}])[{HAN}])+|[\u30a1-\u30fc]+|[\uac00-\ud7a3]+")
