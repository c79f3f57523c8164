"""Pairs of words or phrases that find each other."""

from mms import limits
from mms.database import Connection
from mms.errors import InvalidRequest
from mms.search.text.stemming import stem
from mms.search.text.words import fold, tokens

_FIRST_PAIRS = """
    js=javascript, ts=typescript, py=python, rb=ruby, rs=rust, kt=kotlin, react=reactjs,
    vue=vuejs, ng=angular, k8s=kubernetes, tf=terraform, gh=github, db=database,
    ml=machine learning, ai=artificial intelligence
"""


def list_synonyms(db: Connection) -> list[tuple[str, str]]:
    """Each pair once, in alphabetical order."""
    return db.execute("SELECT term, other FROM synonym WHERE term < other ORDER BY 1, 2").fetchall()


def add_synonym(db: Connection, first: str, second: str) -> bool:
    """Make each term find the other. Returns whether the pair is new."""
    for term in (first, second):
        if len(term) > limits.NAME_CHARACTERS:
            raise InvalidRequest(
                f"A synonym may have at most {limits.NAME_CHARACTERS:,} characters."
            )
        if not tokens(term):
            raise InvalidRequest(f'"{term}" holds no word to search for.')
    if _tidy(first) == _tidy(second):
        raise InvalidRequest(f'"{first}" and "{second}" are the same term.')
    rows = _both_ways(first, second)
    statement = "INSERT OR IGNORE INTO synonym VALUES (?, ?, ?) RETURNING 1"
    return bool(db.executemany(statement, rows).fetchall())


def remove_synonym(db: Connection, first: str, second: str) -> bool:
    """Returns whether there was such a pair."""
    statement = "DELETE FROM synonym WHERE key = ? AND term = ? AND other = ? RETURNING 1"
    return bool(db.executemany(statement, _both_ways(first, second)).fetchall())


def built_in_pairs() -> list[tuple[str, str]]:
    """Those that a new store starts with, as `list_synonyms` gives them."""
    pairs = (sorted(map(_tidy, pair.split("="))) for pair in _FIRST_PAIRS.split(","))
    return sorted((first, second) for first, second in pairs)


def seed_synonyms(db: Connection) -> None:
    for pair in built_in_pairs():
        add_synonym(db, *pair)


def rekey_synonyms(db: Connection) -> None:
    pairs = list_synonyms(db)
    db.execute("DELETE FROM synonym")
    for pair in pairs:
        db.executemany("INSERT OR IGNORE INTO synonym VALUES (?, ?, ?)", _both_ways(*pair))


def _tidy(term: str) -> str:
    return " ".join(term.lower().split())


def _both_ways(first: str, second: str) -> list[tuple[str, str, str]]:
    first, second = _tidy(first), _tidy(second)
    return [(_key(first), first, second), (_key(second), second, first)]


def _key(term: str) -> str:
    return " ".join(stem(fold(token.word)) for token in tokens(term))
