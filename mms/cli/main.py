"""The entry point: read the command line, run one command, and turn failures into one line."""

import gc
import io
import os
import sys

from mms.cli.commands import SERVE, load
from mms.cli.parsing import command_named, parse
from mms.errors import MmsError, UsageError

_INTERRUPTED = 130
_PIPE_CLOSED = 141
# A large call makes many objects and few cycles. Python's 700 would look them over many times.
_OBJECTS_PER_COLLECTION = 20_000
# A small call waits this long for a busy thread each time it comes back from SQLite or a socket.
_THREAD_TURN_SECONDS = 0.0002


def main() -> int:
    if sys.stdout is None:
        sys.exit("mms: Standard output is closed.")
    # Memories are in any script, whatever the locale or code page says of a pipe.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        status = _run(sys.argv[1:])
        sys.stdout.flush()
    except* BrokenPipeError:
        status = _PIPE_CLOSED
    except* KeyboardInterrupt:
        status = _INTERRUPTED
    except* (MmsError, OSError) as failures:
        status = _report(failures)
    # To a client, 2 from a hook is an order to block the user's prompt.
    if status and _is_hook(sys.argv[1:], status):
        status = 0
    _settle_output()
    # Everything is closed by now, so the collection at exit would only make the caller wait.
    gc.freeze()
    return status


def _is_hook(words: list[str], status: int) -> bool:
    """After a flag that it doesn't take, as in `mms --read-only hook`, no command is recognised."""
    name = command_named(words)
    return name == "hook" or (name == SERVE and status == 2 and "hook" in words)


def _run(words: list[str]) -> int:
    # Parsing imports the command, which makes many objects and no garbage to collect.
    gc.disable()
    invocation = parse(words, os.environ)
    if isinstance(invocation, str):
        sys.stdout.write(invocation)
        return 0
    gc.freeze()
    gc.enable()
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    sys.setswitchinterval(_THREAD_TURN_SECONDS)
    if invocation.name != "hook":
        _start_logging(invocation.settings.log_level)
    return load(invocation.name).run(invocation.settings, **invocation.own) or 0


def _start_logging(level: str) -> None:
    import logging

    logging.basicConfig(format="mms: %(message)s")
    # Libraries stay at warnings: their debugging lines can hold requests and tokens.
    logging.getLogger("mms").setLevel(level.upper())


def _report(failure: BaseException) -> int:
    from mms.cli.terminal import printable

    while isinstance(failure, BaseExceptionGroup):
        failure = failure.exceptions[0]
    message = str(failure)
    if isinstance(failure, OSError) and failure.strerror:
        message = ": ".join(str(part) for part in (failure.filename, failure.strerror) if part)
    print(f"mms: {printable(message)}", file=sys.stderr)
    return 2 if isinstance(failure, UsageError) else 1


def _settle_output() -> None:
    """Python flushes once more as it exits, and would report a closed pipe or full disk again."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
