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

    class _Connection(apsw.Connection):
        def execute(self, sql: str, values: Any = None) -> Cursor: ...  # type: ignore[override]
        def executemany(self, sql: str, rows: Iterable[Any]) -> Cursor: ...  # type: ignore[override]

else:
    _Connection = apsw.Connection


class Connection(_Connection):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        # By default SQLite plans with the values that are bound, and so prepares a statement with
        # `LIMIT ?` afresh each time it runs: 82 µs for a look-up in the index that takes 10.
        # The "query planner stability guarantee" turns that off.
        self.config(apsw.SQLITE_DBCONFIG_ENABLE_QPSG, 1)
