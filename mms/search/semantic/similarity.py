"""How close in meaning a query is to each observation."""

import re
from collections.abc import Callable, Iterable

import numpy as np

from mms.database import Connection
from mms.database.ids import PAST, POSITION_BITS, entity_of
from mms.search.meaning import Nearest
from mms.search.semantic.model import Vector, unit
from mms.search.semantic.sketches import matrix
from mms.search.semantic.stored import State
from mms.search.semantic.vectors import Vectors

# Something is always nearest, so below this cosine meaning alone makes no match.
_LEAST_SIMILARITY = 0.26
_ROWS_PER_ENTITY = 5
# The more vectors there are, the more of them look close by their signs alone.
_CANDIDATES, _VECTORS_PER_CANDIDATE = 30, 1_000
# To a model, INV-2023-0042 and INV-1999-7777 mean the same. Words tell them apart.
_IDENTIFIER = re.compile(r"(?<![!-~])[!-~]*[\d_][!-~]*", re.ASCII)


def meaning_of(
    db: Connection, state: State, vectors: Vectors, query: str, wanted: int
) -> "QueryMeaning | None":
    """None if the query holds nothing that the model would understand.

    `wanted` is how many entities this page and those before it can show.
    """
    text = _IDENTIFIER.sub(" ", query)
    if sum(map(str.isalpha, text)) > text.isascii() and vectors.model.can_read(text):
        return QueryMeaning(db, state, vectors, vectors.model.query(text), wanted)
    return None


class QueryMeaning:
    def __init__(
        self, db: Connection, state: State, vectors: Vectors, query: Vector, wanted: int
    ) -> None:
        self._db = db
        self._state = state
        self._vectors = vectors
        self._query = query
        self._wanted = wanted
        shared = unit(vectors.view.sketches.total.astype(np.float32))
        self._axes = np.array([query, shared * (query @ shared)]).T
        self._cosines: dict[int, list[float]] = {}  # each with the part that is due to `shared`

    def nearest(self, passing: Callable[[list[int]], list[int]]) -> Nearest:
        sketches = self._vectors.view.sketches
        count = _CANDIDATES + len(sketches.ids) // _VECTORS_PER_CANDIDATE
        close: dict[int, float] = {}
        is_capped = False
        for ids in sketches.candidates(self._query, _LEAST_SIMILARITY, count):
            entities = set(map(entity_of, close))
            if len(entities) > self._wanted:
                is_capped = True
                break
            if len(close) > _ROWS_PER_ENTITY * self._wanted:  # only other entities are lacking
                ids = ids[~np.isin((ids & ~PAST) >> POSITION_BITS, list(entities))]
            found = self.similarities(passing(ids.tolist()))
            matches = {id: cosine for id, cosine in found.items() if cosine >= _LEAST_SIMILARITY}
            close |= matches
            # Candidates get ever less likely, so once few match, next to none of the rest will.
            if len(found) >= _CANDIDATES // 2 and len(matches) < len(found) / 4:
                break
        return Nearest(sorted(close, key=close.__getitem__, reverse=True), is_capped)

    def similarities(self, ids: Iterable[int], worded: Iterable[int] = ()) -> dict[int, float]:
        ids, cosines = set(ids), self._cosines
        if found := self._vectors.of(self._db, self._state, ids - cosines.keys()):
            rows = matrix(list(found.values())).astype(np.float32)
            lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows)) + 1e-9
            cosines.update(zip(found, (rows @ self._axes / lengths[:, None]).tolist(), strict=True))
        # Only these gain, or a stray fact would outrank the subject that fills a memory.
        parts = {id: cosines[id][1] for id in worded if id in cosines}
        most = max(parts.values(), default=0.0)
        return {id: cosines[id][0] + most - parts.get(id, most) for id in ids & cosines.keys()}
