import pytest

from scripts import crash


def test_kill_9_loses_nothing_acknowledged_and_leaves_nothing_half_done(tmp_path):
    acknowledged = crash.run(tmp_path, rounds=4, seed=1)
    assert acknowledged["create_entities"] > 0
    assert acknowledged["merge_entities"] > 0


def test_the_check_notices_a_loss(tmp_path):
    with pytest.raises(RuntimeError, match="Ash was lost"):
        crash.check(["-m", str(tmp_path / "m.db")], [crash.Unit(["Ash"], [{"Ash": ["x"]}])])
