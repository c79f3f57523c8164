"""Reporting a bug in mms without repeating the data that met it."""

import logging
import traceback

logger = logging.getLogger(__name__)

APOLOGY = "mms failed because of a bug of its own. Its log says where."


def log_bug(doing: str, error: BaseException) -> None:
    """Log where it was raised. Its message is left out, since that may quote a memory."""
    if isinstance(error, BaseExceptionGroup):
        for member in error.exceptions:
            log_bug(doing, member)
        return
    frames = "".join(traceback.format_tb(error.__traceback__)).rstrip()
    logger.error("A bug in mms failed %s: %s at\n%s", doing, type(error).__name__, frames)
