"""Stemming: which words are forms of one another. The algorithms are Snowball's.

A single word doesn't tell its language, but its script nearly does. So the index stems a word in
Latin letters as English, one in Cyrillic as Russian, and so on. Other languages in Latin letters
are left to the query, which has enough words to tell (`stop_words.language_of`).

Stems are stored, so whoever changes them must raise ANALYSER_VERSION.
"""

import re
import unicodedata
from functools import cache, lru_cache
from typing import Any

# By the first word of a letter's name in Unicode.
_LANGUAGE_OF_SCRIPT = {
    "ARABIC": "arabic",
    "ARMENIAN": "armenian",
    "CYRILLIC": "russian",
    "DEVANAGARI": "hindi",
    "GREEK": "greek",
    "TAMIL": "tamil",
}

# Snowball only removes endings. In each family here, the first word stands for the others.
_IRREGULAR = """
    become became, begin began begun, break broke broken, bring brought, build built, buy bought,
    catch caught, child children, choose chose chosen, come came, deal dealt, die died dying dies,
    draw drew drawn, drink drank drunk, drive drove driven, eat ate eaten, fall fell fallen,
    feed fed, feel felt, fight fought, find found, fly flew flown, foot feet,
    forget forgot forgotten, freeze froze frozen, get got gotten, give gave given,
    go went gone goes, grow grew grown, hang hung, hear heard, hide hid hidden, hold held,
    index indices, keep kept, knife knives, know knew known, lead led, learn learnt, leave left,
    lend lent, lie lied lying lies, lose lost, make made, man men, mean meant, meet met,
    mouse mice, pay paid, person people, ride rode ridden, run ran, say said, see saw seen,
    seek sought, sell sold, send sent, shoot shot, show shown, sing sang sung, sit sat,
    sleep slept, speak spoke spoken, spend spent, stand stood, steal stole stolen, swim swam,
    take took taken, teach taught, tell told, think thought, throw threw thrown, tooth teeth,
    understand understood, wake woke, wear wore worn, wife wives, win won, woman women,
    write wrote written, analyze analysis analyses, decide decision decisions, marry marriage,
    favorite favourite favourites, color colour colours, behavior behaviour, center centre,
    license licence, live lives
"""
# Snowball would give these the stem of an unrelated word: Wed, animal, relational, I/O, awful.
_UNSTEMMED = """
    wedding weddings, animation animations animate animated, relative relatives, ios, aws
"""


@lru_cache(maxsize=4096)  # a search asks for each of its words several times
def stem(word: str) -> str:
    """What the forms of a folded word have in common."""
    if len(word) < 3:
        return word
    if not word.isascii():
        language = _LANGUAGE_OF_SCRIPT.get(unicodedata.name(word[0], "").partition(" ")[0])
        return stem_in(language, word) if language else word
    if not word.isalpha():
        return word
    if kept := _heads(_UNSTEMMED).get(word):
        return kept
    word = _heads(_IRREGULAR).get(word, word)
    return stem_in("english", _british_ise().sub("iz", word) if "is" in word else word)


def stem_in(language: str, word: str) -> str:
    # Threads must not share a stemmer, and making one without a cache takes 0.4 µs.
    return _stemmer_class()(language, 0).stemWord(word) or word


@cache
def _stemmer_class() -> Any:
    """A start should not pay for this import, nor each word for an import statement."""
    from Stemmer import Stemmer

    return Stemmer


@cache
def _heads(families: str) -> dict[str, str]:
    return {word: family.split()[0] for family in families.split(",") for word in family.split()}


@cache
def _british_ise() -> re.Pattern[str]:
    """Snowball knows organize but not organise. Precise and revise are spelled so everywhere."""
    return re.compile("(?<=...[glmnrst])is(?=(?:e[sd]?|ers?|ing|ations?)$)")
