"""Rules that bind every message, held against all that the server sent in a revision."""

import contextlib
import math
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from .. import survey
from ..check import (
    HTTP,
    MUST,
    SHOULD,
    SSE,
    STDIO,
    Body,
    Check,
    Level,
    Needs,
    check,
    shared,
    some,
)
from ..client import Client
from ..links.inbox import Frame
from ..messages import (
    Json,
    Message,
    as_text,
    dig,
    is_anonymous_error,
    is_notification,
    is_response,
    members,
    objects,
    show,
)
from ..shapes import BadShape, null_fields, parse_result, parse_unprompted
from ..spec import LEGACY, REVISIONS, V2024_11, V2025_03, V2025_06, Place, since
from ..target import Transport
from ..tool_schemas import is_of_type
from ..verdicts import Failure, Skip
from .jsonrpc import ENCODING, ERRORS, RESPONSE
from .modern import META_NAME, META_PREFIX
from .stdio import FRAMING
from .utilities import PROGRESS

MESSAGES = {V2024_11: "basic/messages", V2025_03: "basic#messages"}
ANYTHING = "(the requests of the checks above)"

# For each notification: the capability that announces it, and the filter that asks for it.
CHANGES = {
    "notifications/tools/list_changed": (("tools", "listChanged"), "toolsListChanged"),
    "notifications/prompts/list_changed": (("prompts", "listChanged"), "promptsListChanged"),
    "notifications/resources/list_changed": (("resources", "listChanged"), "resourcesListChanged"),
    "notifications/resources/updated": (("resources", "subscribe"), "resourceSubscriptions"),
}
CONTENT_SINCE = {"audio": V2025_03, "resource_link": V2025_06}


class Heard(NamedTuple):
    message: Message
    request: Message | None  # the one that it answers

    @property
    def result(self) -> Message:
        return members(self.message.get("result"))

    def require(self, condition: object, expected: str) -> None:
        if not condition:
            raise Failure(
                show(self.request) if self.request else ANYTHING, expected, show(self.message)
            )


@shared
async def frames(client: Client) -> list[Frame]:
    """Touch each feature, so that there is something to judge even if no other check ran."""
    samples = (
        survey.tool_results,
        survey.resource_contents,
        survey.prompt_results,
        survey.completions,
    )
    for sample in (survey.listings, *samples):
        with contextlib.suppress(Failure, Skip):
            await sample(client)
    with contextlib.suppress(Failure, Skip):
        await client.ensure_connected()
        await client.ask(f"no/{survey.NOTHING}")
    await client.close()  # and so hear whatever the server says last
    return client.journal.frames


async def heard(client: Client) -> list[Heard]:
    def request_for(message: Message) -> Message | None:
        names_one = is_response(message) and not is_anonymous_error(message)
        return client.journal.request_for(message.get("id")) if names_one else None

    return [
        Heard(message, request_for(message))
        for frame in await frames(client)
        for message in frame.messages
    ]


async def results(client: Client) -> list[Heard]:
    return [each for each in await heard(client) if each.request and "result" in each.message]


async def errors(client: Client) -> list[Heard]:
    return some((each for each in await heard(client) if "error" in each.message), "no error came")


def audit(
    name: str,
    level: Level,
    place: Place,
    revisions: Iterable[str] = REVISIONS,
    transports: Iterable[Transport] = tuple(Transport),
) -> Callable[[Body], Check]:
    """Declare a check that reads the journal, and so needs no live connection."""
    return check(name, level, place, revisions, transports, needs=Needs.REVISION)


async def require_only_messages(client: Client) -> None:
    for frame in await frames(client):
        values = frame.value if isinstance(frame.value, list) else [frame.value]
        if not all({"method", "result", "error"} & members(value).keys() for value in values):
            raise Failure(ANYTHING, "a JSON-RPC message", as_text(frame.raw) or "an empty line")


@audit("stdio/clean-stdout", MUST, FRAMING, transports=STDIO)
async def clean_stdout(client: Client) -> None:
    """Every line of stdout is one whole message."""
    await require_only_messages(client)


@audit("stdio/final-newline", MUST, FRAMING, transports=STDIO)
async def final_newline(client: Client) -> None:
    """The last message ends with a newline too."""
    for frame in await frames(client):
        if not frame.complete:
            raise Failure(ANYTHING, "a newline", f"the end of stdout after {as_text(frame.raw)}")


@audit("traffic/only-messages", MUST, MESSAGES, transports=HTTP + SSE)
async def only_messages(client: Client) -> None:
    """Every successful body and every `message` event holds JSON-RPC."""
    await require_only_messages(client)


@audit("traffic/utf-8", MUST, ENCODING)
async def utf_8(client: Client) -> None:
    """Every message is valid UTF-8."""
    for frame in await frames(client):
        try:
            frame.raw.decode()
        except UnicodeDecodeError as error:
            raise Failure(ANYTHING, f"UTF-8 at byte {error.start}", as_text(frame.raw)) from error


@audit("traffic/jsonrpc-member", MUST, RESPONSE)
async def jsonrpc_member(client: Client) -> None:
    """Every message has `"jsonrpc": "2.0"`."""
    for each in await heard(client):
        each.require(each.message.get("jsonrpc") == "2.0", '"jsonrpc":"2.0"')


@audit("traffic/result-or-error", MUST, RESPONSE)
async def result_or_error(client: Client) -> None:
    """A response has a result or an error, never both."""
    for each in await heard(client):
        if is_response(each.message):
            each.require(
                ("result" in each.message) != ("error" in each.message), "one of result and error"
            )


@audit("traffic/error-object", MUST, ERRORS)
async def error_object(client: Client) -> None:
    """An error has an integer code and a message."""
    for each in await errors(client):
        error = members(each.message["error"])
        well_formed = is_of_type(error.get("code"), "integer") and isinstance(
            error.get("message"), str
        )
        each.require(well_formed, "an integer `code` and a string `message`")


@audit("traffic/no-stray-response", MUST, RESPONSE)
async def no_stray_response(client: Client) -> None:
    """Every response answers a request. Only a malformed one earns an error without an id."""
    allowance = client.journal.malformed
    for frame in await frames(client):
        for message in filter(
            lambda m: is_response(m) and {"result", "error"} & m.keys(), frame.messages
        ):
            if not is_anonymous_error(message):
                Heard(message, None).require(
                    client.journal.request_for(message.get("id")), "the id of a request"
                )
            elif frame.status in (None, 200):
                allowance -= 1
                Heard(message, None).require(allowance >= 0, "no response to a notification")


@audit("traffic/one-response", MUST, RESPONSE)
async def one_response(client: Client) -> None:
    """No request is answered twice."""
    answered = set()
    for each in await heard(client):
        if each.request:
            each.require(show(each.request["id"]) not in answered, "one response, not two")
            answered.add(show(each.request["id"]))


@audit("traffic/no-null-fields", MUST, "schema")
async def no_null_fields(client: Client) -> None:
    """An optional field is left out, not sent as null."""
    for each in await results(client):
        with contextlib.suppress(BadShape):
            model = parse_result(dig(each.request, "method"), client.revision, each.result)
            nulls = sorted(set(null_fields(model)))
            each.require(not nulls, f"no null as {', '.join(nulls)}")


@audit("traffic/server-messages", MUST, "schema")
async def server_messages(client: Client) -> None:
    """The server's own notifications and requests fit the schema."""
    own = (each for each in await heard(client) if not is_response(each.message))
    for each in some(own, "the server sent only responses"):
        try:
            parse_unprompted(each.message, client.revision)
        except BadShape as error:
            each.require(False, str(error))
        if each.message["method"] in (*CHANGES, "notifications/message", "notifications/progress"):
            each.require(is_notification(each.message), "a notification, which has no id")


def content_blocks(result: Message) -> Iterator[Json]:
    yield from objects(result.get("content"))
    yield from (message.get("content") for message in objects(result.get("messages")))


@audit("traffic/content-of-revision", SHOULD, "basic/lifecycle#operation", [V2024_11, V2025_03])
async def content_of_revision(client: Client) -> None:
    """No content is of a type that came after the negotiated revision."""
    for each in await results(client):
        for block in content_blocks(each.result):
            kind = str(dig(block, "type"))
            each.require(
                CONTENT_SINCE.get(kind, "") <= client.revision, f"no {kind} in {client.revision}"
            )


@audit("traffic/meta-keys", MUST, "basic#_meta", since(V2025_06))
async def meta_keys(client: Client) -> None:
    """A key in a result's `_meta` is a name with an optional dotted prefix."""
    for each in await results(client):
        for key in members(each.result.get("_meta")):
            each.require(
                re.fullmatch(f"(?:{META_PREFIX})?{META_NAME}", key), f"a valid key, not {show(key)}"
            )


@audit("traffic/logging-declared", MUST, "server/utilities/logging#capabilities")
async def logging_declared(client: Client) -> None:
    """Only a server that declares `logging` sends log messages."""
    for each in await heard(client):
        if each.message.get("method") == "notifications/message":
            each.require(
                client.capability("logging") is not None, "no logs, as `logging` is not declared"
            )


@audit("traffic/changes-declared", SHOULD, "basic/lifecycle#operation", LEGACY)
async def changes_declared(client: Client) -> None:
    """A change is announced only under the capability that promises it."""
    for each in await heard(client):
        if change := CHANGES.get(str(each.message.get("method"))):
            each.require(
                client.capability(*change[0]), f"none, as {'.'.join(change[0])} is not declared"
            )


@audit("traffic/client-capabilities", SHOULD, "basic/lifecycle#operation", LEGACY)
async def client_capabilities(client: Client) -> None:
    """A client that declared no capabilities is not asked for roots, sampling or elicitation."""
    for each in await heard(client):
        feature = str(each.message.get("method")).partition("/")[0]
        each.require(
            feature not in ("roots", "sampling", "elicitation"), f"no request for {feature}"
        )


@audit("progress/active-token", MUST, PROGRESS)
async def active_token(client: Client) -> None:
    """Progress names the token of a request that is still unanswered."""
    everything = await heard(client)
    tokens = (
        dig(request, "params", "_meta", "progressToken")
        for request in client.journal.requests.values()
    )
    active = {show(token) for token in tokens if token is not None}
    for each in everything:
        active.discard(show(dig(each.request, "params", "_meta", "progressToken")))
        if each.message.get("method") == "notifications/progress":
            each.require(
                show(dig(each.message, "params", "progressToken")) in active,
                "the token of a request in progress",
            )


@audit("progress/increases", MUST, PROGRESS)
async def increases(client: Client) -> None:
    """Each progress notification reports more than the last."""
    latest: dict[str, float] = {}
    reports = (
        e for e in await heard(client) if e.message.get("method") == "notifications/progress"
    )
    for each in some(reports, "the server reported no progress"):
        token, value = (dig(each.message, "params", key) for key in ("progressToken", "progress"))
        before = latest.get(show(token), -math.inf)
        each.require(is_of_type(value, "number") and value > before, f"progress above {before}")
        latest[show(token)] = value
