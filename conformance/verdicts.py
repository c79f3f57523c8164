"""The ways in which a check ends, other than by passing."""


class Failure(Exception):
    """The server broke a rule."""

    def __init__(self, sent: str, expected: str, received: str, status: int | None = None) -> None:
        super().__init__(f"expected {expected}; received {received}")
        self.sent = sent
        self.expected = expected
        self.received = received
        self.status = status


class Skip(Exception):
    """The rule has nothing to judge here. The message says why."""
