"""Time decay: a small lift for the entities that were used lately and often."""

import json
from collections.abc import Mapping
from typing import NamedTuple

from mms.database import Connection
from mms.times import DAY

# Less than one more word of a query is worth, so that it orders only results of like relevance.
# No question set records use, so none of these figures is measured.
_MOST_LIFT = 0.06
_HALF_LIFE = 14 * DAY
_LAST_USED = 20


class Recency(NamedTuple):
    now: int
    # By entity id, the last time and the number of the uses that are not in the database yet.
    # Other threads add to it.
    unsaved: Mapping[int, tuple[int, int]]

    def last_used(self, db: Connection) -> list[int]:
        """The few entities with most to gain, latest first."""
        unsaved = dict(self.unsaved)
        (saved,) = db.execute(
            f"""SELECT json_group_array(id) FROM (
                    SELECT id FROM entity ORDER BY used_at DESC LIMIT {_LAST_USED})"""
        ).fetchone()
        latest = sorted(unsaved, key=unsaved.__getitem__, reverse=True)[:_LAST_USED]
        return [*latest, *json.loads(saved)]

    def lift(self, entity_id: int, used_at: int, uses: int) -> float:
        """What the entity's scores are multiplied by."""
        if unsaved := self.unsaved.get(entity_id):
            used_at, uses = max(used_at, unsaved[0]), uses + unsaved[1]
        lately = _HALF_LIFE / (_HALF_LIFE + max(self.now - used_at, 0))
        often = uses / (uses + 5) if uses > 0 else 0.0
        return 1 + _MOST_LIFT * (lately * (0.6 + 0.3 * often) + 0.1 * often)
