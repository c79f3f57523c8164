"""Settings that are stored in the memory, so that every process which opens it follows them."""

from typing import Generic, TypeVar

from mms.database import Connection

T = TypeVar("T", int, str)


class Setting(Generic[T]):
    def __init__(self, key: str, default: T, meaning: str) -> None:
        self.key = key
        self.default: T = default
        self.meaning = meaning

    def get(self, db: Connection) -> T:
        row = db.execute("SELECT value FROM setting WHERE key = ?", (self.key,)).fetchone()
        value: T = row[0] if row else self.default
        return value

    def put(self, db: Connection, value: T) -> None:
        db.execute("INSERT OR REPLACE INTO setting VALUES (?, ?)", (self.key, value))


HISTORY_DAYS = Setting("history-days", 90, "How many days a change can be undone; 0 keeps none")
SNAPSHOTS = Setting("snapshots", 7, "How many daily snapshots are kept; 0 takes none")
PURPOSE = Setting("purpose", "", "What this memory is for, as the model is told")

ALL: list[Setting[int] | Setting[str]] = [HISTORY_DAYS, SNAPSHOTS, PURPOSE]
