import pytest

from tests.notes.support import Memory


@pytest.fixture
def memory(tmp_path):
    return Memory(tmp_path / "memory.db")
