"""Emptying an index so damaged that FTS5 will not open it, not even to clear or drop it."""

from contextlib import closing

from mms.database import Connection


def reset_postings(db: Connection) -> None:
    """Give FTS5's own tables the rows of a new index. Follow this with `index.rebuild`."""
    [(definition,)] = db.execute("SELECT sql FROM sqlite_schema WHERE name = 'posting'")
    with closing(Connection(":memory:")) as blank:
        blank.execute(definition)
        for table in ("posting_config", "posting_data", "posting_idx"):
            db.execute(f"DELETE FROM {table}")
            for row in blank.execute(f"SELECT * FROM {table}"):
                db.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)
