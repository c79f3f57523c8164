"""One process's view of a memory's vectors.

They are in the database if it has this process's model. Those that it cannot store, because the
memory is read-only or has another model, it holds for as long as it runs.
"""

import time
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from mms.database import Connection
from mms.search.semantic import stored
from mms.search.semantic.model import Model, Vector
from mms.search.semantic.sketches import Sketches
from mms.search.semantic.stored import Source, State

_BATCH = 64  # vectors for each commit
_BATCH_SECONDS = 0.15  # the longest that an exit waits for the model
# Finding what lacks a vector scans the table, so each scan queues a hundredth of it, or this many.
_SHORTEST_QUEUE = 256
_SCANS_PER_MEMORY = 100
_SPARE_SKETCHES = 1_000  # those of deleted vectors stay until they are this many, plus a quarter


class Held(NamedTuple):
    source_hash: int
    vector: bytes


class View(NamedTuple):
    """Never changed in place, so searches need no lock."""

    state: State  # as it was when the rest was last brought up to date
    sketches: Sketches
    held: Mapping[int, Held]


class Vectors:
    """Searches call `pending` and `of`, from any thread. One worker calls the rest, in turn."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.view = View(State(0, 0), Sketches.empty(model.dimensions), {})
        self._queue: list[int] = []

    def is_stored_in(self, state: State) -> bool:
        return state.digest == self.model.digest

    def pending(self, state: State) -> int:
        """How many observations a search cannot yet reach by meaning."""
        seen, _, held = self.view
        known = len(held)
        if self.is_stored_in(state) and state.epoch == seen.epoch:
            known += max(state.vector_count - max(state.last_serial - seen.last_serial, 0), 0)
        return max(state.observation_count - known, 0)

    def of(self, db: Connection, state: State, ids: Iterable[int]) -> dict[int, bytes]:
        """The vectors of those observations that have one for their present wording."""
        ids, held = set(ids), self.view.held
        found = dict(stored.vectors(db, ids)) if self.is_stored_in(state) else {}
        if held:
            for source in stored.sources(db, ids & held.keys(), unstored=False):
                if hash(source) == held[source.id].source_hash:
                    found[source.id] = held[source.id].vector
        return found

    def follow(self, db: Connection) -> State:
        """Catch up with what has been written, by any process."""
        state = stored.state(db)
        seen, sketches, held = self.view
        if state == seen:
            return state
        is_stored = self.is_stored_in(state)
        if held and (is_stored or state.revision != seen.revision):
            sources = stored.sources(db, held, unstored=is_stored)
            held = {it.id: held[it.id] for it in sources if hash(it) == held[it.id].source_hash}
        serial = seen.last_serial
        is_swapped = state.epoch != seen.epoch or state.last_serial < serial
        if is_swapped or len(sketches.ids) > 1.25 * state.observation_count + _SPARE_SKETCHES:
            own = [(id, each.vector) for id, each in held.items()]
            serial, sketches = 0, Sketches.empty(self.model.dimensions).extended([own])
        if is_stored:
            sketches = sketches.extended(stored.vectors_after(db, serial))
        self.view = View(state, sketches, held)
        return state

    def next_batch(self, db: Connection) -> list[Source]:
        """Some of the newest observations that have no vector."""
        state = self.follow(db)
        unstored = self.is_stored_in(state)
        self._queue = self._queue or self._find_pending(db, state)
        ids, self._queue = self._queue[:_BATCH], self._queue[_BATCH:]
        return stored.sources(db, ids, unstored=unstored)

    def embed(self, batch: list[Source]) -> dict[Source, bytes]:
        """As many as take a moment, so that stopping is quick. The others come up again next."""
        made: dict[Source, bytes] = {}
        names: dict[str, Vector] = {}
        deadline = time.monotonic() + _BATCH_SECONDS
        for source in batch:
            if source.name not in names:
                names[source.name] = self.model.name_part(source.name)
            made[source] = self.model.observation(source.content, names[source.name])
            if time.monotonic() > deadline:
                break
        self._queue[:0] = [source.id for source in batch[len(made) :]]
        return made

    def hold(self, made: Mapping[Source, bytes]) -> None:
        state, sketches, held = self.view
        new = {source.id: Held(hash(source), vector) for source, vector in made.items()}
        sketches = sketches.extended([[(id, each.vector) for id, each in new.items()]])
        self.view = View(state, sketches, {**held, **new})

    def _find_pending(self, db: Connection, state: State) -> list[int]:
        # Writes keep no queue, which would slow them. What they added is nearly always in the
        # entities last used; if not, a scan finds enough to be worth its while.
        pending = self.pending(state)
        limit = max(_SHORTEST_QUEUE, state.observation_count // _SCANS_PER_MEMORY)
        unstored, held = self.is_stored_in(state), self.view.held
        ids = stored.newest(db, limit, held, unstored=unstored, recent=True)
        if len(ids) < pending:
            ids = stored.newest(db, limit, held, unstored=unstored, recent=False)
        return ids
