import pytest

from tests.protocol.conftest import service as service
from tests.transports.servers import serving


@pytest.fixture
async def http(service):
    async with serving(service) as http:
        yield http
