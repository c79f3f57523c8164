"""Letting go of history."""

from mms.database import Connection
from mms.graph.settings import HISTORY_DAYS
from mms.times import DAY
from mms.wording import plural

# Small enough that a write waiting behind one batch doesn't notice.
_ROWS_PER_BATCH = 500

# A change goes before its edits, so that one half pruned is never shown or undone.
_ORPHANED_EDITS = """
    SELECT change_id, step FROM edit
    WHERE change_id < coalesce((SELECT min(id) FROM change), 9e18) LIMIT ?"""


def has_expired(db: Connection, now: int) -> bool:
    return bool(db.execute(_ORPHANED_EDITS, (1,)).fetchone() or _last_expired(db, now, 1))


def prune(db: Connection, now: int) -> bool:
    """Drop one batch of expired history. Returns whether it found any."""
    if edits := db.execute(_ORPHANED_EDITS, (_ROWS_PER_BATCH,)).fetchall():
        db.execute("DELETE FROM edit WHERE (change_id, step) <= (?, ?)", max(edits))
    elif last := _last_expired(db, now, _ROWS_PER_BATCH):
        db.execute("DELETE FROM change WHERE id <= ?", (last,))
    else:
        return False
    return True


def set_days(db: Connection, days: int, now: int) -> str | None:
    """Store how long history is kept. If that is shorter than it was, returns what will go."""
    before = HISTORY_DAYS.get(db)
    if days != before:
        HISTORY_DAYS.put(db, days)
    if days >= before:
        return None
    query = "SELECT count(*) FROM change WHERE id <= ?"
    (count,) = db.execute(query, (_last_expired(db, now),)).fetchone()
    return (
        f"History is now kept for {plural(days, 'day')}, not {before}, by every server on this "
        f"memory. {plural(count, 'older change')} will be dropped."
    )


def reach(db: Connection) -> int | None:
    """The date of the oldest change that is kept."""
    row = db.execute("SELECT at FROM change ORDER BY id LIMIT 1").fetchone()
    return int(row[0]) if row else None


def drop_history(db: Connection) -> int:
    """Drop all of it. Returns the number of changes."""
    db.execute("DELETE FROM edit")
    db.execute("DELETE FROM change")
    return db.changes()


def _last_expired(db: Connection, now: int, limit: int | None = None) -> int:
    """The newest change that can go, among the first `limit` that have expired; 0 if none can.

    Undo relies on history having no gaps, so it goes from the oldest on, as far as the first change
    that is still young. One dated in the future was written under a wrong clock. It says nothing
    of its age, so it goes when a later one does.
    """
    days = HISTORY_DAYS.get(db)
    last = count = 0
    for change_id, at in db.execute("SELECT id, at FROM change ORDER BY id"):
        if not days or at < now - days * DAY:
            last, count = change_id, count + 1
        elif at <= now:
            break
        if count == limit:
            break
    return last
