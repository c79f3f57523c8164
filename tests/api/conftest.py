import ctypes
import sys
import time

import pytest

from tests.support.service import open_local

# The C runtime of Windows reads no names, only offsets. Its summer time is that of the USA.
_WINDOWS_ZONES = {
    "UTC": "UTC0",
    "Asia/Tokyo": "JST-9",
    "America/Lima": "PET5",
    "America/Los_Angeles": "PST8PDT",
}


@pytest.fixture
async def local(tmp_path):
    async with open_local(tmp_path / "memory.db") as opened:
        yield opened


@pytest.fixture
def time_zone(monkeypatch):
    """Call it with a zone's name."""
    is_windows = sys.platform == "win32"
    apply = ctypes.CDLL("ucrtbase")._tzset if is_windows else time.tzset

    def move_to(name):
        monkeypatch.setenv("TZ", _WINDOWS_ZONES[name] if is_windows else name)
        apply()

    yield move_to
    monkeypatch.undo()
    apply()
