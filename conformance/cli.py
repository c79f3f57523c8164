"""The command line."""

import argparse
import dataclasses
import io
import math
import os
import re
import shlex
import signal
import sys
from collections.abc import AsyncIterator, Sequence
from pathlib import Path

import trio

from . import report
from .check import Check
from .checks import CHECKS
from .runner import Run, run_checks
from .spec import REVISIONS
from .target import Target, Transport, origin

ENDING_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP")
INTERRUPTED = 130
PROGRESS_WIDTH = 70
EPILOG = """\
exit status: 0 if no MUST or memory check failed; 1 if one did; 2 if the server
could not be reached, lacks a --revision, stopped answering, or no check ran.

example: mms-conformance --stdio "mms --memory /tmp/scratch.db" --allow-writes
"""


def command(text: str) -> Target:
    try:
        words = shlex.split(text, posix=sys.platform != "win32")
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"cannot split the command: {error}") from error
    if not words:
        raise argparse.ArgumentTypeError("the command is empty")
    return Target(Transport.STDIO, text)


def url(text: str) -> str:
    if not origin(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not an http:// or https:// URL")
    return text


def token(text: str) -> str:
    if not re.fullmatch(r"[!-~]+", text):
        raise argparse.ArgumentTypeError("a token is visible ASCII, without the word Bearer")
    return text


def seconds(text: str) -> float:
    if not 0 < (value := float(text)) < math.inf:
        raise argparse.ArgumentTypeError("must be above 0")
    return value


def report_file(text: str) -> Path:
    if (path := Path(text)).is_dir() or not path.parent.is_dir():
        raise argparse.ArgumentTypeError(f"{text!r} is not a file in a folder that exists")
    return path


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="mms-conformance",
        description="Check an MCP server against the specification.",
        epilog=EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    server = parser.add_mutually_exclusive_group().add_argument
    server("--stdio", dest="target", type=command, metavar="COMMAND", help="start this server")
    server(
        "--url",
        dest="target",
        type=lambda text: Target(Transport.HTTP, url(text)),
        metavar="URL",
        help="a Streamable HTTP endpoint",
    )
    server(
        "--sse",
        dest="target",
        type=lambda text: Target(Transport.SSE, url(text)),
        metavar="URL",
        help="the event stream of an HTTP+SSE server",
    )
    option = parser.add_argument
    option(
        "--bearer",
        type=token,
        default=os.environ.get("CONFORMANCE_BEARER") or None,
        metavar="TOKEN",
        help="the access token (default: $CONFORMANCE_BEARER)",
    )
    option(
        "--revision",
        action="append",
        choices=REVISIONS,
        metavar="DATE",
        help=f"check only this revision; may be repeated ({', '.join(REVISIONS)})",
    )
    option(
        "-k",
        action="append",
        metavar="TEXT",
        help="only checks with this in their name; may be repeated",
    )
    option("--list", action="store_true", help="describe the checks and run none")
    option(
        "--allow-writes",
        action="store_true",
        help="run the memory profile, which writes and deletes",
    )
    option(
        "--timeout",
        type=seconds,
        default=Target.timeout,
        metavar="SECONDS",
        help="for each answer (default: %(default)g)",
    )
    option("--junit", type=report_file, metavar="FILE", help="also write a JUnit XML report")
    option("--json", type=report_file, metavar="FILE", help="also write a JSON report")
    option("-v", "--verbose", action="store_true", help="show every check in every revision")
    return parser


def main(arguments: list[str] | None = None) -> int:
    parser = build_parser()
    options = parser.parse_args(arguments)
    if not options.target and not options.list:
        parser.error("name a server with --stdio, --url or --sse")
    revisions = options.revision or REVISIONS
    checks = [
        check
        for check in CHECKS
        if any(text in check.name for text in options.k or [""])
        and any(revision in check.revisions for revision in revisions)
        and (not options.target or options.target.transport in check.transports)
    ]
    if not checks:
        parser.error("no check matches; --list shows them all")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    if options.list:
        say(*report.catalogue(checks))
        return 0
    target = dataclasses.replace(
        options.target,
        bearer=options.bearer,
        timeout=options.timeout,
        allow_writes=options.allow_writes,
    )
    run = trio.run(run_until_signalled, target, checks, revisions)
    show_progress("")
    if run is None:
        return INTERRUPTED
    for revision in run.not_offered.keys() & (options.revision or ()):
        run.obstacles[revision] = "this revision was asked for, but is not offered"
    say(*report.as_text(run, verbose=options.verbose))
    for path, render in ((options.json, report.as_json), (options.junit, report.as_junit)):
        try:
            if path:
                path.write_bytes(render(run))
        except OSError as error:
            parser.exit(2, f"cannot write {path}: {error.strerror}\n")
    return run.exit_status


async def run_until_signalled(
    target: Target, checks: Sequence[Check], revisions: Sequence[str]
) -> Run | None:
    """Return None if a signal ended the run, once its entities and its server are gone."""
    interruption = trio.CancelScope()
    # One that is ignored, as under nohup, stays ignored.
    heeded = [
        number
        for number in signal.Signals
        if number.name in ENDING_SIGNALS and signal.getsignal(number) != signal.SIG_IGN
    ]

    def on_check(revision: str, check: Check) -> None:
        show_progress(f"{revision}  {checks.index(check) + 1}/{len(checks)}  {check.name}")

    async def watch(signals: AsyncIterator[int]) -> None:
        async for _ in signals:
            interruption.cancel()

    with trio.open_signal_receiver(*heeded) as signals:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(watch, signals)
            run = await run_checks(target, checks, revisions, on_check, interruption)
            nursery.cancel_scope.cancel()
    return None if interruption.cancel_called else run


def show_progress(line: str) -> None:
    """One line on a terminal, written over the last."""
    if sys.stderr.isatty():
        print(f"\r{line:<{PROGRESS_WIDTH}}", end="\r", file=sys.stderr, flush=True)


def say(*lines: str) -> None:
    try:
        print(*lines, sep="\n", flush=True)
    except BrokenPipeError:
        # The reader has left, as `head` does. The run still cleans up and writes its files.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
