"""What a check is, and how one is declared."""

import functools
import inspect
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from typing import TypeVar, cast

from .client import Client
from .spec import REVISIONS, Place
from .target import Transport
from .verdicts import Failure, Skip

T = TypeVar("T")
Body = Callable[[Client], Awaitable[None]]

STDIO = (Transport.STDIO,)
HTTP = (Transport.HTTP,)
SSE = (Transport.SSE,)


class Level(StrEnum):
    MUST = "MUST"
    SHOULD = "SHOULD"
    MEMORY = "MEMORY"


MUST, SHOULD, MEMORY = Level


class Needs(Enum):
    """What must hold before a check can run."""

    CONNECTION = auto()  # the client is connected and past the handshake
    REVISION = auto()  # the server offers the revision; the check makes its own connection
    RESPONSE = auto()  # the server speaks HTTP, if only to refuse the handshake


@dataclass(frozen=True)
class Check:
    name: str
    level: Level
    place: Place
    rule: str
    revisions: tuple[str, ...]
    transports: tuple[Transport, ...]
    once: bool
    needs: Needs
    run: Body


def check(
    name: str,
    level: Level,
    place: Place,
    revisions: Iterable[str] = REVISIONS,
    transports: Iterable[Transport] = tuple(Transport),
    *,
    once: bool = False,
    needs: Needs = Needs.CONNECTION,
) -> Callable[[Body], Check]:
    """Declare a check, whose docstring states its rule.

    `once` runs it in the newest revision that applies, not in each.
    """

    def declare(body: Body) -> Check:
        rule = " ".join((inspect.getdoc(body) or "").partition("\n\n")[0].split())
        scope = tuple(revisions), tuple(transports)
        return Check(name, level, place, rule, *scope, once, needs, body)

    return declare


def shared(find: Callable[[Client], Awaitable[T]]) -> Callable[[Client], Awaitable[T]]:
    """Ask the server once per revision for something that several checks look at."""

    @functools.wraps(find)
    async def recall(client: Client) -> T:
        if find not in client.findings:
            try:
                client.findings[find] = await find(client)
            except (Failure, Skip) as verdict:
                client.findings[find] = verdict
        if isinstance(finding := client.findings[find], Failure | Skip):
            raise finding
        return cast(T, finding)

    return recall


def some(items: Iterable[T], otherwise: str) -> list[T]:
    """Return the items to judge. With none, the check is skipped instead of passing idly."""
    if found := list(items):
        return found
    raise Skip(otherwise)
