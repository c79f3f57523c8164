"""Where files differ between systems. Another system's calls are stood in for."""

import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from mms.errors import StorageError
from mms.formats.from_graph import graph_records
from mms.store import atomic_files
from mms.store.errors import Locked
from mms.store.locks import lock_file, locked
from mms.store.transfer.export_notes import export_notes
from mms.store.user_files import key_file, secret_key
from tests.files.support import entity_line, options


def write(path, text):
    with atomic_files.atomic_write(path) as draft:
        draft.write_text(text)


@pytest.fixture
def synced_on_macos(monkeypatch):
    """The inode of each thing synced, in order, and whether the drive was flushed."""
    if sys.platform == "win32":
        pytest.skip("has no fcntl")
    synced = []

    def sync(descriptor, command=None):
        synced.append((os.fstat(descriptor).st_ino, command == 51))

    monkeypatch.setattr(atomic_files, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(atomic_files, "fcntl", SimpleNamespace(F_FULLFSYNC=51, fcntl=sync))
    monkeypatch.setattr(os, "fsync", sync)
    return synced


def flushed(*paths):
    return [(path.stat().st_ino, True) for path in paths]


def test_macos_flushes_the_drive_for_the_file_and_its_folder(tmp_path, synced_on_macos):
    write(tmp_path / "file", "new")
    assert synced_on_macos == flushed(tmp_path / "file", tmp_path)


def test_macos_flushes_the_drive_for_a_new_key(tmp_path, monkeypatch, synced_on_macos):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    assert secret_key() == key_file().read_bytes()
    assert synced_on_macos == flushed(key_file(), key_file().parent)


def test_exported_notes_are_each_synced_and_then_flushed_together(tmp_path, synced_on_macos):
    source, vault = tmp_path / "memory.jsonl", tmp_path / "vault"
    write(source, f"{entity_line('Ash')}\n{entity_line('Bo')}\n")
    assert export_notes(options(source), vault, graph_records) == 2
    notes = [(note.stat().st_ino, False) for note in vault.iterdir()]
    assert sorted(synced_on_macos[-4:-2]) == sorted(notes)
    assert synced_on_macos[-2:] == flushed(vault, tmp_path)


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
