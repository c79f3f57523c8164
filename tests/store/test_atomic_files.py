"""Where files differ between systems. Another system's calls are stood in for."""

import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from mms.errors import StorageError
from mms.store import atomic_files
from mms.store.errors import Locked
from mms.store.locks import lock_file, locked


def write(path, text):
    with atomic_files.atomic_write(path) as draft:
        draft.write_text(text)


@pytest.mark.skipif(sys.platform == "win32", reason="has no fcntl")
def test_macos_flushes_the_drive_for_the_file_and_its_folder(tmp_path, monkeypatch):
    commands = []
    fcntl = SimpleNamespace(F_FULLFSYNC=51, fcntl=lambda _, command: commands.append(command))
    monkeypatch.setattr(atomic_files, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(atomic_files, "fcntl", fcntl)
    write(tmp_path / "file", "new")
    assert commands == [51, 51]


def test_windows_waits_for_a_reader_but_not_for_ever(tmp_path, monkeypatch):
    write(path := tmp_path / "file", "old")
    refusals, replace = [PermissionError] * 4, Path.replace

    def replace_unless_open(draft, target):
        if refusals:
            raise refusals.pop()
        return replace(draft, target)

    monkeypatch.setattr(atomic_files, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(Path, "replace", replace_unless_open)
    with monkeypatch.context() as patch:
        patch.setattr(atomic_files, "_READER_WAIT_SECONDS", -1)
        with pytest.raises(StorageError, match="open in another program"):
            write(path, "refused")
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")
    write(path, "new")
    assert path.read_text() == "new"


def test_on_windows_a_file_has_one_version_by_name_and_by_descriptor(monkeypatch):
    def version(ctime, mtime=5):
        stat = SimpleNamespace(st_ino=1, st_size=2, st_mtime_ns=mtime, st_ctime_ns=ctime)
        return atomic_files.file_version(stat)

    monkeypatch.setattr(atomic_files, "sys", SimpleNamespace(platform="win32"))
    assert version(ctime=3) == version(ctime=5) != version(ctime=5, mtime=6)


def test_a_lock_file_left_by_a_power_cut_holds_nobody_up(tmp_path):
    lock_file(path := tmp_path / "file").touch()
    with locked(path, 0), pytest.raises(Locked), locked(path, 0):
        pass
    assert list(tmp_path.iterdir()) == []
