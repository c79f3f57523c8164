from contextlib import closing

import pytest

from mms.times import start_of
from tests.search.memory import Memory


@pytest.fixture
def memory():
    """On Monday 9 March 2026, with Ash as its owner."""
    memory = Memory()
    memory.now = start_of("2026-03-09") + 36_000_000
    memory.create({"Ash": []}, type="person")
    memory.call("update_entities", name="Ash", aliases=["me"])
    with closing(memory.db):
        yield memory
