"""Names that are alike: those that someone may have meant, and those that may be one thing."""

import json
from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations

from mms import limits
from mms.database import Connection
from mms.graph import dismissals, reads
from mms.search.rowids import END, NAME_ROWS, matching_rows
from mms.search.text.cjk import all_grams
from mms.search.text.spelling import edits_between, slips
from mms.search.text.words import fold, name_key, tokens

_HINTS = 3
_NEIGHBOURS = 20
# In a bulk load, the names after these are compared by their keys alone.
_COMPARED_CLOSELY = 100
_LAST_CHARACTER = "\U0010ffff"

_KEYS = """(SELECT name_key, id FROM entity UNION ALL SELECT name_key, entity_id FROM alias)"""


def near_names(db: Connection, name: str) -> list[str]:
    """The few entities that a name which was not found comes closest to, best first."""
    name = name[: limits.NAME_CHARACTERS]
    key = name_key(name)
    letters = "abcdefghijklmnopqrstuvwxyz0123456789" if key.isascii() and len(key) <= 24 else ""
    spellings = {key, *slips(key, range(min(len(key), 64) + 1), letters)}
    candidates = db.execute(
        f"""SELECT * FROM {_KEYS} WHERE name_key IN (SELECT value FROM json_each(?2))
            UNION SELECT * FROM (SELECT * FROM {_KEYS} WHERE name_key > ?1 ORDER BY 1 LIMIT ?3)
            UNION SELECT * FROM (SELECT * FROM {_KEYS} WHERE name_key < ?1 ORDER BY 1 DESC LIMIT ?3)
        """,
        (key, json.dumps(list(spellings)), _NEIGHBOURS),
    )
    most = 0 if len(key) < 2 else 1 if len(key) < 7 else 2
    typed = fold(key)
    ranked = []
    for other, id in candidates:
        edits = edits_between(typed, fold(other), most)
        if edits <= most:
            ranked.append((edits, sorted(other) != sorted(key), id))
        elif min(len(key), len(other)) >= 3 and (other.startswith(key) or key.startswith(other)):
            ranked.append((most + 1, abs(len(other) - len(key)) > 4, id))
    ids = [id for _, _, id in sorted(ranked)] + _named_with(db, name, _HINTS)
    return names_of(db, ids, _HINTS)


def similar_names(db: Connection, created: Sequence[tuple[int, str]]) -> dict[str, list[str]]:
    """For each new entity, given by id and name, the older ones that may be the same thing."""
    older: dict[int, list[int]] = {}
    for id, same_key in db.execute(
        f"""SELECT new.id,
                   (SELECT json_group_array(id) FROM (
                        SELECT id FROM {_KEYS} WHERE name_key = new.name_key AND id < new.id
                        LIMIT {_HINTS})) AS same_key
            FROM json_each(?) CROSS JOIN entity AS new ON new.id = value WHERE same_key != '[]'""",
        (str([id for id, _ in created]),),
    ):
        older[id] = json.loads(same_key)
    for id, name in created[:_COMPARED_CLOSELY]:
        if variants := _older_variants(db, id, name):
            older.setdefault(id, []).extend(variants)
    return {name: names_of(db, older[id], _HINTS) for id, name in created if id in older}


def complete_names(db: Connection, typed: str, limit: int) -> list[str]:
    """Names that start with the text, then names with a word that does."""
    if not typed.strip():
        recent = db.execute("SELECT name FROM entity ORDER BY used_at DESC LIMIT ?", (limit,))
        return [name for (name,) in recent]
    key = name_key(typed)
    starting = db.execute(
        f"SELECT name_key, id FROM {_KEYS} WHERE name_key BETWEEN ? AND ? ORDER BY 1 LIMIT ?",
        (key, key + _LAST_CHARACTER, limit),
    )
    ids = [id for _, id in starting]
    if len(ids) < limit:
        ids += _named_with(db, typed, limit, unfinished=True)
    return names_of(db, ids, limit)


def _older_variants(db: Connection, id: int, name: str) -> list[int]:
    """Older entities without accents, or under a plural, synonym, other order or first name."""
    key, words = name_key(name), name.split()
    keys = {key.removeprefix("the"), "the" + key} if words[:1] == ["The"] else {"the" + key}
    keys.add(fold(key))
    if len(key) >= 3 and key[-1].isalpha() and not name.isupper():  # HTTPS is no plural
        keys |= {key + "s", key.removesuffix("s"), key + "js", key.removesuffix("js")}
    if len(words) == 2:
        keys.add(name_key(words[1] + words[0]))
    synonyms = db.execute("SELECT other FROM synonym WHERE term = ?", (" ".join(words).lower(),))
    keys.update(name_key(other) for (other,) in synonyms)
    keys.discard(key)
    found = db.execute(
        f"""SELECT id FROM {_KEYS}
            WHERE name_key IN (SELECT value FROM json_each(?)) AND id < ? LIMIT {_HINTS}""",
        (json.dumps(sorted(keys)), id),
    ).fetchall()
    ids = [row[0] for row in found]
    return ids + [other for other in _namesakes(db, id, name) if other < id]


def _namesakes(db: Connection, id: int, name: str) -> list[int]:
    """For "Ines", the entities such as "Ines Duarte". For "Ines Duarte", the one called "Ines"."""
    words = name.split()
    if not (0 < len(words) <= 2 and all(map(str.isalpha, words))):
        return []
    bounds = (words[0], words[0]) if len(words) == 2 else (name + " ", name + "!")
    namesakes = db.execute(
        f"""SELECT id, name, type = (SELECT type FROM entity WHERE id = ?3) FROM entity
            WHERE name BETWEEN ?1 AND ?2 LIMIT {_NEIGHBOURS}""",
        (*bounds, id),
    )
    return [
        other_id
        for other_id, other, is_same_type in namesakes
        if _is_full_name(max(name, other, key=len), is_same_type)
    ]


def _is_full_name(name: str, is_same_type: bool) -> bool:
    """Types often differ by chance, but "Heron backfill" or "Heron API" is a thing apart."""
    second = name.partition(" ")[2]
    return second.isalpha() and (is_same_type or second.istitle())


def duplicate_entities(db: Connection, entity_id: int | None = None) -> list[list[int]]:
    """Groups of entities that may be one, each and all in order of id.

    Their names differ only in case, spacing or punctuation, or one is the other's first word.
    """
    only = "WHERE name_key = (SELECT name_key FROM entity WHERE id = :id)" if entity_id else ""
    query = f"SELECT json_group_array(id) FROM entity {only} GROUP BY name_key HAVING count(*) > 1"
    groups = [sorted(json.loads(ids)) for (ids,) in db.execute(query, {"id": entity_id})]
    first_names = db.execute(
        "SELECT id, name FROM entity WHERE id = :id"
        if entity_id
        else """SELECT id, name FROM entity AS short WHERE instr(name, ' ') = 0 AND EXISTS (
                    SELECT 1 FROM entity WHERE name BETWEEN short.name || ' ' AND short.name || '!')
             """,
        {"id": entity_id},
    )
    for id, name in first_names.fetchall():
        # A word that starts many names is a family's or a company's.
        if len(namesakes := _namesakes(db, id, name)) <= _HINTS:
            groups += (sorted((id, it)) for it in namesakes if not _are_related(db, id, it))
    return sorted(group for group in groups if not _is_dismissed(db, group))


def _are_related(db: Connection, one_id: int, other_id: int) -> bool:
    """Whoever joined them by a relation knew that they are two."""
    query = """
        SELECT 1 FROM relation WHERE (from_id, to_id) = (?1, ?2) UNION ALL
        SELECT 1 FROM relation WHERE (from_id, to_id) = (?2, ?1)"""
    return db.execute(query, (one_id, other_id)).fetchone() is not None


def _is_dismissed(db: Connection, group: list[int]) -> bool:
    return all(dismissals.holds(db, "entity", *pair) for pair in combinations(group, 2))


def duplicate_relation_types(db: Connection, now: int) -> list[list[str]]:
    """Groups such as `works on` and `works_on`, the most used first."""
    groups = defaultdict(list)
    for _, kind, type, count in reads.type_counts(db, now):
        if kind == "relation":
            groups[name_key(type)].append((-count, type))
    return [[type for _, type in sorted(group)] for group in groups.values() if len(group) > 1]


def _named_with(db: Connection, text: str, limit: int, *, unfinished: bool = False) -> list[int]:
    """The newest entities whose names hold all the words of the text."""
    words: list[str] = []
    for token in tokens(text)[:8]:
        words += all_grams(token.word) if token.unspaced else [token.word]
    if not words:
        return []
    match = " ".join(f'"{word}"' for word in words)
    if unfinished and len(words[-1]) > 1:
        match += "*"
    return [row - NAME_ROWS for row in matching_rows(db, match, NAME_ROWS, END, limit)]


def names_of(db: Connection, ids: list[int], limit: int) -> list[str]:
    wanted = list(dict.fromkeys(ids))[:limit]
    rows = db.execute(
        "SELECT name FROM json_each(?) CROSS JOIN entity ON entity.id = value", (str(wanted),)
    )
    return [name for (name,) in rows]
