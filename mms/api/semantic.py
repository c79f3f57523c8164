"""--semantic: loads the model and embeds observations in the background. No call waits for it."""

import logging
import random
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import trio

from mms import times
from mms.database import Connection
from mms.errors import StorageError
from mms.search.meaning import Meaning
from mms.search.semantic import stored
from mms.search.semantic.files import ModelError, ModelFiles, find_model
from mms.search.semantic.stored import State
from mms.store.threads import Store

if TYPE_CHECKING:
    from mms.search.semantic.vectors import Vectors

log = logging.getLogger(__name__)

_HANDSHAKE_SECONDS = 0.1  # imports hold the GIL, so they let a client's first messages go ahead
_POLL_SECONDS = 0.25
_LULL_SECONDS = 0.05
_LONGEST_WAIT_SECONDS = 2
_FIRST_RETRY_SECONDS = 5
_LAST_RETRY_SECONDS = 300
_CLAIM_MILLISECONDS = 2000


class Semantic:
    """With `replaces`, the vectors of another model are dropped for this one's.

    That is done once, so of two servers with different models the later one prevails.
    """

    def __init__(self, store: Store, model: str | Path, *, replaces: bool) -> None:
        self._store = store
        self._model = model
        self._replaces = replaces
        self._worker = random.getrandbits(63)
        self._vectors: Vectors | None = None
        self._problem = ""

    def consult(self, db: Connection, query: str, wanted: int) -> tuple[Meaning | None, int]:
        """What the query means, and how many observations can so far be found only by words."""
        state, vectors = stored.state(db), self._vectors
        if vectors is None:
            return None, state.observation_count
        from mms.search.semantic.similarity import meaning_of

        return meaning_of(db, state, vectors, query, wanted), vectors.pending(state)

    def notices(self, db: Connection) -> list[str]:
        state, vectors = stored.state(db), self._vectors
        if vectors and state.digest and not vectors.is_stored_in(state) and not self._replaces:
            return [
                f"The stored vectors are those of another model, {state.model}, so this process "
                "makes its own each time it starts. Give every client the same --semantic-model."
            ]
        return [self._problem] if self._problem else []

    async def keep_embedding(self) -> NoReturn:
        await trio.sleep(_HANDSHAKE_SECONDS)
        retry = _FIRST_RETRY_SECONDS
        while True:
            version = self._store.backend.version()
            try:
                await self.catch_up()
            except (ModelError, StorageError):
                await trio.sleep(retry)
                retry = min(2 * retry, _LAST_RETRY_SECONDS)
            else:
                retry = _FIRST_RETRY_SECONDS
                await self._store.wait_for_version(version, _POLL_SECONDS)

    async def catch_up(self, seconds: float = float("inf")) -> None:
        """Load the model, then embed until nothing is pending or `seconds` have passed."""
        try:
            vectors = self._vectors = self._vectors or await self._load()
            with trio.move_on_after(seconds):
                await self._embed_pending(vectors)
        except ModelError as error:
            self._report(str(error))
            raise
        except StorageError as error:
            self._report(f"Embedding has paused: {error}")
            raise
        self._problem = ""

    def _report(self, problem: str) -> None:
        if problem != self._problem:
            log.warning("%s", problem)
        self._problem = problem

    async def _load(self) -> "Vectors":
        # A download may take minutes, and must not hold up the exit. Native code must be waited
        # for, since a thread that is inside it when Python exits can crash the process.
        files = await trio.to_thread.run_sync(find_model, self._model, abandon_on_cancel=True)
        return await trio.to_thread.run_sync(load_vectors, files)

    async def _embed_pending(self, vectors: "Vectors") -> None:
        store = self._store
        revision = None
        while True:
            state = await store.read(vectors.follow)
            if self._should_adopt(vectors, state):
                await store.write(partial(self._adopt, vectors))
                state = await store.read(vectors.follow)
            self._replaces = False
            if not vectors.pending(state):
                return
            if state.revision != revision:
                revision = await self._wait_for_lull(state.revision)
            if self._is_claimed(vectors, state) or not await self._embed_batch(vectors):
                await trio.sleep(_POLL_SECONDS)

    async def _wait_for_lull(self, revision: int) -> int:
        """A run of writes comes first, though not for ever. Returns the latest revision."""
        with trio.move_on_after(_LONGEST_WAIT_SECONDS):
            while True:
                await trio.sleep(_LULL_SECONDS)
                before, revision = revision, (await self._store.read(stored.state)).revision
                if revision == before:
                    break
        return revision

    async def _embed_batch(self, vectors: "Vectors") -> bool:
        if not (batch := await self._store.read(vectors.next_batch)):
            return False
        made = await trio.to_thread.run_sync(vectors.embed, batch)
        if vectors.is_stored_in(vectors.view.state) and not self._store.backend.read_only:
            await self._store.write(partial(self._save, vectors, made))
        else:
            vectors.hold(made)
        return True

    def _should_adopt(self, vectors: "Vectors", state: State) -> bool:
        is_free = self._replaces or not state.digest
        return is_free and not vectors.is_stored_in(state) and not self._store.backend.read_only

    def _is_claimed(self, vectors: "Vectors", state: State) -> bool:
        is_busy = abs(times.now() - state.worked_at) < _CLAIM_MILLISECONDS
        return is_busy and state.worker != self._worker and vectors.is_stored_in(state)

    def _adopt(self, vectors: "Vectors", db: Connection) -> None:
        if self._should_adopt(vectors, stored.state(db)):
            stored.start_afresh(db, vectors.model.name, vectors.model.digest)

    def _save(self, vectors: "Vectors", made: dict[stored.Source, bytes], db: Connection) -> None:
        stored.save(db, made, vectors.model.digest, self._worker, times.now())


def load_vectors(files: ModelFiles) -> "Vectors":
    try:
        from mms.search.semantic.model import Model
        from mms.search.semantic.vectors import Vectors
    except ImportError as error:
        raise ModelError(files.name, error) from None
    return Vectors(Model(files))
