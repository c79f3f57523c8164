"""Giving up on blocking work that cannot be interrupted, in a process that is about to end."""

import threading
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def within(seconds: float | None, work: Callable[[], T], too_slow: Exception) -> T:
    """Return or raise as `work` does, or raise `too_slow` and leave it on a daemon thread."""
    results: list[T] = []
    errors: list[BaseException] = []

    def run() -> None:
        try:
            results.append(work())
        except BaseException as error:
            errors.append(error)

    worker = threading.Thread(target=run, daemon=True)
    worker.start()
    worker.join(seconds)
    if results:
        return results[0]
    raise errors[0] if errors else too_slow
