from contextlib import closing

import pytest

from tests.search.memory import Memory


@pytest.fixture
def memory():
    made = Memory()
    with closing(made.db):
        yield made
