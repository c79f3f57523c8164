"""The owner: the entity that stands for the person whose memory this is."""

import re
from functools import cache

from mms.database import Connection
from mms.search.rowids import NAME_ROWS, TYPE_ROWS, matching_rows

# More entities of type `user` than this are somebody's customers, and none of them is "me".
_MOST_BY_TYPE = 3
_TYPES_READ = 50  # the index also lists types such as "user story"

# The keys are those of `me`, `user` and `default_user`.
_BY_NAME = """
    SELECT entity_id FROM alias WHERE name_key IN ('me', 'user', 'defaultuser')
    UNION ALL SELECT id FROM entity WHERE name_key IN ('me', 'user', 'defaultuser')"""
_BY_TYPE = """
    SELECT e.id FROM json_each(?) CROSS JOIN entity AS e ON e.id = value
    WHERE lower(e.type) = 'user' ORDER BY e.id"""


def owner_ids(db: Connection) -> list[int]:
    """The entities that "I" means, likeliest first. An untidy memory may have none, or several.

    They are those named or aliased `me`, `user` or `default_user` in any case, and those of type
    `user`.
    """
    ids = [id for (id,) in db.execute(_BY_NAME)]
    if rows := matching_rows(db, '"user"', TYPE_ROWS, NAME_ROWS, _TYPES_READ):
        typed = [id for (id,) in db.execute(_BY_TYPE, (str([row - TYPE_ROWS for row in rows]),))]
        if len(typed) <= _MOST_BY_TYPE:
            ids += typed
    return list(dict.fromkeys(ids))


def is_first_person(text: str) -> bool:
    return bool(_first_person().search(text))


@cache
def _first_person() -> re.Pattern[str]:
    return re.compile(r"(?i:\b(?:i|me|my|mine|myself|we|our)\b(?!/))|[私僕俺我]|わたし")
