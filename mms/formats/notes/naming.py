"""Names for notes whose own titles could be any project's, such as "Active Context"."""

import os
import re
from pathlib import Path

from mms.formats.notes.files import readable_name
from mms.search.text.words import name_key

# A name made only of these says what kind of page it is, and not what it is about.
_STOCK = """
    a active agent agents ai and api architecture assistant auto bank brief change changelog
    claude cline code coding commands config configuration context contributing conventions
    copilot current cursor cursorrules debugging decision decisions deployment design dev
    developer development doc docs documentation faq file for gemini getting github guide
    guidelines history home index install installation instructions introduction kiro license
    local log main md memories memory my note notes of overview patterns plan product progress
    project projectbrief readme reference repo repository requirements roadmap roo rules security
    serena setup spec stack started state status steering structure style summary system task
    tasks tech technical testing the this to todo troubleshooting untitled usage windsurf workflow
"""
_STOCK_WORDS = frozenset(_STOCK.split())
_STOCK_CJK = re.compile(
    "(?:项目|專案|プロジェクト|产品|系统|技术|当前|活动|上下文|背景|简介|概述|概要|进度|進捗|记忆|メモリ"
    "|メモ|笔记|说明|指南|索引|目录|目次|はじめに|ガイド|ルール|の|[ -])+"
)
# Whatever their titles, these files, and all in these folders, are about the project around them.
_PROJECT_FILES = frozenset(("claude", "claude.local", "agents", "gemini"))
_PROJECT_FOLDERS = frozenset(("memory-bank", "memory_bank", "cline_docs"))
_HOME_IN_SLUG = re.compile(r"^(?:[A-Za-z]-)?-(?:(?:home|Users)-[^-]+|root)-")


def is_stock(name: str) -> bool:
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    return bool(words) and all(it in _STOCK_WORDS or _STOCK_CJK.fullmatch(it) for it in words)


def with_project(name: str, path: Path) -> str:
    """The name, with the project's added where the notes of two projects could collide."""
    if project := claude_code_project(path):
        return f"{name} ({project})"
    is_projects = path.stem.lower() in _PROJECT_FILES or _PROJECT_FOLDERS & set(path.parts[-3:])
    if (is_projects or is_stock(name)) and (project := _project_around(path)):
        is_named = not is_stock(name) and name_key(project) in name_key(name)
        return name if is_named else f"{name} ({project})"
    return name


def claude_code_project(path: Path) -> str | None:
    """Claude Code keeps notes in projects/SLUG/memory, SLUG being the project's path with dashes.

    Which dashes were slashes is lost, so the name is all of the path below the home folder.
    """
    for index, part in enumerate(path.parts[:-3]):
        slug = path.parts[index + 1]
        is_slug = re.match(r"(?:[A-Za-z]-)?-", slug)
        if part == "projects" and is_slug and path.parts[index + 2] == "memory":
            home = re.sub(r"[^A-Za-z0-9]", "-", os.path.expanduser("~")) + "-"
            below = (
                slug.removeprefix(home) if slug.startswith(home) else _HOME_IN_SLUG.sub("", slug)
            )
            return readable_name(below.strip("-") or slug)
    return None


def _project_around(path: Path) -> str | None:
    """The nearest folder with a telling name, after its repository's if that is another."""
    nearest = None
    home = Path(os.path.expanduser("~"))
    for folder in path.parents:
        is_repository = folder != home and os.path.exists(folder / ".git")
        if is_repository:
            return readable_name("/".join(filter(None, [folder.name, nearest])))
        if nearest is None and not is_stock(folder.name):
            nearest = folder.name
        if folder == home:
            break
    return readable_name(nearest) if nearest else None
