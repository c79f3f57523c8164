"""Sessions on Streamable HTTP, from 2025-03-26 to 2025-11-25."""

import re
import uuid
from typing import NamedTuple

from ..check import HTTP, MUST, SHOULD, check, shared
from ..client import Client
from ..links.http import HttpExchange
from ..verdicts import Skip
from .http import WITH_SESSIONS, endpoint, response_of

SESSIONS = "basic/transports#session-management"
SHORTEST_SECURE_ID = 16  # with fewer visible characters, an id cannot hold even 100 bits


def session_id(client: Client) -> str:
    if (session := endpoint(client).session) is None:
        raise Skip("the server issues no session ids")
    return session


@check("session/id-characters", MUST, SESSIONS, WITH_SESSIONS, HTTP)
async def id_characters(client: Client) -> None:
    """A session id is made of visible ASCII."""
    visible = re.fullmatch(r"[!-~]+", session_id(client))
    response_of(client.greeting).require(visible, "an id of the characters 0x21 to 0x7E")


@check("session/id-unguessable", SHOULD, SESSIONS, WITH_SESSIONS, HTTP)
async def id_unguessable(client: Client) -> None:
    """A session id is long enough to be cryptographically secure."""
    long_enough = len(session_id(client)) >= SHORTEST_SECURE_ID
    response_of(client.greeting).require(long_enough, f"{SHORTEST_SECURE_ID} characters or more")


@check("session/id-unique", SHOULD, SESSIONS, WITH_SESSIONS, HTTP)
async def id_unique(client: Client) -> None:
    """Each session gets an id of its own."""
    first = session_id(client)
    await client.connect()
    response_of(client.greeting).require(session_id(client) != first, "a new session id")


@check("session/id-required", SHOULD, SESSIONS, WITH_SESSIONS, HTTP)
async def id_required(client: Client) -> None:
    """A server that needs the session id answers a request without one with 400."""
    session_id(client)
    request = client.simplest()
    response = await client.http("POST", request, {"Mcp-Session-Id": None})
    if response.succeeded and (await client.reply(request, response)).succeeded:
        raise Skip("the server does not need the session id")
    response.require_status(400)


@check("session/unknown-id", SHOULD, SESSIONS, WITH_SESSIONS, HTTP)
async def unknown_id(client: Client) -> None:
    """An id that the server does not know, as after a restart, gets 404."""
    session_id(client)
    response = await client.http("POST", client.simplest(), {"Mcp-Session-Id": str(uuid.uuid4())})
    response.require_status(404)


class Deletion(NamedTuple):
    response: HttpExchange
    later_post: HttpExchange
    later_get: HttpExchange
    bystander: HttpExchange


@shared
async def deletion(client: Client) -> Deletion:
    session_id(client)
    async with client.another() as leaving:
        await leaving.connect()
        return Deletion(
            await endpoint(leaving).end_session(),
            await leaving.http("POST", leaving.simplest()),
            await leaving.http("GET"),
            await client.http("POST", client.simplest()),
        )


async def ended_session(client: Client) -> Deletion:
    found = await deletion(client)
    if not found.response.succeeded:
        raise Skip("the server does not let a client end its session")
    return found


@check("session/delete", SHOULD, SESSIONS, WITH_SESSIONS, HTTP)
async def delete(client: Client) -> None:
    """DELETE ends the session, or gets 405."""
    response = (await deletion(client)).response
    response.require(response.succeeded or response.status == 405, "HTTP 2xx or 405")


@check("session/ended-post", MUST, SESSIONS, WITH_SESSIONS, HTTP)
async def ended_post(client: Client) -> None:
    """A POST in a session that has ended gets 404, which tells the client to start another."""
    (await ended_session(client)).later_post.require_status(404)


@check("session/ended-get", MUST, SESSIONS, WITH_SESSIONS, HTTP)
async def ended_get(client: Client) -> None:
    """A session that has ended cannot open a stream: 404, or 405 where there are none."""
    (await ended_session(client)).later_get.require_status(404, 405)


@check("session/independent", SHOULD, SESSIONS, WITH_SESSIONS, HTTP)
async def independent(client: Client) -> None:
    """One session outlives the start and end of another."""
    bystander = (await deletion(client)).bystander
    await client.connect()  # for the next check, should this session be gone
    bystander.require_status(200)
