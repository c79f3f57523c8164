"""Guessing at the words in a query's run of Chinese, Japanese, Korean or Thai.

The index holds single characters and pairs. With no dictionary, the changes of script and a few
particles are all that show where a word may start.
"""

import re
from collections.abc import Iterator
from functools import cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

from mms.search.text.words import HAN, is_syllable, to_hiragana

VARIANTS = Path(__file__).with_name("data") / "han_variants.txt"

# Particles, pronouns and question words that are written with one character.
_FUNCTION_CHARACTERS = (
    "的了是在吗嗎呢吧么麼什哪谁誰何我你他她它私僕们們和有" + "은는이가을를에의도와과로요"
)
_FUNCTION_KANA = """
    について における として という でしょうか ください ですか ますか でした ました ません
    している していた しています された される されて られて れている ている ていた ています
    です ます する した して ある あった あり いる いた なる なった から まで より など こと もの
    いつ どこ だれ なに なん なぜ どの どれ どんな どちら どう いくつ いくら っけ たい
    それ これ その この っ は が を に の で と も へ や か な た て だ ね よ る
"""
# Only those too long to turn up inside other words by chance.
_FUNCTION_THAI = "อะไร อย่างไร ยังไง ที่ไหน เมื่อไร เมื่อไหร่ เท่าไร เท่าไหร่ ทําไม เป็น ครับ"

# What is less likely to be a word weighs less than a pair of Han characters. The values hardly
# matter: at 0 or at 1, none moved the tuning part of `ja` or `zh` by more than one question.
_CHARACTER_WEIGHT = 0.25  # one character of a longer run
_SEAM_WEIGHT = 0.5  # a pair across a change of script, or with a particle in it
_HIRAGANA_WEIGHT = 0.5  # which mostly spells endings


class Piece(NamedTuple):
    grams: tuple[str, ...]  # a row must hold them all
    weight: float
    admits: bool  # whether it makes a match alone, or only adds to another's score


def pieces(run: str) -> Iterator[Piece]:
    folded = to_hiragana(run)
    if len(run) == 1:
        yield Piece((folded,), 1.0, True)
        return
    for segment in _segments().finditer(run):
        start, end = segment.span()
        if segment["syllables"]:
            yield from _syllabic(segment[0], alone=segment[0] == run)
        elif segment["hiragana"]:
            if segment[0] == run and len(run) <= 4:
                yield from _spelled(run, 1.0)
            else:
                core = _without_particles().fullmatch(segment[0])
                weight = 1.0 if segment[0] == run else _HIRAGANA_WEIGHT
                yield from _spelled(core[1] if core else "", weight)
        else:
            text = folded[start:end]
            for word in list(filter(None, _function_thai().split(text))) or [text]:
                yield from _spelled(word, 1.0)
        if end < len(run):
            yield Piece((folded[end - 1 : end + 1],), _SEAM_WEIGHT, False)


def all_grams(run: str) -> list[str]:
    """What a row must hold to hold the whole run."""
    run = to_hiragana(run)
    return [run[start : start + 2] for start in range(len(run) - 1 or 1)]


def spellings(gram: str) -> list[str]:
    """A gram of Chinese as it was typed, in simplified characters, and in traditional ones.

    The index can't fold them together as it does case, since Japanese has many of both with
    different meanings: 机 is a desk and 機 a machine.
    """
    simplified, traditional = _variants()
    choices = [traditional.get(character, character) for character in gram]
    return list(dict.fromkeys([gram, gram.translate(simplified), *map("".join, product(*choices))]))


def has_kana(text: str) -> bool:
    return bool(re.search("[\u3041-\u30ff]", text))


def _syllabic(text: str, *, alone: bool) -> Iterator[Piece]:
    """Han and Hangul, where one or two characters make a word."""
    is_function = [character in _FUNCTION_CHARACTERS for character in text]
    for start in range(len(text) - 1):
        functions = is_function[start] + is_function[start + 1]
        if (len(text) == 2 and alone) or functions == 0:
            yield Piece((text[start : start + 2],), 1.0, True)
        elif functions == 1:
            yield Piece((text[start : start + 2],), _SEAM_WEIGHT, True)
    # A short Chinese question may well turn on a word of one character.
    is_short_question = alone and any(is_function) and is_function.count(False) <= 4
    bounds = [True, *is_function, True]
    for place, character in enumerate(text):
        if is_function[place] or not is_syllable(character):
            continue
        if bounds[place] and bounds[place + 2]:
            yield Piece((character,), 1.0, True)
        elif not (alone and len(text) == 2):
            yield Piece((character,), _CHARACTER_WEIGHT, is_short_question)


def _spelled(text: str, weight: float) -> Iterator[Piece]:
    """Kana and Thai, where two letters in a row are too little to go by."""
    if len(text) == 2:
        yield Piece((text,), weight, True)
    for start in range(len(text) - 2):
        pairs = (text[start : start + 2], text[start + 1 : start + 3])
        yield Piece(pairs, weight, True)


@cache
def _variants() -> tuple[dict[int, str], dict[str, str]]:
    """Each traditional character's simplified one, and the characters that each of those may be."""
    lines = [it for it in VARIANTS.read_text(encoding="utf-8").splitlines() if it[0] != "#"]
    simplified = {ord(character): line[0] for line in lines for character in line[1:]}
    return simplified, {line[0]: line[1:] for line in lines}


@cache
def _segments() -> re.Pattern[str]:
    return re.compile(
        f"(?P<syllables>[{HAN}\uac00-\ud7a3]+)|(?P<hiragana>[\u3041-\u309f][\u3041-\u309f\u30fc]*)"
        "|[\u30a0-\u30ff]+|[\u0e00-\u17ff]+"
    )


@cache
def _function_thai() -> re.Pattern[str]:
    return re.compile("|".join(_FUNCTION_THAI.split()))


@cache
def _without_particles() -> re.Pattern[str]:
    words = sorted(_FUNCTION_KANA.split(), key=len, reverse=True)
    particle = "|".join(words)
    return re.compile(f"(.*?)(?:{particle}){{0,6}}")
