import pytest

from tests.oauth.site import open_site


@pytest.fixture
def store(tmp_path):
    return tmp_path / "memory.oauth.db"


@pytest.fixture
async def site(store):
    async with open_site(store) as site:
        yield site


@pytest.fixture
async def client(site):
    return await site.register(client_name="Example")
