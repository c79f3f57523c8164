import shutil

import pytest

from mms.cli.memory import open_service
from mms.cli.settings import Settings
from mms.errors import MmsError, UsageError
from tests.cli.running import call, mms, run_here

ADA = {"name": "Ada", "entityType": "person", "observations": ["Likes tea"]}


def test_a_setting_is_kept_in_the_memory(tmp_path, capsys):
    path = tmp_path / "a.db"
    run_here("config", "history-days", "-m", path)
    assert capsys.readouterr().out == "90\n"
    assert not path.exists()
    run_here("config", "purpose", "Work at\n", "Acme", "-m", path)
    run_here("config", "snapshots", "3", "-m", path)
    capsys.readouterr()
    run_here("config", "-m", path)
    shown = [line.partition("#")[0].split() for line in capsys.readouterr().out.splitlines()]
    assert shown == [["history-days", "90"], ["snapshots", "3"], ["purpose", "Work", "at", "Acme"]]
    run_here("config", "purpose", "", "-m", path)
    assert capsys.readouterr().out == "purpose is now empty\n"


def test_commands_follow_the_memorys_history_days(tmp_path, capsys):
    path = tmp_path / "a.db"
    assert "changeId" in call(path, "create_entities", entities=[ADA])
    run_here("config", "history-days", "0", "-m", path)
    assert "1 older change will be dropped" in capsys.readouterr().err
    unkept = call(path, "delete_entities", entityNames=["Ada"])["changeId"]
    assert "no history is kept" in mms("undo", unkept, "-m", path, status=1).stderr


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["history_days", "3"], "Did you mean history-days"),
        (["snapshots", "many"], "whole number"),
        (["purpose", "x" * 201], "at most 200"),
    ],
)
def test_a_bad_setting_makes_no_memory(tmp_path, words, named):
    with pytest.raises(UsageError, match=named):
        run_here("config", *words, "-m", tmp_path / "a.db")
    assert not list(tmp_path.iterdir())


def test_a_live_file_does_not_pretend_to_keep_snapshots(tmp_path):
    with pytest.raises(MmsError, match="no snapshots"):
        run_here("config", "snapshots", "3", "-m", tmp_path / "a.jsonl", "--storage", "jsonl")


def test_spaces_lists_memories_and_not_their_copies(tmp_path, monkeypatch, capsys):
    for variable in ("XDG_DATA_HOME", "LOCALAPPDATA"):
        monkeypatch.setenv(variable, str(tmp_path))
    run_here("config", "purpose", "Clients", "--space", "acme")
    run_here("config", "snapshots", "1")
    for copy in ("acme.oauth.db", "acme.before-upgrade-20270101-120000.db"):
        shutil.copy(tmp_path / "mms/acme.db", tmp_path / "mms" / copy)
    (tmp_path / "mms/broken.db").write_text("not a database" * 100)
    capsys.readouterr()
    run_here("spaces")
    default, acme, broken = capsys.readouterr().out.splitlines()
    assert default == "(default)  0 entities, 0 observations"
    assert acme == "acme       0 entities, 0 observations  Clients"
    assert "broken.db" in broken


async def test_a_server_tells_the_model_which_memory_it_is(tmp_path, monkeypatch):
    for variable in ("XDG_DATA_HOME", "LOCALAPPDATA"):
        monkeypatch.setenv(variable, str(tmp_path))
    monkeypatch.setattr("mms.api.service._PURPOSE_SECONDS", 60)
    run_here("config", "purpose", "Clients at Acme", "--space", "work")
    async with open_service(Settings(space="work"), is_server=True) as service:
        for catalogue in (service.catalogue, service.read_only_catalogue):
            assert catalogue["instructions"].startswith(
                'Your lasting memory "work": Clients at Acme. Call'
            )
