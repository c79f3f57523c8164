"""How close in meaning a query is to each observation."""

import re
from collections.abc import Callable, Iterable

import numpy as np

from mms.database import Connection
from mms.database.ids import PAST, POSITION_BITS, entity_of
from mms.search.meaning import Nearest
from mms.search.semantic import stored
from mms.search.semantic.model import unit
from mms.search.semantic.sketches import matrix
from mms.search.semantic.stored import State
from mms.search.semantic.vectors import Vectors
from mms.search.text.english import STOP_WORDS
from mms.search.text.related_words import related
from mms.search.text.stemming import stem
from mms.search.text.words import index_words

# Something is always nearest, so below this cosine meaning alone makes no match.
_LEAST_SIMILARITY = 0.26
# That still let 17 of 100 unrelated queries find something in the life stories. So the nearest
# fact must also reach this, or hold a word related to the query's. That leaves 4 of the 100, and
# 34 of 50 loose paraphrases in place of 39. One threshold of 0.33 leaves 4 and 31.
_SURE_SIMILARITY = 0.34
_DOUBTFUL_ROWS = 3
_DOUBTFUL_WORDS = 40  # of each; a look-up takes about 30 µs
# In an entity that matches anyway, a sentence is best answered by the closest facts, however far.
# This gained 7 points on the tuning part of `preferences`; 0.1 and 0.2 did the same.
_LEAST_FOR_RUNNER_UP = 0.15
_SENTENCE = 4  # words
_ROWS_PER_ENTITY = 5  # with so many for each entity wanted, only further entities are sought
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
        return QueryMeaning(db, state, vectors, text, wanted, len(query.split()) >= _SENTENCE)
    return None


def _share_a_topic(first: str, second: str) -> bool:
    """Whether a word of either text is among those related to a word of the other."""
    texts = [set(index_words(text)[:_DOUBTFUL_WORDS]) - STOP_WORDS for text in (first, second)]
    for words, others in (texts, texts[::-1]):
        stems = set(map(stem, others))
        if any(stems & {*it.stand_ins, *it.topical} for it in map(related, words)):
            return True
    return False


class QueryMeaning:
    def __init__(
        self,
        db: Connection,
        state: State,
        vectors: Vectors,
        text: str,
        wanted: int,
        is_sentence: bool,
    ) -> None:
        self._db = db
        self._state = state
        self._vectors = vectors
        self._text = text
        self._query = query = vectors.model.query(text)
        self._wanted = wanted
        self._is_sentence = is_sentence
        shared = unit(vectors.view.sketches.total.astype(np.float32))
        self._axes = np.array([query, shared * (query @ shared)]).T
        self._cosines: dict[int, list[float]] = {}  # each with the part that is due to `shared`

    def nearest(self, passing: Callable[[list[int]], list[int]]) -> Nearest:
        sketches = self._vectors.view.sketches
        count = _CANDIDATES + len(sketches.ids) // _VECTORS_PER_CANDIDATE
        close: dict[int, float] = {}
        read: dict[int, float] = {}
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
            read |= found
            # Candidates get ever less likely, so once few match, next to none of the rest will.
            if len(found) >= _CANDIDATES // 2 and len(matches) < len(found) / 4:
                break
        ranked = sorted(read, key=read.__getitem__, reverse=True)
        count = len(close)
        if close and read[ranked[0]] < _SURE_SIMILARITY:
            doubtful = stored.sources(self._db, ranked[:count][:_DOUBTFUL_ROWS], unstored=False)
            if not any(_share_a_topic(self._text, f"{it.name} {it.content}") for it in doubtful):
                count, is_capped = 0, False
        runners_up = [id for id in ranked[count:] if read[id] >= _LEAST_FOR_RUNNER_UP]
        return Nearest(ranked[:count], is_capped, runners_up if self._is_sentence else [])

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
