"""The entities that a question names, and the words that it has left to ask something of them."""

from collections import Counter
from heapq import nlargest
from typing import NamedTuple

from mms.search.candidates import Candidates
from mms.search.postings import Reader
from mms.search.query import Query, asks_for_open_items
from mms.search.roles import Word, keys_of, types_named, words_of
from mms.search.text.english import STOP_WORDS, VAGUE_WORDS
from mms.search.text.related_words import related
from mms.search.text.stemming import stem
from mms.search.text.words import name_key

_NAMES_WEIGHED = 6
_MOST_SUBJECTS = 3
_RELATED = 0.6  # below every word of `roles`, which are surer
_POSSESSIVE_PRONOUNS = frozenset(("my", "our", "his", "her", "their", "its"))
_FRAMING = STOP_WORDS | VAGUE_WORDS | {"name", "called", "connected", "connection", "関係", "关系"}


class Subject(NamedTuple):
    id: int
    name: str  # or the alias that was used


def subjects_of(reader: Reader, query: Query, candidates: Candidates) -> list[Subject]:
    """Those named in full or picked out by a part of their name, in the order of the text."""
    masks, scores = candidates.names, candidates.name_scores
    likely = nlargest(_NAMES_WEIGHED, masks, key=lambda id: scores[masks[id]])
    called = {id: name for id, name, _ in candidates.named[::-1]}
    rows = reader.db.execute(
        "SELECT e.id, name FROM json_each(?) CROSS JOIN entity AS e ON e.id = value",
        (str(list(dict.fromkeys([*called, *likely]))),),
    )
    text = query.name_keys[0]
    whole, partial = [], []
    for id, name in rows:
        if name_key(name) in text:
            whole.append(Subject(id, name))
        elif id not in called:
            partial.append(Subject(id, name))
        elif called[id].lower() not in STOP_WORDS:  # as the alias "me" is
            whole.append(Subject(id, called[id]))
    found: list[Subject] = []
    for subject in sorted(whole, key=lambda each: -len(each.name)):
        key = name_key(subject.name)
        if key in text and key not in STOP_WORDS:
            found.append(subject)
            text = text.replace(key, " ", 1)
    for subject in partial:
        words = words_of(subject.name)
        used = [word for word in _parts(words) if word in text and word not in _FRAMING]
        mask = masks[subject.id]
        is_alone = sum(other & mask == mask for other in masks.values()) == 1
        is_role = any(types_named(reader.relation_types, keys_of(word)) for word in used)
        if is_alone and not is_role and 2 * len(used) >= len(_parts(words)) > 0:
            found.append(subject._replace(name=" ".join(used)))
            for word in used:
                text = text.replace(word, " ", 1)
    return sorted(found[:_MOST_SUBJECTS], key=lambda it: query.name_keys[0].find(name_key(it.name)))


def _parts(words: list[str]) -> list[str]:
    """A name without spaces is taken to be a family name and a given name of two characters."""
    if len(words) == 1 and len(words[0]) > 2 and words[0] >= "\u3400":
        return [words[0][:-2], words[0][-2:]]
    return words


def _generations(word: str) -> list[str]:
    """A grandson is a child's son, and a grandmother a parent's mother."""
    kin = word.removeprefix("grand")
    if kin != word and kin.startswith(("son", "daughter", "child", "kid")):
        return ["child", "its", kin]
    if kin != word and kin.startswith(("mother", "father", "parent")):
        return ["parent", "its", kin]
    return [word]


def is_about_asker(text: str) -> bool:
    """Whether a text in the first person asks nothing else, as "who am I?" doesn't."""
    return _FRAMING.issuperset(words_of(text)) and not asks_for_open_items(text)


def asks_for_advice(text: str) -> bool:
    """Advice depends on what the asker is like, even if no word of the request says so."""
    return any(word in text.lower() for word in ("suggest", "recommend", "おすすめ", "推荐"))


def words_left(text: str, subjects: list[Subject], answered: set[str]) -> list[Word]:
    """The telling words of the text, without those that name its subjects.

    A word whose stem some fact has `answered` asks for no relation that merely shares its topic:
    "landlord" is then not after "rents a desk at".
    """
    names: Counter[str] = Counter()
    for subject in subjects:
        for word in words_of(subject.name):
            if word >= "\u3041":
                text = text.replace(word, " ")
            else:
                names[word] += 1
    words = words_of(text.replace("’", "'").replace("'s ", " its "))
    if words[-1:] == ["do"] and not _POSSESSIVE_PRONOUNS.isdisjoint(words):
        words[-1] = "job"  # what does my sister do?
    words = [part for word in words for part in _generations(word)]
    left = []
    is_before_subject = True
    for place, word in enumerate(words):
        if names[word] > 0 or word in ("i", "we", "me", "us", "my", "our"):
            names[word] -= 1
            is_before_subject = False
        elif word not in _FRAMING:
            is_owned = not _POSSESSIVE_PRONOUNS.isdisjoint(words[place - 1 : place])
            english = related(word)
            topical = {} if stem(word) in answered else english.topical
            others = topical | dict.fromkeys(english.stand_ins, 1.0)
            closeness = {other: _RELATED * cosine for other, cosine in others.items()}
            left.append(Word(keys_of(word), is_before_subject or is_owned, closeness))
    return left
