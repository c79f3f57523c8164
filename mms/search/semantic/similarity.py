"""How close in meaning a query is to each observation."""

import re
from collections.abc import Callable, Iterable
from heapq import nlargest
from sqlite3 import Connection

import numpy as np

from mms.search.semantic.model import Vector
from mms.search.semantic.sketches import matrix
from mms.search.semantic.stored import State
from mms.search.semantic.vectors import Vectors

# Something is always nearest, so below this cosine meaning alone makes no match.
_LEAST_SIMILARITY = 0.26
_NEAREST = 10
# The more vectors there are, the more of them look close by their signs alone.
_CANDIDATES, _VECTORS_PER_CANDIDATE = 30, 1_000
# To a model, INV-2023-0042 and INV-1999-7777 mean the same. Words tell them apart.
_IDENTIFIER = re.compile(r"(?<![!-~])[!-~]*[\d_][!-~]*", re.ASCII)


def meaning_of(db: Connection, state: State, vectors: Vectors, query: str) -> "QueryMeaning | None":
    """None if the query holds nothing that the model would understand."""
    text = _IDENTIFIER.sub(" ", query)
    if sum(map(str.isalpha, text)) > text.isascii() and vectors.model.can_read(text):
        return QueryMeaning(db, state, vectors, vectors.model.query(text))
    return None


class QueryMeaning:
    def __init__(self, db: Connection, state: State, vectors: Vectors, query: Vector) -> None:
        self._db = db
        self._state = state
        self._vectors = vectors
        self._query = query
        self._cosines: dict[int, float] = {}

    def nearest(self, passing: Callable[[list[int]], list[int]]) -> list[int]:
        sketches = self._vectors.view.sketches
        found: dict[int, float] = {}
        count = _CANDIDATES + len(sketches.ids) // _VECTORS_PER_CANDIDATE
        for ids in sketches.candidates(self._query, _LEAST_SIMILARITY, count):
            found |= self.similarities(passing(ids))
            if len(found) >= 2 * _NEAREST:
                break
        best = nlargest(_NEAREST, found, key=found.__getitem__)
        return [id for id in best if found[id] >= _LEAST_SIMILARITY]

    def similarities(self, ids: Iterable[int]) -> dict[int, float]:
        ids, cosines = set(ids), self._cosines
        if found := self._vectors.of(self._db, self._state, ids - cosines.keys()):
            rows = matrix(list(found.values())).astype(np.float32)
            lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows)) + 1e-9
            cosines.update(zip(found, (rows @ self._query / lengths).tolist(), strict=True))
        return {id: cosines[id] for id in ids & cosines.keys()}
