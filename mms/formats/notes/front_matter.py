"""The YAML at the top of a note.

Much of it is written by hand or by a model, and is not valid: `description: Fix: the login` is
typical. So each key is parsed by itself, and one that fails keeps its text as written.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import yaml

# Reading events, not objects, keeps "no" and "1.10" as text, and expands no aliases.
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_OPENING = re.compile(r"\s*---[ \t]*\n")
_KEY = re.compile(r"""["']?([^\s:#"'*>|-][^:\n"']{0,80})["']?[:：](?!//)[ \t]*""")
# Valid YAML, but not as meant: a link is no nested list, and "see #12" has no comment.
_MISREAD = re.compile(r"""^(?:[^"'\n]*(?:[ \[,]#\S|\[\[)|[^:\n]*: *[!&])""", re.MULTILINE)
_DEEPEST = 20


class FrontMatter(NamedTuple):
    fields: dict[str, list[str]]  # a nested key is given as "outer.inner"
    lines: int  # how many it takes up


def read_front_matter(text: str) -> FrontMatter:
    opening = _OPENING.match(text)
    if not opening:
        return FrontMatter({}, 0)
    entries: list[list[str]] = []
    count, previous = text.count("\n", 0, opening.end()), "---"
    for line in text[opening.end() :].split("\n"):
        if line.rstrip() in ("---", "..."):
            count += 1
            break
        # If the closing line was forgotten, the body begins where the YAML plainly ends.
        if _KEY.match(line) and (previous or re.match(r"[a-z][\w-]*:", line)):
            entries.append([line])
        elif entries and (not line.strip() or line[0] in " \t" or (previous and line[0] != "#")):
            entries[-1].append(line)
        elif line.strip() and not (line.startswith("#") and _is_closed(text, opening.end())):
            break
        count, previous = count + 1, line.strip()
    fields: dict[str, list[str]] = {}
    for lines in entries:
        for key, value in _values("\n".join(lines)):
            if value.strip():
                fields.setdefault(key, []).append(value.strip())
    return FrontMatter(fields, count if entries else 0)


def _is_closed(text: str, start: int) -> bool:
    """Whether the closing line comes before any blank one, so that a # begins a comment."""
    before, closing, _ = text[start : start + 5_000].partition("\n---")
    return bool(closing) and "\n\n" not in before


def _values(entry: str) -> list[tuple[str, str]]:
    key = _KEY.match(entry)
    assert key is not None
    if not _MISREAD.search(entry):
        try:
            if values := list(_scalars(entry)):
                return values
        except yaml.YAMLError:
            pass
    rest = entry[key.end() :].strip()
    if rest.startswith("- "):
        items = re.split(r"(?:^|\n)\s*- ", rest)
    elif rest.startswith("[") and not rest.startswith("[["):
        items = rest.strip("[]").split(",")
    else:
        items = [rest.removeprefix("|").removeprefix(">")]
    return [(key[1].strip(), " ".join(item.split()).strip("\"'")) for item in items]


def _scalars(entry: str) -> Iterator[tuple[str, str]]:
    # For each open collection: a mapping's current key, None if it awaits one, or "" for a list.
    keys: list[str | None] = []
    is_mapping: list[bool] = []
    for event in yaml.parse(entry, _LOADER):
        if isinstance(event, yaml.CollectionStartEvent):
            is_mapping.append(isinstance(event, yaml.MappingStartEvent))
            keys.append(None if is_mapping[-1] else "")
            if len(keys) > _DEEPEST:
                raise yaml.YAMLError("nested too deeply")
            continue
        if isinstance(event, yaml.CollectionEndEvent):
            del keys[-1], is_mapping[-1]
        elif isinstance(event, yaml.AliasEvent):
            raise yaml.YAMLError("text that starts with a star")
        elif isinstance(event, yaml.ScalarEvent) and keys:
            if keys[-1] is None:
                keys[-1] = event.value
                continue
            is_null = not event.style and event.value in ("null", "~")
            yield ".".join(filter(None, keys)), "" if is_null else event.value
        if keys and is_mapping[-1]:
            keys[-1] = None
