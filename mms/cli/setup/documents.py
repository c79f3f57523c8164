"""A client's configuration file, changed as plain dicts and saved with its comments and layout."""

import json
import re
import tomllib
from collections.abc import Callable, MutableMapping
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from typing import Any

import tomlkit

from mms.cli.setup import jsonc
from mms.errors import StorageError
from mms.store.atomic_files import atomic_write, dated_name

# Follows a top-level TOML setting that mms added, so that --remove can tell it from the user's.
_ADDED_BY_MMS = "added by mms setup"
# Lines up to the last that is neither blank, a comment nor the next header.
_SECTION_BODY = r"(?:(?:[ \t]*(?:#.*|\r)?\n)*[ \t]*[^#\[\s].*\n?)*+"


class Document:
    """Change `value`, then `save`. A file that is missing, or not given, starts empty."""

    def __init__(self, path: Path, *, allows_comments: bool = True, is_read: bool = True) -> None:
        self.path = path
        self._bytes = path.read_bytes() if is_read and path.exists() else b""
        self._is_toml = path.suffix == ".toml"
        try:
            self._text = self._bytes.decode(json.detect_encoding(self._bytes))
            if self._is_toml:
                self._saved = tomllib.loads(self._text)
            else:
                if jsonc.is_blank(self._text):
                    self._text = f"{self._text.strip()}\n{{}}\n".lstrip()
                self._saved = jsonc.loads(self._text, strict=not allows_comments)
            self.value: dict[str, Any] = deepcopy(self._saved)
        except (ValueError, RecursionError) as error:
            kind = "TOML" if self._is_toml else "JSON"
            raise self.refusal(f"is not valid {kind} ({error})") from None
        if not isinstance(self.value, dict):
            raise self.refusal("does not hold an object")

    def refusal(self, problem: str) -> StorageError:
        return StorageError(
            f"{self.path} {problem}, so it is left as it is. Mend it, or leave out --write and "
            "paste the entry in."
        )

    def table(self, key: str) -> dict[str, Any]:
        """The object under a top-level key. A new one is not part of `value` until it is `put`."""
        if not isinstance(found := self.value.get(key, {}), dict):
            raise self.refusal(f'does not have an object under "{key}"')
        return dict(found)

    def put(self, key: str, table: dict[str, Any]) -> None:
        if table:
            self.value[key] = table
        elif self.value.get(key):
            del self.value[key]

    def was_added_by_mms(self, key: str) -> bool:
        return bool(re.search(rf"^{key} *=.*# {_ADDED_BY_MMS}", self._text, re.MULTILINE))

    @property
    def is_changed(self) -> bool:
        return bool(self.value != self._saved)

    def render(self) -> str:
        if not self._is_toml:
            return jsonc.updated(self._text, self.value)
        start = _with_sections_changed(self._text, self._saved, self.value)
        # Among dotted keys, tomlkit can put a table's header where it captures the keys below it.
        for make_table in (dict, _inline_table):
            document = tomlkit.parse(start)
            _update_toml(document, tomllib.loads(start), self.value, make_table)
            text = document.as_string()
            if tomllib.loads(text) == self.value:
                return re.sub(r"\r?\n", "\r\n", text) if "\r\n" in self._text else text
        raise self.refusal("has a layout that mms cannot add to")

    def keep_copy(self) -> Path | None:
        if not self._bytes:
            return None
        with atomic_write(copy := dated_name(self.path, "before-mms")) as draft:
            draft.write_bytes(self._bytes)
        return copy

    def save(self) -> None:
        text = self.render()
        if text.strip() in ("", "{}") and not self.path.is_symlink():
            self.path.unlink()
            return
        # Through a link, since such files are often kept in a repository of dotfiles.
        with atomic_write(self.path.resolve(), keep_mode=True) as draft:
            draft.write_bytes(text.encode(errors="backslashreplace"))


def _with_sections_changed(text: str, old: dict[str, Any], new: dict[str, Any]) -> str:
    """Add each new [table.name] at the end, and cut out each that is gone, where the text allows.

    To tomlkit, the comments above a header belong to the section before it. It would put a new
    section between them and their header, and delete them along with ours.
    """
    for key, table in (old | new).items():
        if not isinstance(table, dict):
            continue
        before, after = old.get(key, {}), new.get(key, {})
        for name in (it for it in before | after if (it in before) != (it in after)):
            if name in after:
                gap = "\n" * (bool(text) + (bool(text) and not text.endswith("\n")))
                changed = text + gap + tomlkit.dumps({key: {name: after[name]}})
            else:
                header = rf"\[{re.escape(key)}\.{re.escape(name)}(?:\.\w+)?\]"
                changed = re.sub(rf"(?m)^(?:\r?\n)?{header}.*\n{_SECTION_BODY}", "", text)
            with suppress(tomllib.TOMLDecodeError):  # as when the table is an inline one
                tomllib.loads(changed)
                text = changed
    return text


def _update_toml(
    table: MutableMapping[str, Any],
    old: dict[str, Any],
    new: dict[str, Any],
    make_table: Callable[[dict[str, Any]], object],
) -> None:
    for key in old | new:
        if key not in new:
            del table[key]
        elif old.get(key) == new[key]:
            continue
        elif isinstance(new[key], dict) and key in old:
            _update_toml(table[key], old[key], new[key], make_table)
        elif isinstance(new[key], dict):
            table[key] = make_table(new[key])
        elif isinstance(table, tomlkit.TOMLDocument):
            table[key] = tomlkit.item(new[key]).comment(_ADDED_BY_MMS)
        else:
            table[key] = new[key]


def _inline_table(members: dict[str, Any]) -> object:
    table = tomlkit.inline_table()
    table.update(members)
    return table
