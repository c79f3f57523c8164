"""Which project a conversation is about, and which entity stands for it."""

import os
import re
from collections.abc import Collection, Iterable

from mms import limits
from mms.database import Connection
from mms.graph.records import Entity
from mms.search.text.words import name_key
from mms.wording import without_surrogates

_GIT_FILE_BYTES = 100_000
_PROJECT_TYPES = ("project", "repo", "codebase", "app", "service", "library")
_BY_KEY = """
    SELECT id, name, type FROM entity WHERE id IN (
        SELECT id FROM entity WHERE name_key IN (?1, ?1 || 'project', 'project' || ?1)
        UNION ALL SELECT entity_id FROM alias WHERE name_key = ?1 LIMIT 20)"""


def names_of(folder: str) -> list[str]:
    """The git remote's name, the main repository's and the folder's, so that worktrees agree.

    It reads git's files, since starting git would take as long as the rest of a hook.
    """
    try:
        root = folder = os.path.abspath(folder)
    except OSError:  # the working folder was deleted
        return []
    while not os.path.exists(dot_git := os.path.join(root, ".git")):
        if root == os.path.dirname(root):
            return [name for name in [os.path.basename(folder)] if name]
        root = os.path.dirname(root)
    # In a worktree, .git is a file that names a folder, whose `commondir` names the main one.
    own = os.path.join(root, _read(dot_git).removeprefix("gitdir:").strip() or ".git")
    common = os.path.normpath(os.path.join(own, _read(os.path.join(own, "commondir")).strip()))
    config = _read(os.path.join(common, "config"))
    remotes = re.findall(r'\[remote "(.*)"\][^\[]*?\burl *= *(.+)', config)
    urls = [url for name, url in sorted(remotes, key=lambda it: it[0] != "origin")]
    main = os.path.dirname(common) if os.path.basename(common) == ".git" else common
    return list(dict.fromkeys(filter(None, map(_last_part, [*urls[:1], main, root, folder]))))


def _read(path: str) -> str:
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read(_GIT_FILE_BYTES)
    except OSError:
        return ""


def _last_part(place: str) -> str:
    """Of a path or of a URL. A name that is not valid text matches no entity."""
    name = re.split(r"[/\\:]", place.strip().rstrip("/\\"))[-1].removesuffix(".git")
    return without_surrogates(name)


def find_project(db: Connection, names: Iterable[str], owners: Collection[int]) -> Entity | None:
    """The entity for the first name, path or URL that has one. A home folder is no project."""
    for given in names:
        given = given[-limits.NAME_CHARACTERS :]
        for name in dict.fromkeys((given, _last_part(given))):
            entities = map(Entity._make, db.execute(_BY_KEY, (name_key(name),)))
            if found := [it for it in entities if it.id not in owners]:
                return max(found, key=lambda it: it.type.lower().startswith(_PROJECT_TYPES))
    return None
