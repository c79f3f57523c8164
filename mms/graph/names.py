"""Finding an entity by what it is called."""

import unicodedata

from mms import limits
from mms.database import Connection
from mms.errors import NotFound
from mms.graph.records import Entity
from mms.graph.similar import near_names
from mms.search.text.words import name_key

_BY_NAME = "SELECT id, name, type FROM entity WHERE name = ?1"
_BY_ALIAS = """
    SELECT id, entity.name, type FROM alias JOIN entity ON id = entity_id WHERE alias.name = ?1"""
_BY_EITHER = f"{_BY_NAME} UNION ALL {_BY_ALIAS} LIMIT 1"
_BY_KEY = """
    SELECT name, id, name, type FROM entity WHERE name_key = ?1 UNION ALL
    SELECT alias.name, id, entity.name, type FROM alias JOIN entity ON id = entity_id
    WHERE alias.name_key = ?1"""
_QUOTED_CHARACTERS = 100


def normalise(name: str) -> str:
    """The form in which names, types and tags are stored and looked up."""
    return unicodedata.normalize("NFC", name.strip())


def exact(db: Connection, name: str) -> Entity | None:
    row = db.execute(_BY_NAME, (name,)).fetchone()
    return Entity(*row) if row else None


def holder(db: Connection, name: str) -> Entity | None:
    """The one entity that has exactly this as its name or as an alias."""
    row = db.execute(_BY_EITHER, (name,)).fetchone()
    return Entity(*row) if row else None


def exact_or_me(db: Connection, name: str) -> Entity | None:
    """For changing a fact or a relation. Models are told to call the user "me", and they do."""
    return holder(db, name) if name == "me" else exact(db, name)


def find(db: Connection, name: str) -> Entity | None:
    """A name beats an alias. Failing both, another case will do, unless that is ambiguous."""
    if found := holder(db, name):
        return found
    folded = name.casefold()
    rows = db.execute(_BY_KEY, (name_key(name),))
    fitting = {Entity(*entity) for spelling, *entity in rows if spelling.casefold() == folded}
    return fitting.pop() if len(fitting) == 1 else None


def require(db: Connection, name: str) -> Entity:
    if found := find(db, name):
        return found
    raise missing(db, name, " If it is new, use create_entities first.")


def require_exact(db: Connection, name: str) -> Entity:
    if found := exact(db, name):
        return found
    raise missing(db, name)


def missing(db: Connection, name: str, advice: str = "") -> NotFound:
    message = explain_missing(db, name) + advice
    return NotFound(message, code="noEntity", name=name[: limits.NAME_CHARACTERS])


def suggestions(db: Connection, name: str) -> list[str]:
    return near_names(db, name[: limits.NAME_CHARACTERS])


def explain_missing(db: Connection, name: str) -> str:
    # Asking "did you mean" here would lead a model tidying up after a merge to delete the target.
    if meant := holder(db, name):
        return (
            f"No entity {quoted(name)}: that is only an alias of {quoted(meant.name)}. "
            "If you do mean that entity, give its exact name."
        )
    if meant := find(db, name):
        return f"No entity {quoted(name)}. Did you mean {quoted(meant.name)}? Give the exact name."
    if near := suggestions(db, name):
        return f"No entity {quoted(name)}. Did you mean {' or '.join(map(quoted, near))}?"
    return f"No entity {quoted(name)}."


def quoted(text: str, length: int = _QUOTED_CHARACTERS) -> str:
    """Users' text as part of a message."""
    return f'"{text}"' if len(text) <= length else f'"{text[:length]}…"'
