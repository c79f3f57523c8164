"""A real mms process with OAuth on."""

import os
import re
import subprocess
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.oauth.flows import PASSWORD, USER
from tests.support.process import MMS


@dataclass
class Server:
    issuer: str
    url: str
    store: Path
    log: Path


@contextmanager
def run_server(folder, *flags, **variables):
    """The process is killed at the end, with no chance to tidy up."""
    log = folder / "log"
    command = [*MMS, "-t", "http", "-p", "0", "-m", folder / "memory.db"]
    env = os.environ | {"OAUTH_USER": USER, "OAUTH_PASS": PASSWORD} | variables
    with (
        log.open("wb") as stderr,
        subprocess.Popen([*command, *flags], env=env, stderr=stderr) as process,
    ):
        try:
            while not (url := re.search(r"at ((http://[\d.:]+)/\w+)\s", log.read_text())):
                assert process.poll() is None, log.read_text()
                time.sleep(0.02)
            yield Server(url[2], url[1], folder / "memory.oauth.db", log)
        finally:
            process.kill()
