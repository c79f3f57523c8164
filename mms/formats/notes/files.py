"""Finding the notes in a folder."""

import os
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from mms.formats.records import Place
from mms.formats.report import Report
from mms.graph.names import normalise
from mms.wording import without_surrogates

MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdc", ".mdx")
NOTE_SUFFIXES = (*MARKDOWN_SUFFIXES, ".txt")

_CLOSED_FOLDERS = frozenset(
    (".git", ".hg", ".svn", ".obsidian", ".trash", ".stversions", ".tox", "node_modules")
)


class NoteFile(NamedTuple):
    path: Path
    label: str  # the path from the imported folder's parent, which its facts have as their source
    text: str | None = None  # if it has been read already, as a pipe can be only once
    about: str | None = None  # the entity that it is to join, whatever its title


def readable_name(name: str) -> str:
    """A file's name may hold bytes that are no characters, and macOS decomposes its accents."""
    return normalise(without_surrogates(name))


def find_notes(folder: Path, report: Report) -> list[NoteFile]:
    """Links are not followed: one that stays inside the folder leads to what is read anyway."""

    def label(path: Path) -> str:
        return readable_name(path.relative_to(folder.parent).as_posix())

    def complain(error: OSError) -> None:
        report.unreadable.add(Place(file=label(Path(error.filename))), error.strerror or "")

    def passes_over(path: Path) -> bool:
        reason = "a link" if path.is_symlink() else _why_closed(path)
        if reason:
            report.skipped.add(Place(file=label(path)), reason)
        return bool(reason)

    notes = []
    others: Counter[str] = Counter()
    for parent, folders, files in os.walk(folder, onerror=complain):
        folders[:] = [name for name in sorted(folders) if not passes_over(Path(parent, name))]
        for path in (Path(parent, name) for name in sorted(files)):
            # macOS leaves a ._NAME.md beside each file on a foreign disk.
            if path.suffix.lower() not in NOTE_SUFFIXES or path.name[:2] == "._":
                others[readable_name(path.suffix.lower() or path.name)] += 1
            elif not passes_over(path):
                notes.append(NoteFile(path, label(path)))
    if others:
        kinds = ", ".join(f"{count:,} {suffix}" for suffix, count in others.most_common(12))
        more = " and others" if len(others) > 12 else ""
        report.skipped.add(Place(file=label(folder)), f"files that are no notes: {kinds}{more}")
    return notes


def _why_closed(path: Path) -> str | None:
    if os.path.isdir(path):
        is_programs = (
            path.name in _CLOSED_FOLDERS
            or path.name.endswith("_cache")
            or path.parts[-2:] == (".claude", "worktrees")
            or os.path.exists(path / "pyvenv.cfg")
        )
        return "a program's own folder" if is_programs else None
    if path.name.endswith(".excalidraw.md"):
        return "a drawing"
    return None if os.path.isfile(path) else "not a regular file"
