import pytest

from mms.protocol.dispatcher import open_dispatcher
from tests.protocol.peer import Peer, open_rigged


@pytest.fixture
async def service(tmp_path):
    async with open_rigged(tmp_path) as service:
        yield service


@pytest.fixture
async def dispatcher(service):
    async with open_dispatcher(service) as dispatcher:
        yield dispatcher


@pytest.fixture
async def peer(dispatcher, nursery):
    return Peer(dispatcher, nursery)
