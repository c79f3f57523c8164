"""Running the suite from a test."""

import contextlib
import shlex
import subprocess
import sys
from pathlib import Path

from conformance import report
from conformance.checks import CHECKS
from conformance.runner import Status, run_checks
from conformance.spec import REVISIONS
from conformance.target import Target, Transport
from tests.conformance.small_http import TOKEN, serving

PATIENT = 30  # for runs in which nothing should time out, on a machine however busy
command_line = subprocess.list2cmdline if sys.platform == "win32" else shlex.join


def small_command(fault, folder, *more):
    script = Path(__file__).with_name("small_stdio.py")
    return command_line(
        [sys.executable, "-S", str(script), fault, str(folder / "memory.json"), *more]
    )


@contextlib.contextmanager
def small_target(transport, folder, fault="", *, protected=False, contrary=False, **options):
    options = {"timeout": PATIENT, "allow_writes": True} | options
    if transport is Transport.STDIO:
        yield Target(transport, small_command(fault, folder, *["contrary"] * contrary), **options)
        return
    with serving(fault, protected=protected, contrary=contrary) as server:
        path = "/mcp" if transport is Transport.HTTP else "/sse"
        yield Target(transport, server.url + path, TOKEN if protected else None, **options)


def run(target, *names, revisions=REVISIONS):
    """Run the checks whose names begin with one of these, or all."""
    return run_checks(target, [c for c in CHECKS if c.name.startswith(names or "")], revisions)


def complaints(result):
    described = [
        report.describe(o, result) + f"\n      in {o.revision}"
        for o in result.having(Status.FAIL, Status.WARN)
    ]
    return "\n".join([*described, *result.obstacles.values()])


def names(result, *statuses):
    return {outcome.check.name for outcome in result.having(*statuses)}
