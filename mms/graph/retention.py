"""Letting go of history."""

from mms.database import Connection

# Small enough that a write waiting behind one batch doesn't notice.
_ROWS_PER_BATCH = 500

# A change goes before its edits, so that one half pruned is never shown or undone.
_ORPHANED_EDITS = """
    SELECT change_id, step FROM edit
    WHERE change_id < coalesce((SELECT min(id) FROM change), 9e18) LIMIT ?"""


def has_expired(db: Connection, before: int) -> bool:
    return bool(db.execute(_ORPHANED_EDITS, (1,)).fetchone() or _expired(db, before, 1))


def prune(db: Connection, before: int) -> bool:
    """Drop one batch of the history made before a moment. Returns whether it found any."""
    if edits := db.execute(_ORPHANED_EDITS, (_ROWS_PER_BATCH,)).fetchall():
        db.execute("DELETE FROM edit WHERE (change_id, step) <= (?, ?)", max(edits))
    elif changes := _expired(db, before, _ROWS_PER_BATCH):
        db.execute("DELETE FROM change WHERE id <= ?", (changes[-1],))
    else:
        return False
    return True


def drop_history(db: Connection) -> int:
    """Drop all of it. Returns the number of changes."""
    db.execute("DELETE FROM edit")
    db.execute("DELETE FROM change")
    return db.changes()


def _expired(db: Connection, before: int, limit: int) -> list[int]:
    """Only from the oldest on, even if the clock has jumped: undo relies on there being no gaps."""
    expired = []
    for change_id, at in db.execute("SELECT id, at FROM change ORDER BY id LIMIT ?", (limit,)):
        if at >= before:
            break
        expired.append(change_id)
    return expired
