"""Running the real command, in a pipe or on a terminal."""

import json
import os
import subprocess

import pytest

from mms.cli.commands import load
from mms.cli.parsing import parse
from tests.support.process import MMS, run_mms

unix_only = pytest.mark.skipif(os.name != "posix", reason="needs Unix terminals, modes or signals")


def mms(*words, status=0, **options):
    done = run_mms(*words, **options)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def run_here(*words, **variables):
    """In this process, which is quicker. `variables` are only those that stand for flags."""
    name, settings, own = parse([str(word) for word in words], variables)
    return load(name).run(settings, **own)


def call(path, tool, /, **arguments):
    return json.loads(mms("call", tool, "-m", path, input=json.dumps(arguments)).stdout)


def on_terminal(*words, columns=80, **variables):
    """What a terminal of that width would be sent."""
    import pty
    import termios

    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, columns))
    env = os.environ | {"TERM": "xterm", "NO_COLOR": ""} | variables
    command = [*MMS, *map(str, words)]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=env):
        os.close(theirs)
        shown = b""
        try:
            while chunk := os.read(ours, 65536):
                shown += chunk
        except OSError:  # how Linux says that the other side has closed
            pass
    os.close(ours)
    return shown.decode().replace("\r\n", "\n")
