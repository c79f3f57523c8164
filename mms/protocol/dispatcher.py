"""The MCP lifecycle: what each message means, in every revision and on every transport.

A message that names a revision in its `_meta` is modern, and depends on nothing before it. Any
other is legacy: until `initialize` has settled a revision, only `ping` is served. Neither era
locks the other out, since a client whose probe timed out falls back on the same connection.

`Session.handle` is synchronous, so calls reach the service in the order that they arrived. What
cannot be answered at once is returned as `Work`, for the transport to run in a task it owns.
"""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import Any, NamedTuple

import trio

from mms.errors import InvalidRequest, MmsError
from mms.protocol import jsonrpc, revisions
from mms.protocol.bugs import APOLOGY, log_bug
from mms.protocol.catalogue import LISTS, Catalogue
from mms.protocol.jsonrpc import INVALID_REQUEST, Id, Request, RpcError
from mms.protocol.methods import METHODS, Context
from mms.protocol.params import (
    Params,
    as_text,
    client_name,
    envelope,
    invalid,
    mapping,
    shorten,
    text,
)
from mms.protocol.revisions import MODERN
from mms.protocol.service import Service, Terms
from mms.protocol.subscriptions import Subscriber, Watcher

MESSAGES_PER_BATCH = 1_000
LISTENS_PER_SESSION = 100

_UPDATED = "notifications/resources/updated"
_CANCELLED = "notifications/cancelled"
_SUBSCRIBING = ("resources/subscribe", "resources/unsubscribe")
_UNRESTRICTED = Terms()

Emit = Callable[[bytes], Awaitable[None]]


class Work(NamedTuple):
    """The rest of a request. `finish` must be run, once; it emits nothing if cancelled."""

    finish: Callable[[Emit], Awaitable[None]]
    # How many answers are awaited. A listen has none, as it lasts for as long as its client likes.
    calls: int


Answer = bytes | Work | None


class Dispatcher(NamedTuple):
    """What all sessions share."""

    service: Service
    catalogue: Catalogue
    read_only_catalogue: Catalogue
    watcher: Watcher


@asynccontextmanager
async def open_dispatcher(service: Service) -> AsyncIterator[Dispatcher]:
    catalogues = Catalogue(service.catalogue), Catalogue(service.read_only_catalogue)
    dispatcher = Dispatcher(service, *catalogues, Watcher(service))
    async with trio.open_nursery() as nursery:
        nursery.start_soon(dispatcher.watcher.run)
        yield dispatcher
        nursery.cancel_scope.cancel()


class Session:
    """One client's conversation.

    With `stateless`, it lasts for one exchange in that revision, and needs no handshake.
    """

    def __init__(
        self, dispatcher: Dispatcher, stateless: str | None = None, terms: Terms = _UNRESTRICTED
    ) -> None:
        # A tool that is not in the catalogue cannot be called, which is all that read-only needs.
        self._catalogue = (
            dispatcher.read_only_catalogue if terms.read_only else dispatcher.catalogue
        )
        self._watcher = dispatcher.watcher
        self._caller = dispatcher.service.connect(
            reply_bytes=terms.reply_bytes, count_uses=terms.count_uses and not terms.read_only
        )
        self._login_name = terms.name
        self._lasting = stateless is None
        self._agreed = stateless
        self._client: str | None = None
        self._running: dict[Id, trio.CancelScope] = {}
        self._subscriber = Subscriber(self._watcher)
        self._listens: set[Subscriber] = set()
        # The latest request's revision, used to answer messages too malformed to name one.
        self.revision = stateless or revisions.ASSUMED

    @property
    def accepts_pings(self) -> bool:
        return self._agreed is not None and self.revision != MODERN

    def handle(self, value: Any) -> Answer:
        """Answer a parsed message or batch."""
        try:
            if isinstance(value, list):
                return self.begin_batch(value)
            request = jsonrpc.interpret(value)
        except RpcError as error:
            return self.refuse(error)
        return request and self.handle_request(request)

    def handle_request(self, request: Request) -> Answer:
        try:
            return self.begin(request)
        except RpcError as error:
            return self.refuse(error)

    def refuse(self, error: RpcError) -> bytes:
        return jsonrpc.failure(error.id, error, self.revision)

    def begin(self, request: Request) -> Answer:
        """Answer one message, or raise RpcError if it fails before reaching the service."""
        id, method, params = request
        if id is None:
            if method == _CANCELLED:
                self._cancel(params.get("requestId"))
            return None
        try:
            if revisions.is_modern(params):
                return self._begin_modern(id, method, params)
            return self._begin_legacy(id, method, params)
        except Exception as error:
            failure = _explain(method, error)
            failure.id = id
            raise failure from None

    def begin_batch(self, values: list[Any]) -> Answer:
        """Answer a batch, or raise RpcError if it is refused whole."""
        if self.revision >= revisions.NO_BATCHES:
            raise RpcError(INVALID_REQUEST, f"Revision {self.revision} has no batches.")
        if not 0 < len(values) <= MESSAGES_PER_BATCH:
            raise RpcError(INVALID_REQUEST, f"A batch holds 1 to {MESSAGES_PER_BATCH:,} messages.")
        answers = [answer for value in values if (answer := self._handle_member(value))]
        return Work(partial(_finish_batch, answers), len(answers)) if answers else None

    async def send_updates(self, emit: Emit) -> None:
        """Notify a legacy client of its subscriptions, until the session is closed."""
        async for uri in self._subscriber:
            await emit(jsonrpc.notification(_UPDATED, jsonrpc.members(uri=uri)))

    def close(self) -> None:
        """End subscriptions and listens. Calls that are running go on to their answers."""
        for subscriber in self._subscriber, *self._listens:
            subscriber.close()

    def _handle_member(self, value: object) -> Answer:
        try:
            request = jsonrpc.interpret(value)
            if request and request.id is not None and _must_come_alone(request):
                raise RpcError(INVALID_REQUEST, "This request cannot be batched.", id=request.id)
            return request and self.begin(request)
        except RpcError as error:
            return self.refuse(error)

    def _begin_modern(self, id: Id, method: str, params: Params) -> Answer:
        meta = envelope(params)
        if meta[revisions.VERSION_KEY] != MODERN:
            raise unsupported(meta[revisions.VERSION_KEY])
        self.revision = MODERN
        if method == "server/discover":
            return self._result(id, self._catalogue.discover(), MODERN)
        if method == "subscriptions/listen":
            return self._listen(id, params)
        return self._begin_shared(id, method, params, client_name(meta.get(revisions.CLIENT_KEY)))

    def _begin_legacy(self, id: Id, method: str, params: Params) -> Answer:
        if method == "ping":
            return jsonrpc.result(id, b"")
        if method == "initialize":
            return jsonrpc.result(id, self._initialize(params))
        if self._agreed:
            self.revision = self._agreed
        elif method in METHODS or method in LISTS or method in _SUBSCRIBING:
            raise RpcError(INVALID_REQUEST, 'Send "initialize" first.')
        if method in _SUBSCRIBING and self._lasting:
            uri = text(params, "uri")
            if method == "resources/subscribe":
                self._subscriber.subscribe([uri])
                return self._later(id, method, self._subscribed(uri))
            self._subscriber.unsubscribe(uri)
            return jsonrpc.result(id, b"")
        return self._begin_shared(id, method, params, self._client)

    def _begin_shared(self, id: Id, method: str, params: Params, client: str | None) -> Answer:
        if ask := METHODS.get(method):
            if self._login_name:
                # The login comes first, so that no name that a client chooses can hide it.
                client = f"{self._login_name} ({client})" if client else self._login_name
            context = Context(self._catalogue, self._caller, self.revision, client)
            return self._later(id, method, ask(context, params))
        if kind := LISTS.get(method):
            if params.get("cursor") not in (None, ""):
                raise invalid("Unknown cursor: this list has only one page.")
            return self._result(id, self._catalogue.listing(kind, self.revision), self.revision)
        raise RpcError(jsonrpc.METHOD_NOT_FOUND, f'Unknown method "{shorten(method)}".')

    def _initialize(self, params: Params) -> bytes:
        wanted = text(params, "protocolVersion")
        self.revision = wanted if wanted in revisions.LEGACY else revisions.LEGACY[-1]
        self._agreed = self.revision
        self._client = client_name(params.get("clientInfo"))
        return self._catalogue.initialize(self.revision, subscribe=self._lasting)

    async def _subscribed(self, uri: str) -> bytes:
        await self._watcher.settle([uri])
        return b""

    def _result(self, id: Id, body: bytes, revision: str) -> bytes:
        return jsonrpc.result(
            id, body + self._catalogue.modern_trailer if revision == MODERN else body
        )

    def _later(self, id: Id, method: str, pending: Awaitable[bytes]) -> Work:
        # The scope is made now, as the cancellation may be read before the task has started.
        scope = self._running[id] = trio.CancelScope()
        revision = self.revision

        async def finish(emit: Emit) -> None:
            try:
                with scope:
                    response = self._result(id, await pending, revision)
            except Exception as error:
                response = jsonrpc.failure(id, _explain(method, error), revision)
            finally:
                self._forget(id, scope)
            if not scope.cancel_called:
                await emit(response)

        return Work(finish, calls=1)

    def _listen(self, id: Id, params: Params) -> Work:
        if not isinstance(params.get("notifications"), dict):
            raise invalid('"notifications" must be an object.')
        wanted = mapping(params, "notifications").get("resourceSubscriptions")
        if not isinstance(wanted, list | None):
            raise invalid('"resourceSubscriptions" must be a list.')
        if len(self._listens) >= LISTENS_PER_SESSION:
            raise invalid(f"No more than {LISTENS_PER_SESSION} listens can be open at once.")
        uris = [as_text(uri, "resourceSubscriptions") for uri in wanted or ()]
        subscriber = Subscriber(self._watcher)
        subscriber.subscribe(uris)
        self._listens.add(subscriber)
        scope = self._running[id] = trio.CancelScope()

        async def finish(emit: Emit) -> None:
            try:
                with scope:
                    await self._stream_changes(id, uris, subscriber, emit)
            finally:
                subscriber.close()
                self._listens.remove(subscriber)
                self._forget(id, scope)

        return Work(finish, calls=0)

    async def _stream_changes(
        self, id: Id, uris: list[str], subscriber: Subscriber, emit: Emit
    ) -> None:
        try:
            await self._watcher.settle(uris)
        except Exception as error:
            await emit(jsonrpc.failure(id, _explain("subscriptions/listen", error), MODERN))
            return
        label = b'"_meta":{"%b":%b}' % (revisions.SUBSCRIPTION_KEY.encode(), jsonrpc.encode_id(id))

        async def notify(method: str, body: bytes) -> None:
            await emit(jsonrpc.notification(method, b"%b,%b" % (body, label)))

        honoured = {"resourceSubscriptions": uris} if uris else {}
        await notify(
            "notifications/subscriptions/acknowledged", jsonrpc.members(notifications=honoured)
        )
        async for uri in subscriber:
            await notify(_UPDATED, jsonrpc.members(uri=uri))
        await emit(jsonrpc.result(id, b'"resultType":"complete",%b' % label))
        if self._lasting:
            await notify(_CANCELLED, b'"requestId":%b' % jsonrpc.encode_id(id))

    def _cancel(self, id: object) -> None:
        if jsonrpc.is_id(id) and (scope := self._running.get(id)):
            scope.cancel()

    def _forget(self, id: Id, scope: trio.CancelScope) -> None:
        # A careless client may have used the id again meanwhile.
        if self._running.get(id) is scope:
            del self._running[id]


def unsupported(revision: str) -> RpcError:
    return RpcError(
        jsonrpc.UNSUPPORTED_VERSION,
        f'Unsupported protocol version "{shorten(revision)}".',
        {"supported": revisions.SUPPORTED, "requested": shorten(revision)},
    )


async def response_to(answer: Answer) -> bytes | None:
    """Wait for an answer that is one message at most."""
    if not isinstance(answer, Work):
        return answer
    emitted: list[bytes] = []

    async def keep(message: bytes) -> None:
        emitted.append(message)

    await answer.finish(keep)
    return emitted[0] if emitted else None


async def _finish_batch(answers: list[bytes | Work], emit: Emit) -> None:
    responses: list[bytes | None] = [None] * len(answers)

    async def collect(index: int) -> None:
        responses[index] = await response_to(answers[index])

    async with trio.open_nursery() as nursery:
        for index in range(len(answers)):
            nursery.start_soon(collect, index)
    if any(responses):
        await emit(b"[%b]" % b",".join(filter(None, responses)))


def _must_come_alone(request: Request) -> bool:
    return request.method == "initialize" or revisions.is_modern(request.params)


def _explain(method: str, error: Exception) -> RpcError:
    if isinstance(error, RpcError):
        return error
    if isinstance(error, InvalidRequest):
        return invalid(str(error))
    if isinstance(error, MmsError):
        return RpcError(jsonrpc.INTERNAL_ERROR, str(error))
    log_bug(method, error)
    return RpcError(jsonrpc.INTERNAL_ERROR, APOLOGY)
