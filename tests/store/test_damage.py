"""Bytes that changed inside values, where SQLite sees nothing wrong."""

import random
from contextlib import closing, suppress

import pytest

from mms.errors import MmsError
from mms.store.errors import Damaged
from mms.store.transfer.import_export import exported
from tests.files.support import options, serve
from tests.store.test_released_memory import RELEASED
from tests.support.files import connect
from tests.support.graphs import entity


@pytest.fixture
async def path(tmp_path):
    async with serve(tmp_path / "memory.db") as memory:
        await memory.create_entities(entities=[entity("Ash", "Sings", tags=["art"])])
    return tmp_path / "memory.db"


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE edit SET new = replace(new, ':', ';')",
        "UPDATE edit SET kind = 'obsexvation'",
        "UPDATE entity SET created_at = x'00'",
    ],
)
async def test_a_bad_value_is_called_damage(path, damage):
    with closing(connect(path)) as db:
        db.execute(damage)
    async with serve(path) as memory:

        async def read_everything():
            await memory.read_history()
            await memory.open_nodes(names=["Ash"], details=True)

        with pytest.raises(Damaged):
            await read_everything()


async def test_a_bug_is_not(path):
    async with serve(path) as memory:
        with pytest.raises(ZeroDivisionError):
            await memory.store.read(lambda db: 1 / 0)


async def test_random_damage_gives_an_export_or_a_message(path):
    refused = 0
    for original in path.read_bytes(), RELEASED.read_bytes():
        places = [place for place, byte in enumerate(original) if byte]
        for seed in range(30):
            rng, data = random.Random(seed), bytearray(original)
            for place in rng.sample(places, 4):
                data[place] = rng.randrange(128)
            path.write_bytes(data)
            refused += 1
            with suppress(MmsError):
                list(exported(options(path), "jsonl"))
                refused -= 1
    assert 0 < refused < 60
