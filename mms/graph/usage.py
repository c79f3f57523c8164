"""Which entities were used, when, and how often."""

import heapq
from collections.abc import Mapping
from typing import NamedTuple

from mms.database import Connection


class Use(NamedTuple):
    at: int
    times: int


def record(db: Connection, uses: Mapping[int, Use]) -> None:
    """Add uses, by entity id. They are not a change: history and the revision don't see them."""
    db.executemany(
        "UPDATE entity SET used_at = max(used_at, ?), use_count = use_count + ? WHERE id = ?",
        [(*use, entity_id) for entity_id, use in uses.items()],
    )


def most_recent(
    db: Connection, limit: int, unsaved: Mapping[int, Use]
) -> list[tuple[str, str, Use]]:
    """Names, types and use, counting the uses not yet recorded."""
    query = "SELECT id, name, type, used_at, use_count FROM entity"
    rows = set(db.execute(f"{query} ORDER BY used_at DESC, id DESC LIMIT ?", (limit,)))
    for entity_id in heapq.nlargest(limit, unsaved, key=unsaved.__getitem__):
        rows.update(db.execute(f"{query} WHERE id = ?", (entity_id,)))
    ranked = []
    for entity_id, name, type, used_at, use_count in rows:
        more = unsaved.get(entity_id, Use(used_at, 0))
        ranked.append((max(used_at, more.at), entity_id, name, type, use_count + more.times))
    return [
        (name, type, Use(at, times)) for at, _, name, type, times in heapq.nlargest(limit, ranked)
    ]
