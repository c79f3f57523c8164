"""What a query's word may be put as in a fact: `car` as "sedan", or as "drives a Volvo".

Nearly all of it is in a table that scripts/build_related_words.py makes from a model and WordNet,
and `associations` adds what that lacks. The table is sorted, and searched where it lies: reading
it whole would take longer than a hook has.
"""

import mmap
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from mms.search.text.associations import associated
from mms.search.text.stemming import stem

TABLE = Path(__file__).with_name("data") / "related_words.txt"

# Each ending, and what it may have replaced.
_INFLECTIONS = (
    ("s", ""), ("es", ""), ("ies", "y"), ("ed", "e"), ("ed", ""), ("ied", "y"),
    ("ing", "e"), ("ing", ""),
)  # fmt: skip


class Related(NamedTuple):
    stand_ins: tuple[str, ...]  # stems of words for the same thing, or for a kind of it
    topical: dict[str, float]  # stems of words on the same topic, closest first, with their cosine
    commonness: int  # of the word itself in English at large, from 0 to 9
    is_known: bool  # as an English word, so that it is no typo


@lru_cache(maxsize=1024)
def related(word: str) -> Related:
    """For a folded word as it was typed. Its stem won't do: `authentic` is no `authentication`."""
    bases = base_forms(word)
    by_hand = [stem(other) for base in bases for other in associated(base)]
    line = next(filter(None, map(_line, bases)), None) if word.isalpha() else None
    commonness, stand_ins, runs = line or ("0", "", "")
    own = stem(word)
    found = tuple(it for it in dict.fromkeys(by_hand + stand_ins.split()) if it != own)
    topical, cosine = {}, 0.0
    for item in runs.split():
        if item.isdigit():
            cosine = int(item) / 10 + 0.05
        elif item not in found:
            topical[item] = cosine
    return Related(found, topical, int(commonness), bool(line or by_hand))


def base_forms(word: str) -> list[str]:
    """The word, then what it may be an inflection of. Not all of them are words."""
    bases = [
        word[: -len(ending)] + start for ending, start in _INFLECTIONS if word.endswith(ending)
    ]
    own = stem(word)  # the base of ran and running
    return list(dict.fromkeys([word, *[base for base in bases if stem(base) == own], own]))


def _line(word: str) -> list[str] | None:
    """The fields after the word, by binary search. The heading's lines sort before all words."""
    table, key = _table(), b"\n" + word.encode() + b"\t"
    low, high = 0, len(table)
    while high - low > 4096:
        middle = table.find(b"\n", (low + high) // 2)
        if table[middle : middle + len(key)] <= key:
            low = middle
        else:
            high = middle
    if (start := table.find(key, low, high)) < 0:
        return None
    return table[start + len(key) : table.find(b"\n", start + 1)].decode().rstrip("\r").split("\t")


@cache
def _table() -> mmap.mmap:
    with TABLE.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
