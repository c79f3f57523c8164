"""Text to words, for the index and for queries alike.

Whoever changes the words that a text yields must raise ANALYSER_VERSION.
"""

import re
import unicodedata
from functools import cache
from operator import add
from typing import NamedTuple

ANALYSER_VERSION = f"5, Unicode {unicodedata.unidata_version}"
LONGEST_WORD = 64
TAG_MARK = ":"

_KANA = "\u3041-\u3096\u309d\u309e\u30a1-\u30fa\u30fc-\u30fe"
HAN = "\u3005-\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
_HANGUL = "\uac00-\ud7a3"
_SOUTHEAST_ASIAN = "\u0e01-\u0e4e\u0e81-\u0ece\u1000-\u103f\u1780-\u17d3"
INDIC = "\u0900-\u0963\u0966-\u0dff\u0f71-\u0fbc"  # \w leaves out their vowel signs
_PICTURES = "\u2600-\u27bf\u2b50\U0001f300-\U0001f3fa\U0001f400-\U0001faff"
# Accents, Hebrew and Arabic vowel points, and invisible characters. Japanese voicing marks and
# Indic vowel signs are not here, since they make a different word.
_IGNORED = (
    "\u00ad\u0300-\u036f\u0591-\u05bd\u05bf-\u05c2\u05c7\u0640\u064b-\u065f\u0670"
    "\u200c-\u200f\u2060\ufe00-\ufe0f\ufeff\U000e0100-\U000e01ef"
)


class Token(NamedTuple):
    """A word, with the parts of it that are words too: `node.js` is nodejs, node and js."""

    word: str
    parts: tuple[str, ...] = ()
    unspaced: bool = False  # a run of a script without spaces, as written; see `grams`


def index_words(text: str) -> list[str]:
    """Every word under which the text can be found, in order."""
    words = []
    for word, parts, unspaced in tokens(text):
        if unspaced:
            words += grams(word)
        else:
            words.append(word)
            words += parts
    return words


def tokens(text: str) -> list[Token]:
    found = []
    for chunk in text.split():
        if word := plain_word(chunk):
            found.append(Token(word))
        elif chunk.isascii():
            found += map(_compound, _ascii_compounds().findall(chunk))
        else:
            for position, piece in enumerate(_unspaced_runs().split(simplify(chunk))):
                if position % 2:
                    found.append(Token(piece, unspaced=True))
                elif piece:
                    found += map(_compound, _any_compounds().findall(piece))
    return found


def plain_word(chunk: str) -> str | None:
    """The word in a stretch between spaces, if it is a plain one, as most are.

    The general rules would give the same word, in 2.6 µs against 0.3.
    """
    word = chunk.strip('.,;:!?"()')
    if word.isascii() and (
        (word.isalpha() and (word.islower() or word.istitle())) or word.isdigit()
    ):
        return word[:LONGEST_WORD].lower()
    return None


def grams(run: str) -> list[str]:
    """The characters and the pairs of characters that stand in for the words of a run."""
    run = to_hiragana(run)
    if len(run) == 1:
        return [run]
    return [*filter(is_syllable, run), *map(add, run, run[1:])]


def is_syllable(character: str) -> bool:
    """Whether one character of an unspaced run can be a word: Han and Hangul, but not kana."""
    return character >= "\u3400"


def is_listed(word: str) -> bool:
    """Whether an indexed word belongs in the list of words, as grams and tags' marks do not."""
    if word.isascii():
        return not word.startswith(TAG_MARK)
    return len(word) > 2 or not _unspaced_runs().match(word)


def to_hiragana(text: str) -> str:
    return text.translate(_hiragana())


def fold(text: str) -> str:
    """The text without differences of case, accents, width or kana."""
    return text.lower() if text.isascii() else to_hiragana(simplify(text).casefold())


def stands_alone(phrase: str, text: str) -> bool:
    """Whether the text holds the phrase other than inside a longer word."""
    place = -1
    while phrase and (place := text.find(phrase, place + 1)) >= 0:
        end = place + len(phrase)
        is_inside = text[place - 1 : place].isalnum() or text[end : end + 1].isalnum()
        if not (is_inside and phrase.isascii()):
            return True
    return False


def tag_word(tag: str) -> str:
    """The word that marks the rows with this tag. No text yields it."""
    return TAG_MARK + unicodedata.normalize("NFKC", tag).strip().casefold().encode().hex()


def name_key(name: str) -> str:
    """The name without case, spacing or punctuation, except where that makes another name.

    C, C++ and C# differ, as do 1.10 and 11.0. The key is never empty.
    """
    if name.isascii():
        folded = name.lower()
        if folded.isalnum():
            return folded
        if "+" not in folded and "#" not in folded:
            return _join(_ascii_pieces().findall(folded)) or folded or " "
    else:
        folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold())
    kept = [" "]
    for character in folded:
        category = unicodedata.category(character)
        is_suffix = character in "+#" and (kept[-1].isalpha() or kept[-1] in "+#")
        kept.append(character if category[0] in "LMN" or category == "So" or is_suffix else " ")
    return _join("".join(kept).split()) or folded


def _join(pieces: list[str]) -> str:
    joined = ""
    for piece in pieces:
        joined += "." + piece if joined[-1:].isdigit() and piece[0].isdigit() else piece
    return joined


def _compound(written: str) -> Token:
    if written[0] == "[":
        inner = _compound(written[1:-1])
        return Token(f"[{inner.word}]", (inner.word, *inner.parts))
    bare = written.rstrip("+#")
    if bare != written:
        inner = _compound(bare)
        if len(bare) == 1 and bare.isalpha():
            return Token(inner.word + written[1:3])  # C++ is no kind of C
        if written.endswith("++"):
            return Token(inner.word + "++", (inner.word, *inner.parts))
        return inner
    if "'" in written:
        start, _, ending = written.rpartition("'")
        if ending.lower() == "t":
            written = start + ending
        elif ending.lower() in ("s", "d", "m", "ll", "re", "ve"):
            written = start
    for joiner in "_.'":
        written = written.replace(joiner, "-")
    pieces = written.replace(",", "").replace("-", " ").split()
    word = _join(pieces).casefold()[:LONGEST_WORD]
    parts = pieces if len(pieces) > 1 else []
    for piece in tuple(pieces):
        if not (piece.isdigit() or (piece.isalpha() and (piece.islower() or piece.istitle()))):
            parts += _humps(piece)
    return Token(word, tuple([part.casefold()[:LONGEST_WORD] for part in parts]))


def _humps(piece: str) -> list[str]:
    """The parts of `HTTPServer2`. A hash, which changes from letters to digits often, has none."""
    parts = _hump_boundaries().split(piece)
    if len(parts) == 1 or sum(map(str.isdigit, parts)) > 1:
        return []
    return [part for part in parts if len(part) > 1 or (part.isdigit() and len(parts) == 2)]


def simplify(text: str) -> str:
    # NFKC would glue the letters of these signs onto the word before them.
    text = text.replace("™", " ").replace("℠", " ")
    decomposed = unicodedata.normalize("NFKD", text)
    return unicodedata.normalize("NFC", _variants().sub(_plain_variant, decomposed))


def _plain_variant(match: re.Match[str]) -> str:
    return _PLAIN_LETTERS.get(match[0], "")


_PLAIN_LETTERS = {
    **dict(zip("øØłŁđĐðÐħı’ʼ‐ىة", "oOlLdDdDhi''-يه", strict=True)),
    "æ": "ae",
    "Æ": "Ae",
    "œ": "oe",
    "Œ": "Oe",
    "þ": "th",
    "Þ": "Th",
}

# Compiling these takes 3 ms, which a start that meets only plain text should not pay.


@cache
def _variants() -> re.Pattern[str]:
    # Russian й is a letter of its own, which the stemmer needs, though NFKD makes it и and a breve.
    return re.compile(f"[{_IGNORED}{''.join(_PLAIN_LETTERS)}](?<![иИ]\u0306)")


@cache
def _hiragana() -> dict[int, int]:
    return {code: code - 0x60 for code in (*range(0x30A1, 0x30F7), 0x30FD, 0x30FE)}


@cache
def _unspaced_runs() -> re.Pattern[str]:
    return re.compile(f"([{_KANA}{HAN}{_HANGUL}{_SOUTHEAST_ASIAN}]+)")


def _compounds(letter: str) -> str:
    joined = rf"{letter}++(?:(?:[-.']|_++|(?<=\d),(?=\d\d\d(?!\d))){letter}++)*+"
    return rf"\[{joined}\]|{joined}(?:\+\+|[+#](?![^\W\d]))?"


@cache
def _ascii_compounds() -> re.Pattern[str]:
    return re.compile(_compounds("[a-zA-Z0-9]"))


@cache
def _any_compounds() -> re.Pattern[str]:
    return re.compile(_compounds(rf"(?:[^\W_]|[{INDIC}])") + f"|[{_PICTURES}]")


@cache
def _ascii_pieces() -> re.Pattern[str]:
    return re.compile("[a-z0-9]+")


@cache
def _hump_boundaries() -> re.Pattern[str]:
    return re.compile(
        r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z](?!s$)[a-z])|(?<=\D)(?=\d)|(?<=\d)(?=\D)"
    )
