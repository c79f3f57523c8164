import json

import pytest

from mms.cli.commands import load
from mms.cli.parsing import parse
from tests.protocol.conftest import service as service


@pytest.fixture
def mms(capsys):
    """Runs a command in this process, and returns its output. A failure is raised."""

    def run(*words, **environment):
        name, settings, own = parse([*map(str, words)], environment)
        load(name).run(settings, **own)
        return capsys.readouterr().out

    return run


@pytest.fixture
def access(mms, tmp_path):
    def run(*words):
        output = mms("access", "-m", tmp_path / "memory.db", *words)
        return json.loads(output) if "--json" in words else output.removesuffix("\n")

    return run
