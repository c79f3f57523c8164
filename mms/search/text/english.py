"""What search knows of English: which words say little, and which are forms of one another.

Stems are stored, so whoever changes them must raise ANALYSER_VERSION.
"""

import re
from functools import cache

_STOP_WORDS = """
    a about also am an and any anything are as at be been being both but by can could did didnt
    do does doesnt doing dont for from had has have having he her hers herself him himself his how
    i if in into is isnt it its itself just me might mine much must my myself of on onto or our
    ours please shall she should so some something such than that the their theirs them themselves
    then there these they this those to too us very was wasnt we were what whats when where whether
    which while who whom whose why will with would you your yours yourself
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())

# Words that frame a question more often than they are its subject.
_VAGUE_WORDS = """
    after again all around back before between currently describe described details done during each
    else ever find get gets give go going goes got happen happened info information kind kinds know
    known last likely long look made make makes many mention mentioned more most new no not now off
    often one other out over plan plans recall recent recently regarding related remember remind
    said say show sort still stuff take tell thing things through time type types up way ways went
"""
VAGUE_WORDS = frozenset(_VAGUE_WORDS.split())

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

# Each table is applied once, in order, longest ending first.
_DERIVED = {
    "ization": "ize", "isation": "ize", "ational": "ate", "fulness": "ful", "ousness": "ous",
    "iveness": "ive", "tional": "tion", "biliti": "ble", "lessli": "less", "entli": "ent",
    "ation": "ate", "alism": "al", "aliti": "al", "ousli": "ous", "iviti": "ive", "fulli": "ful",
    "ogist": "og", "enci": "ence", "anci": "ance", "abli": "able", "izer": "ize", "ator": "ate",
    "alli": "al", "bli": "ble", "ogi": "og", "phi": "ph", "ise": "ize",
}  # fmt: skip
_ADJECTIVAL = {"alize": "al", "icate": "ic", "iciti": "ic", "ical": "ic", "ness": "", "ful": ""}
_REPLACED = [(table, tuple(table)) for table in (_DERIVED, _ADJECTIVAL)]
_RESIDUAL = (
    "ative", "ement", "ance", "ence", "able", "ible", "ment", "sion", "tion", "ant", "ent", "ism",
    "ist", "ate", "iti", "ous", "ive", "ize", "al", "er", "ic",
)  # fmt: skip
_VOWELS = "aeiouy"
_ENDINGS = (*"seyil", "ed", "ing", "ator", *_RESIDUAL)
# An ending goes only if it lies after the first syllable or, for some, the second.
_SYLLABLES = re.compile(
    "(gener|commun|univers|organ|intern|.*?[aeiouy][^aeiou]|.*)(?:.*?[aeiouy][^aeiou]|.*)"
)


def stem(word: str) -> str:
    """What the forms of a word have in common, after Porter's second English algorithm."""
    if len(word) < 3 or not (word.isalpha() and word.isascii()) or word == "news":
        return word
    word = _base_forms().get(word, word)
    if not word.endswith(_ENDINGS):
        return word
    syllables = _SYLLABLES.match(word)
    assert syllables
    first, second = syllables.end(1), syllables.end()
    word = _without_tense(_singular(word), first)
    if len(word) > 2 and word[-1] == "y" and word[-2] not in _VOWELS:
        word = word[:-1] + "i"
    if len(word) > 4:
        word = _without_derivation(word, first, second)
    last = len(word) - 1
    if word[-1] == "e" and (last >= second or (last >= first and not _ends_short(word[:-1]))):
        return word[:-1]
    return word[:-1] if word.endswith("ll") and last >= second else word


def _ends_short(word: str) -> bool:
    if len(word) < 2 or word[-1] in _VOWELS or word[-2] not in _VOWELS:
        return False
    return len(word) == 2 or (word[-1] not in "wx" and word[-3] not in _VOWELS)


def _singular(word: str) -> str:
    if word[-1] != "s" or word.endswith(("ss", "us")) or (len(word) == 3 and word[1] in _VOWELS):
        return word
    if word.endswith("sses") or (word.endswith("ies") and len(word) > 4):
        return word[:-2]
    return word[:-1] if len(word) > 3 else word


def _without_tense(word: str, first: int) -> str:
    if word.endswith("eed"):
        return word[:-1] if len(word) - 3 >= first else word
    if not word.endswith(("ed", "ing")) or word in ("evening", "morning", "wedding"):
        return word
    base = word[: -2 if word[-1] == "d" else -3]
    if len(base) < 2 or set(base).isdisjoint(_VOWELS):
        return word
    if base.endswith(("at", "bl", "iz", "is")) and len(base) > 3:
        return base + "e"
    if len(base) > 3 and base[-1] == base[-2] and base[-1] in "bdgmnprt":
        return base[:-1]
    return base + "e" if len(base) <= first and _ends_short(base) else base


def _without_derivation(word: str, first: int, second: int) -> str:
    if word.endswith("li") and word[-3] in "cdeghkmnrt" and len(word) - 2 >= max(first, 4):
        word = word[:-2]
    for table, endings in _REPLACED:
        if word.endswith(endings):
            ending = next(filter(word.endswith, table))
            if len(word) - len(ending) >= first:
                word = word.removesuffix(ending) + table[ending]
    if word.endswith(_RESIDUAL):
        for ending in filter(word.endswith, _RESIDUAL):
            kept = len(word) - (3 if ending.endswith("ion") else len(ending))
            if kept >= second:
                return word[:kept]
    return word


@cache
def _base_forms() -> dict[str, str]:
    families = map(str.split, _IRREGULAR.split(","))
    return {form: base for base, *forms in families for form in forms}
