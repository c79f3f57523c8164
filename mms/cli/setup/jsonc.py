"""Changing JSON that may hold comments, and leaving the rest of the text as it is.

Comments and trailing commas are first overwritten with spaces. That gives plain JSON with the same
offsets, so the `json` module can find each value, and the edit is made at that place in the
original. `{"a": 1 /* mine */}` is read as `{"a": 1           }`, and adding "b" gives
`{"a": 1, /* mine */ "b": 2}`.
"""

import json
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

Path = Sequence[str | int]

_STRING = r'("(?:[^"\\]|\\.)*+"?)'
_COMMENT = re.compile(rf"{_STRING}|//[^\r\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|,(?=\s*+[\]}}])", re.DOTALL)
_FILLER = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    start: int  # of the key, if it has one
    value: int
    end: int


def loads(text: str, *, strict: bool = False) -> Any:
    return json.loads(text if strict else _plain(text), object_pairs_hook=_without_repeats)


def is_blank(text: str) -> bool:
    return not _plain(text).strip()


def updated(text: str, wanted: Any) -> str:
    """The text with as few changes as make it hold `wanted`."""
    return _update(text, (), loads(text), wanted)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Pasting in a second "mcpServers" is common, and the client then ignores the first."""
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise ValueError(f'"{key}" is there twice')
    return dict(pairs)


def _blank(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda found: found[1] or re.sub(r"[^\r\n]", " ", found[0]), text)


def _plain(text: str) -> str:
    return _blank(_TRAILING_COMMA, _blank(_COMMENT, text))


def _update(text: str, path: Path, old: Any, new: Any) -> str:
    if old == new:
        return text
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            if key not in new:
                text = _remove(text, path, key)
            elif key in old:
                text = _update(text, (*path, key), old[key], new[key])
            else:
                text = _append(text, path, f"{_dumps(key)}: ", new[key])
        return text
    if isinstance(old, list) and isinstance(new, list):
        if len(old) == len(new):
            for index, pair in enumerate(zip(old, new, strict=True)):
                text = _update(text, (*path, index), *pair)
            return text
        kept = 0
        for item in old:
            if new[kept : kept + 1] == [item]:
                kept += 1
            else:
                text = _remove(text, path, kept)
        for item in new[kept:]:
            text = _append(text, path, "", item)
        return text
    _, start, end = _find(_plain(text), path)
    return text[:start] + _dumps(new) + text[end:]


def _find(plain: str, path: Path) -> _Member:
    start = len(plain) - len(plain.lstrip())
    found = _Member(start, start, len(plain.rstrip()))
    for key in path:
        found = _members(plain, found.value)[key]
    return found


def _members(plain: str, opening: int) -> dict[str | int, _Member]:
    """The members of the object or array whose bracket is at `opening`."""

    def skip(place: int) -> int:
        return _FILLER.match(plain, place).end()  # type: ignore[union-attr]  # it always matches

    members: dict[str | int, _Member] = {}
    end = opening + 1
    while plain[start := skip(end)] not in "]}":
        key, value = len(members), start
        if plain[opening] == "{":
            key, after_key = _DECODER.raw_decode(plain, start)
            value = skip(after_key)
        end = _DECODER.raw_decode(plain, value)[1]
        members[key] = _Member(start, value, end)
    return members


def _comma_after(text: str, member: _Member) -> int | None:
    rest = _blank(_COMMENT, text[member.end :]).lstrip()
    return len(text) - len(rest) if rest.startswith(",") else None


def _append(text: str, path: Path, label: str, value: Any) -> str:
    plain = _plain(text)
    _, opening, end = _find(plain, path)
    last = next(reversed(_members(plain, opening).values()), None)
    body = text[: end - 1].rstrip()
    closing = text[len(body) :]
    if last and "\n" not in text[opening:end]:
        added = f" {label}{_dumps(value)}"
    else:
        newline = "\r\n" if "\r\n" in text else "\n"
        step = found[1] if (found := re.search(r'\n([ \t]+)"', text)) else "  "
        outer = _indentation(text, opening)
        indent = _indentation(text, last.start) if last else outer + step
        added = f"\n{label}{_dumps(value, step)}".replace("\n", newline + indent)
        if "\n" not in text[len(body) : end]:
            closing = newline + outer + text[end - 1 :]
    if last and _comma_after(text, last):
        added += ","
    elif last:
        body = f"{body[: last.end]},{body[last.end :]}"
    return body + added + closing


def _remove(text: str, path: Path, key: str | int) -> str:
    plain = _plain(text)
    members = _members(plain, _find(plain, path).value)
    member, places = members[key], list(members.values())
    comma = _comma_after(text, member)
    if comma is None and len(places) > 1:
        comma = _comma_after(text, places[-2])
    before, after = text[: member.start], text[member.end :]
    if comma is not None and comma < member.start:
        before = before[:comma] + before[comma + 1 :]
    elif comma is not None:
        after = text[member.end : comma] + text[comma + 1 :]
    if before.rstrip()[-1] + after.lstrip()[0] in ("{}", "[]") and not _ends_in_comment(before):
        return before.rstrip() + after.lstrip()
    # A line comment must keep its line break, or it would swallow what follows.
    if _ends_in_comment(before) and not re.match(r"[ \t]*\r?\n", after):
        return before + after.lstrip(" \t")
    return before.rstrip() + after


def _ends_in_comment(text: str) -> bool:
    return "//" in text.rstrip().rpartition("\n")[2] and "\n" in text[len(text.rstrip()) :]


def _indentation(text: str, place: int) -> str:
    line = text[text.rfind("\n", 0, place) + 1 : place]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _dumps(value: Any, indent: str | None = None) -> str:
    return json.dumps(value, ensure_ascii=False, indent=indent)
