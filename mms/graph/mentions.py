"""Finding the entities whose facts speak of a name."""

import re
from collections.abc import Sequence

from mms.database import Connection
from mms.database.ids import entity_of
from mms.graph import reads
from mms.search.rowids import TYPE_ROWS, matching_rows, one_of_each
from mms.search.text.words import index_words

_ROWS_PER_NAME = 10_000


def entities_mentioning(db: Connection, names: Sequence[str]) -> list[str]:
    """The names of the entities with a fact, past or present, that holds one of these names."""
    found: dict[int, None] = {}
    for name in names:
        if not (words := index_words(name)):
            continue
        # The index knows which rows hold all the words; only the text shows that they are adjacent.
        whole = re.compile(rf"(?<![a-z0-9]){re.escape(name.casefold())}(?![a-z0-9])")
        match = one_of_each([word] for word in words)
        for row in matching_rows(db, match, 0, TYPE_ROWS, _ROWS_PER_NAME):
            observation = None if entity_of(row) in found else reads.observation(db, row)
            if observation and whole.search(observation.fact.content.casefold()):
                found[entity_of(row)] = None
    return [entity.name for id in sorted(found) if (entity := reads.entity(db, id))]
