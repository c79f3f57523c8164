"""A logger for modules that a hook loads. Importing `logging` would add a tenth to its run."""

from typing import TYPE_CHECKING, Any, cast

if TYPE_CHECKING:
    from logging import Logger


class _LazyLogger:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        import logging

        return getattr(logging.getLogger(self._name), attribute)


def get_logger(name: str) -> "Logger":
    return cast("Logger", _LazyLogger(name))
