"""Whom "I", "me" and "my" mean."""

import pytest

from mms.search.owner import owner_ids


@pytest.mark.parametrize("name", ["me", "ME", "User", "default_user", "Default User"])
def test_a_name_or_an_alias_marks_the_owner(memory, name):
    memory.create({"Bo": [], "Ash": [], "User guide": []}, type="user story")
    assert owner_ids(memory.db) == []
    memory.call("update_entities", name="Ash", aliases=[name])
    assert owner_ids(memory.db) == [2]
    memory.call("update_entities", name="Ash", aliases=["A"])
    memory.create({name: []})
    assert owner_ids(memory.db) == [4]


def test_the_type_marks_the_owner_unless_many_have_it(memory):
    memory.create({"Ash": []}, type="User")
    memory.create({"me": []})
    assert owner_ids(memory.db) == [2, 1]
    memory.create({"Bo": [], "Cy": [], "Di": []}, type="user")
    assert owner_ids(memory.db) == [2]
