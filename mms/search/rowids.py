"""The ids of the index's rows.

An observation's row has the observation's id. Types lie above all observations and names above
all types, so reading a word's rows downwards meets the names first and the oldest facts last.
"""

import json
from collections.abc import Iterable, Sequence

from mms.database import Connection

TYPE_ROWS = 1 << 60
NAME_ROWS = 2 << 60
# FTS5 reads upwards twice as fast as downwards, so a row is kept under END minus its id.
END = 3 << 60

ROWS_MATCHING = f"""
    SELECT json_group_array({END} - rowid) FROM (
        SELECT rowid FROM posting(:match) WHERE rowid > {END} - :high AND rowid <= {END} - :low {{}}
        ORDER BY rowid LIMIT :limit)"""
_UNFILTERED = ROWS_MATCHING.format("")


def matching_rows(db: Connection, match: str, low: int, high: int, limit: int) -> list[int]:
    """The highest rows from `low` up to but excluding `high`, highest first."""
    values = {"match": match, "low": low, "high": high, "limit": limit}
    rows: list[int] = json.loads(db.execute(_UNFILTERED, values).fetchone()[0])
    return rows


def one_of_each(groups: Iterable[Sequence[str]]) -> str:
    """The FTS5 query for rows that hold a word from each group. No word holds a quote."""
    return " AND ".join(['("' + '" OR "'.join(words) + '")' for words in groups])
