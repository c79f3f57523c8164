"""The keyed hashes by which a file's contents are known again. readings.py has the design."""

import hashlib
from collections.abc import Callable

from mms.formats.records import Details, EntityRecord, Record, RelationRecord, SynonymRecord
from mms.store.user_files import secret_key

# A mark starts with a hash of its entity's name, which narrows the search for what it stood for.
OWNER_BYTES = 2
_MARK_BYTES = 8


class Marker:
    def __init__(self) -> None:
        self._keyed = hashlib.blake2b(key=secret_key(), digest_size=_MARK_BYTES)
        self.key_id = self._keyed.digest()

    def under(self, name: str) -> Callable[[str], bytes]:
        """Gives the marks of the items that belong to an entity."""
        named = self._keyed.copy()
        named.update(f"{len(name)} {name}".encode())
        owner = named.digest()[:OWNER_BYTES]

        def mark(item: str) -> bytes:
            hashed = named.copy()
            hashed.update(item.encode())
            return owner + hashed.digest()[OWNER_BYTES:]

        return mark

    def owner(self, name: str) -> bytes:
        """What all the marks under this name start with."""
        return self.under(name)("")[:OWNER_BYTES]

    def marks(self, record: Record) -> list[bytes]:
        match record:
            case EntityRecord():
                owner, items = record.name, ["name", f"type {record.type}"]
                items += (f"alias {alias}" for alias in record.aliases)
                items += (f"dismissed {it}" for it in (*record.dismissed, *record.distinct_from))
                for text, details in record.facts():
                    items += with_period(f"fact {text}", details)
                    if details.tags:
                        items += (tag_item(tag, text) for tag in details.tags)
            case RelationRecord():
                owner = record.from_name
                items = with_period(relation_item(record.type, record.to_name), record)
            case SynonymRecord():
                owner, items = "", [f"synonym {record.first}\0{record.second}"]
            case _:
                return []
        return list(map(self.under(owner), items))


def tag_item(tag: str, text: str) -> str:
    return f"tag {tag}\0{text}"


def relation_item(type: str, to_name: str) -> str:
    return f"relation {type}\0{to_name}"


def with_period(item: str, dated: Details | RelationRecord) -> list[str]:
    """A period has a mark of its own, so that a new end is news, and the text is still known."""
    if dated.valid_from or dated.valid_until:
        return [item, f"period {dated.valid_from} {dated.valid_until} {item}"]
    return [item]


def unpack(packed: bytes) -> set[bytes]:
    return {packed[at : at + _MARK_BYTES] for at in range(0, len(packed), _MARK_BYTES)}
