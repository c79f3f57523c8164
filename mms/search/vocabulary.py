"""Looking among the stored words for those that a typed word may stand for."""

import json
from collections.abc import Collection
from itertools import groupby
from string import ascii_lowercase

from mms.database import Connection
from mms.search.text.spelling import edits_between, slips
from mms.search.text.stemming import stem, stem_in

_MOST_LOOSE_WORDS = 64  # each is a look-up in every segment of the index
_MOST_STEMMED_WORDS = 500  # at 1 µs each

_FORMS = """SELECT word FROM word WHERE word = ?1 AND stem IS NULL
            UNION ALL SELECT word FROM word WHERE stem = ?1"""
_MANY_FORMS = """
    SELECT value, word FROM json_each(?1) CROSS JOIN word ON word = value AND stem IS NULL
    UNION ALL SELECT value, word FROM json_each(?1) CROSS JOIN word ON stem = value"""
_COMPLETIONS = "SELECT word FROM word WHERE word > {0} AND word < {0} || char(0x10ffff) LIMIT {1}"
_LOOK_UP = f"""
    SELECT (SELECT group_concat(word, ' ') FROM ({_FORMS})),
           (SELECT group_concat(word, ' ') FROM ({_COMPLETIONS.format("?2", _MOST_LOOSE_WORDS)})),
           (SELECT json_group_array(json_array(key, other)) FROM synonym
            WHERE key BETWEEN ?1 AND ?1 || '!')"""


def look_up(
    db: Connection, word_stem: str, start: str | None
) -> tuple[list[str], list[str], list[tuple[str, str]]]:
    """A word's forms, the completions of `start`, and the synonyms that it begins.

    Most words of most queries need all three, so they share a statement.
    """
    same, longer, synonyms = db.execute(_LOOK_UP, (word_stem, start)).fetchone()
    pairs = json.loads(synonyms) if synonyms != "[]" else []
    return (same or "").split(), (longer or "").split(), pairs


def forms(db: Connection, word: str) -> list[str]:
    """The stored words that have this one's stem."""
    return [form for (form,) in db.execute(_FORMS, (stem(word),))]


def forms_by_stem(db: Connection, stems: Collection[str]) -> dict[str, list[str]]:
    """The stored words that have each of these stems, for those that have any."""
    found: dict[str, list[str]] = {}
    for word_stem, word in db.execute(_MANY_FORMS, (json.dumps(list(stems)),)) if stems else ():
        found.setdefault(word_stem, []).append(word)
    return found


def forms_in(db: Connection, language: str, word: str) -> list[str]:
    """The stored forms of a word in a language whose stems are not stored."""
    root = stem_in(language, word)
    if len(root) < 3:
        return []
    starting = _stored(db, [root]) + completions(db, root, _MOST_STEMMED_WORDS)
    return [other for other in starting if stem_in(language, other) == root]


def completions(db: Connection, start: str, limit: int = _MOST_LOOSE_WORDS) -> list[str]:
    """Longer words that start this way, in alphabetical order."""
    return [word for (word,) in db.execute(_COMPLETIONS.format("?1", "?2"), (start, limit))]


def shortened(db: Connection, word: str) -> list[str]:
    """The longest stored word that is most of this one: postgres for postgresql."""
    # Short English words often start unrelated ones. In other scripts, the rest is an ending.
    shortest = max(5 if word.isascii() else 4, len(word) * 2 // 3 + 1)
    starts = [word[:length] for length in range(shortest, len(word))]
    return sorted(_stored(db, starts), key=len)[-1:] if starts else []


def halves(db: Connection, word: str) -> list[str]:
    """Two stored words that make this one, the more even the better: time and zone."""
    cuts = sorted(range(2, len(word) - 1), key=lambda cut: abs(len(word) - 2 * cut))
    pairs = [[word[:cut], word[cut:]] for cut in cuts]
    stored = set(_stored(db, [half for pair in pairs for half in pair]))
    return next(filter(stored.issuperset, pairs), [])


def containing(db: Connection, part: str, *, at_end: bool) -> list[str]:
    """Words with this inside them, or at their end. It reads the whole vocabulary."""
    rows = db.execute(
        """SELECT word FROM word
           WHERE instr(word, ?1) AND (NOT ?2 OR substr(word, -length(?1)) = ?1) LIMIT ?3""",
        (part, at_end, _MOST_LOOSE_WORDS),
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
        """SELECT word FROM word WHERE word > ?1 AND word < ?1 || char(0x10ffff)
           AND length(word) BETWEEN ?2 AND ?3""",
        (typed[:2], len(typed) - most, len(typed) + most),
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
    if len(typed) >= 6 and _undoubled(typed) == _undoubled(word):  # reccomend
        return True
    if sorted(typed) == sorted(word):
        return edits == 1 or len(typed) >= 9
    if edits == 2:
        return min(len(typed), len(word)) >= 9 and stem(typed)[:4] == stem(word)[:4]
    if typed[0] != word[0]:
        return len(typed) >= 7
    if len(typed) >= 6:
        return True
    # In a short word: a letter missed or added, or a wrong one inside.
    return len(word) >= 5 and (len(word) != len(typed) or typed[-1] == word[-1])


def _undoubled(word: str) -> list[str]:
    return [letter for letter, _ in groupby(word)]


def _stored(db: Connection, words: list[str]) -> list[str]:
    rows = db.execute(
        "SELECT word FROM json_each(?) CROSS JOIN word ON word = value", (json.dumps(words),)
    )
    return [word for (word,) in rows]
