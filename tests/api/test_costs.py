"""The work that SQLite does for a call must not grow with what the call leaves alone."""

import pytest

from tests.search.memory import Memory

MANY = [f"Fact {number}" for number in range(500)]


def steps(memory, tool, **arguments):
    counted = []
    memory.db.set_progress_handler(lambda: bool(counted.append(1)), 1)
    memory.call(tool, **arguments)
    memory.db.set_progress_handler(None, 0)
    return len(counted)


@pytest.mark.parametrize(
    ("name", "period"),
    [
        ("Ash", {"validFrom": "2010-01-01", "validUntil": "2010-12-31"}),
        ("Bo", {"validUntil": "2999-01-01"}),
        ("Bo", {"validFrom": "2999-01-01"}),
    ],
)
def test_opening_walks_over_neither_the_past_nor_the_plans_of_others(name, period):
    memory = Memory()
    memory.create({"Ash": ["Sails"], "Bo": []})
    before = steps(memory, "open_nodes", names=["Ash"])

    memory.add(name, *MANY, **period)

    assert steps(memory, "open_nodes", names=["Ash"]) < before * 1.2
