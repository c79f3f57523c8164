"""What the protocol needs from the application behind it."""

from collections.abc import Awaitable, Mapping
from typing import Any, NamedTuple, Protocol


class Terms(NamedTuple):
    """How one connection is served: what its login allows, and what its client asked for."""

    name: str = ""  # of the token or login, for history
    read_only: bool = False
    reply_bytes: int | None = None  # None for the server's own budget
    count_uses: bool = True


class Caller(Protocol):
    """One connection's way into the service.

    These methods are not `async`: a call takes its place in line at once, so that calls take
    effect in the order made however their tasks are scheduled. Await the result exactly once.
    Cancelling that wait drops a call that has not begun and interrupts a read, while a write
    that has begun ends whole.

    Names of tools and prompts are those in the catalogue; the protocol refuses any other. The
    wait raises `mms.errors.MmsError` for a failure that the client should be told about.
    """

    def call_tool(
        self, name: str, arguments: Mapping[str, Any], client: str | None
    ) -> Awaitable[bytes]:
        """The tool's result: one compact JSON object, in UTF-8."""

    def read_resource(self, uri: str) -> Awaitable[bytes]:
        """The resource as JSON in UTF-8, or `mms.errors.NotFound`."""

    def get_prompt(self, name: str, arguments: Mapping[str, str]) -> Awaitable[str]:
        """The text of the prompt's one user message."""

    def complete(self, reference: str, argument: str, typed: str) -> Awaitable[list[str]]:
        """Up to 101 values for an argument of a prompt (by name) or template (by its URI)."""


class Service(Protocol):
    @property
    def catalogue(self) -> Mapping[str, Any]:
        """`serverInfo`, `instructions`, `tools`, `resources`, `resourceTemplates` and `prompts`.

        Each is in its wire form, with every field that the newest revision has.
        """

    @property
    def read_only_catalogue(self) -> Mapping[str, Any]:
        """The same for a caller that may not write. `withheldTools` names those left out."""

    def connect(self, *, reply_bytes: int | None = None, count_uses: bool = True) -> Caller:
        """A new caller. It is cheap and needs no closing."""

    async def wait_for_change(self, seen: object) -> object:
        """Wait until resources may differ from when `seen` was returned, by any process's doing.

        Returns the value to pass next time; given None, it returns at once.
        """

    async def fingerprint(self, uri: str) -> object:
        """A value that differs whenever the resource does. Any URI has one."""
