import os
import shutil
import subprocess
import sys

import pytest

from mms.errors import StorageError, UsageError
from mms.store.open import open_backend
from mms.store.paths import MemoryOptions, data_folder, locate
from tests.files.support import entity_line, graph, names, options, write
from tests.store.test_released_memory import RELEASED


@pytest.fixture
def home(tmp_path, monkeypatch):
    for variable in "HOME", "USERPROFILE", "XDG_DATA_HOME", "LOCALAPPDATA":
        monkeypatch.setenv(variable, str(tmp_path))
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    ("given", "path", "is_live"),
    [
        ({}, "mms/memory.db", False),
        ({"space": "work"}, "mms/work.db", False),
        ({"space": "work", "storage": "jsonl"}, "mms/work.jsonl", True),
        ({"memory": "~/a.SQLite3"}, "a.SQLite3", False),
        ({"memory": "${HOME}/a.json"}, "a.db", False),
        ({"memory": "$HOME/notes/a.jsonl"}, "notes/a.db", False),
        ({"memory": "%LOCALAPPDATA%/a.json"}, "a.db", False),
        ({"memory": "US$not_set 5%off%.db"}, "US$not_set 5%off%.db", False),
        ({"memory": "notes"}, "notes.db", False),
        ({"memory": "notes.2025"}, "notes.2025.db", False),
        ({"memory": "a.json", "storage": "jsonl"}, "a.json", True),
        ({"memory": "a.json", "auto_migrate": False}, "a.json", True),
        ({"memory": "a.json", "auto_migrate": False, "storage": "sqlite"}, "a.db", False),
    ],
)
def test_which_file_is_used(home, given, path, is_live):
    location = locate(MemoryOptions(**given))
    assert (location.path, location.is_live_jsonl) == (home / path, is_live)
    assert not any(home.iterdir())


def test_a_folder_really_named_like_a_variable_is_still_used(home):
    (home / "$HOME").mkdir()
    assert locate(options("$HOME/a.db")).path == home / "$HOME/a.db"


def test_names_that_differ_in_their_ending_are_two_memories(home):
    for name in "notes.json", "notes.2025", "notes.2026":
        assert names(write(home / name, entity_line(name))) == {name}


def test_a_memory_that_0_1_0_made_for_such_a_name_stays_with_it(home):
    shutil.copy(RELEASED, home / "notes.db")
    for _ in range(2):
        assert names(home / "notes.2025") == {"Ashley", "Heron"}
        assert names(home / "notes.2026") == set()


def test_an_existing_database_wins_even_with_migration_off(home):
    graph(home / "a.json")
    assert locate(options("a.json", auto_migrate=False)).path == home / "a.db"


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"memory": "${NOT_SET_ANYWHERE}/a.db"}, "not set"),
        ({"memory": "$NOT_SET_ANYWHERE/a.db"}, "not set"),
        ({"memory": "http://host/mcp"}, "not a URL"),
        ({"memory": "."}, "is a folder"),
        ({"memory": "a.db", "storage": "jsonl"}, "names a database"),
        ({"memory": "a.db", "space": "work"}, "only one"),
        ({"space": "../work"}, "plain name"),
    ],
)
def test_bad_choices_are_refused(home, given, cause):
    with pytest.raises(UsageError, match=cause):
        locate(MemoryOptions(**given))


def test_a_relative_data_folder_is_ignored(home, monkeypatch):
    for variable in "XDG_DATA_HOME", "LOCALAPPDATA":
        monkeypatch.setenv(variable, "relative")
    assert data_folder() == home / ".local/share/mms"


def test_a_new_default_store_takes_in_the_file_beside_the_command(home, monkeypatch):
    monkeypatch.setattr(sys, "argv", [str(home / "mms-command")])
    write(home / "memory.json", entity_line("Mira"))
    with open_backend(MemoryOptions()), open_backend(MemoryOptions(space="work")):
        pass
    assert names(home / "mms/memory.db") == {"Mira"}
    assert names(home / "mms/work.db") == set()


@pytest.mark.skipif(os.name == "nt", reason="Windows has no modes")
@pytest.mark.parametrize("umask", [0, 0o277])
@pytest.mark.parametrize("storage", [None, "jsonl"])
def test_new_files_are_private_whatever_the_umask(home, umask, storage):
    former = os.umask(umask)
    try:
        with open_backend(options("a/b/memory.json", storage=storage)):
            modes = {(it.is_dir(), it.stat().st_mode & 0o777) for it in home.rglob("*")}
    finally:
        os.umask(former)
    assert modes == {(True, 0o700), (False, 0o600)}


def test_a_reading_command_creates_nothing(home):
    with (
        pytest.raises(StorageError, match="no memory at"),
        open_backend(MemoryOptions(), create=False),
    ):
        pass
    assert not any(home.iterdir())


def test_an_ordinary_start_loads_no_file_formats_and_no_trio(tmp_path):
    script = f"""if True:
        import sys
        from mms.store.open import MemoryOptions
        from mms.store.open import open_backend
        with open_backend(MemoryOptions({str(tmp_path / "memory.db")!r})):
            sys.exit("mms.formats" in sys.modules or "trio" in sys.modules)"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
