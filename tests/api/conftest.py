import pytest

from tests.support.service import open_local


@pytest.fixture
async def local(tmp_path):
    async with open_local(tmp_path / "memory.db") as opened:
        yield opened
