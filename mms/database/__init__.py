"""SQLite: connection settings and the schema."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, Protocol

import apsw

__all__ = ["Connection"]

# apsw types each value as "any that SQLite can hold", which would need a cast after every query.
# Only the SQL knows better, so for the type checker a row is Any, as it is with sqlite3.
if TYPE_CHECKING:

    class Cursor(Iterator[Any], Protocol):
        def fetchone(self) -> Any: ...
        def fetchall(self) -> list[Any]: ...
        def close(self) -> None: ...

    class Connection(apsw.Connection):
        def execute(self, sql: str, values: Any = None) -> Cursor: ...  # type: ignore[override]
        def executemany(self, sql: str, rows: Iterable[Any]) -> Cursor: ...  # type: ignore[override]

else:
    Connection = apsw.Connection
