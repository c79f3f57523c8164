import time

import pytest

from tests.support.service import open_local


@pytest.fixture
async def local(tmp_path):
    async with open_local(tmp_path / "memory.db") as opened:
        yield opened


@pytest.fixture
def time_zone(monkeypatch):
    """Call it with a zone's name. On Windows, which has no tzset, it does nothing."""
    apply = getattr(time, "tzset", lambda: None)

    def move_to(name):
        monkeypatch.setenv("TZ", name)
        apply()

    yield move_to
    monkeypatch.undo()
    apply()
