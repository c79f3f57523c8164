"""Looking among the stored words for those that a typed word may stand for."""

from sqlite3 import Connection
from string import ascii_lowercase

from pydantic_core import to_json

from mms.search.english import stem
from mms.search.spelling import edits_between, slips

MOST_LOOSE_WORDS = 64
_LAST_CHARACTER = "\U0010ffff"


def forms(db: Connection, word_stem: str) -> tuple[str, ...]:
    """The stored words that have this stem."""
    (found,) = db.execute(
        """SELECT group_concat(word, ' ') FROM (
               SELECT word FROM word WHERE word = ?1 AND stem IS NULL
               UNION ALL SELECT word FROM word WHERE stem = ?1)""",
        (word_stem,),
    ).fetchone()
    return tuple(found.split()) if found else ()


def completions(db: Connection, start: str) -> list[str]:
    """Longer words that start this way, in alphabetical order."""
    (found,) = db.execute(
        """SELECT group_concat(word, ' ') FROM (
               SELECT word FROM word WHERE word > ? AND word < ? LIMIT ?)""",
        (start, start + _LAST_CHARACTER, MOST_LOOSE_WORDS),
    ).fetchone()
    return found.split() if found else []


def shortened(db: Connection, word: str) -> list[str]:
    """The longest stored word that is most of this one: postgres for postgresql."""
    starts = [word[:length] for length in range(max(5, len(word) * 2 // 3 + 1), len(word))]
    return sorted(_stored(db, starts), key=len)[-1:] if starts else []


def containing(db: Connection, part: str) -> list[str]:
    """Words with this inside them. It reads the whole vocabulary."""
    rows = db.execute(
        "SELECT word FROM word WHERE instr(word, ?) LIMIT ?", (part, MOST_LOOSE_WORDS)
    )
    return [word for (word,) in rows]


def correction(db: Connection, typed: str) -> str | None:
    """The stored word that `typed` is most likely a slip for.

    A word that is merely absent must not turn into another (wife, life), so the shorter the
    word, the fewer kinds of slip are believed.
    """
    if len(typed) < 4 or not typed.isalpha():
        return None
    most = 1 if len(typed) < 8 else 2
    candidates = _stored(db, list(slips(typed, range(2), ascii_lowercase)))
    rows = db.execute(
        "SELECT word FROM word WHERE word > ? AND word < ? AND length(word) BETWEEN ? AND ?",
        (typed[:2], typed[:2] + _LAST_CHARACTER, len(typed) - most, len(typed) + most),
    )
    letters = set(typed)
    candidates += [word for (word,) in rows if len(letters.symmetric_difference(word)) <= 2 * most]
    ranked = []
    for word in candidates:
        edits = edits_between(typed, word, most)
        if edits <= most and word.isalpha() and _is_believable(typed, word, edits):
            ranked.append((edits, len(letters.symmetric_difference(word)), word))
    return min(ranked)[2] if ranked else None


def _is_believable(typed: str, word: str, edits: int) -> bool:
    if sorted(typed) == sorted(word):
        return edits == 1 or len(typed) >= 9
    if edits == 2:
        return min(len(typed), len(word)) >= 9 and stem(typed)[:4] == stem(word)[:4]
    if typed[0] != word[0]:
        return len(typed) >= 7
    return (
        len(typed) >= 6
        or (len(word) >= 5 and len(word) != len(typed))
        or (len(typed) == 5 and typed[-1] == word[-1] and len(word) == 5)
    )


def _stored(db: Connection, words: list[str]) -> list[str]:
    rows = db.execute(
        "SELECT word FROM json_each(?) CROSS JOIN word ON word = value", (to_json(words).decode(),)
    )
    return [word for (word,) in rows]
