"""The text of one paragraph, cell or heading, without the markup that only a renderer needs.

Single stars and underscores stay. Notes are full of `__init__.py` and `2*3*4` outside backticks,
and reading those as emphasis would change what they say.
"""

import re
from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline

from mms.formats.notes.html import inline_text
from mms.formats.notes.sentences import width

# From a link's target, and whether it is a [[wikilink]], to the entity that it means, if any.
Resolver = Callable[[str, bool], str | None]

WIKILINK = re.compile(r"!?\[\[(?!\s)([^\[\]|\n]{1,500}?)(?:\\?\|([^\[\]\n]*))?\]\]")

_MARKUP = re.compile(r"[\[<&\\`]")
_BOLD = re.compile(r"(?<![A-Za-z0-9/*])\*\*(?![\s/])((?:[^*]|\*(?!\*))+?)(?<!/)\*\*")
_HASHTAG = re.compile(r"(?<!\S)#([^\W_][\w/-]{0,60})(?![\w/-])")
_NOT_A_TAG = re.compile(r"[\d/-]+|(?i:[\da-f]{6}|[\da-f]{8}|(?=.*\d)[\da-f]{3}|([a-f])\1\1)")
_LABELLED_LINE = re.compile(
    r"\n(?=\*\*[^*\n]{1,60}(?:[:：]\*\*|\*\*[:：])|\w[\w -]{0,30}::? |[•・]|\d\d?、"
    r"|\[\d{4}-\d\d-\d\d[\d :T]*\]|\d{4}-\d\d-\d\d[\d :T]*(?:[:：]| [-–—] ))"
)
_UNSPACED = re.compile(r"[\u3000-\u9fff\uff00-\uffef]{2}")  # Chinese and Japanese
_WRAPPED_WIDTH = 60  # no editor wraps a line before this
# Stands in for code and escaped characters, which hold no tags or bold. The parser allows no NUL.
_HELD = "\0"
_IN_WINDOWS_PATH = re.compile(r"\\\w\0[\w.-]*$|\b[A-Z]:$")


class Text(NamedTuple):
    plain: str
    links: list[str]  # the names of entities
    tags: list[str]


def _wikilink(state: StateInline, silent: bool) -> bool:
    match = WIKILINK.match(state.src, state.pos, state.posMax)
    if not match or state.src.startswith("(", match.end()):  # [[1]](url) is an ordinary link
        return False
    if not silent:
        token = state.push("wikilink", "", 0)
        token.content, token.info = match[1].strip(), (match[2] or "").strip()
    state.pos = match.end()
    return True


_PARSER = MarkdownIt("commonmark").disable("emphasis")
_PARSER.inline.ruler.before("link", "wikilink", _wikilink)


def labelled_lines(source: str) -> list[str]:
    """Split a paragraph such as "**Date:** …⏎**Status:** …", or a log: lists without bullets."""
    return _LABELLED_LINE.split(source)


def read_inline(source: str, env: dict[str, Any], resolve: Resolver) -> Text:
    """`env` is the block parser's, which holds the note's link definitions."""
    links: list[str] = []
    held: list[str] = []
    text = _unwrapped(source) if "\n" in source else source
    if _MARKUP.search(text):
        text = _flatten(text, env, resolve, links, held)
    if "**" in text:
        text = _BOLD.sub(r"\1", text)
    tags = [tag for tag in _HASHTAG.findall(text) if not _NOT_A_TAG.fullmatch(tag)]
    if held:
        text = "".join(map("".join, zip(text.split(_HELD), [*held, ""], strict=True)))
    return Text(text.strip(), links, tags)


def _unwrapped(source: str) -> str:
    """Join the lines that an editor wrapped. Short ones were broken on purpose, as in a list."""
    lines = [line.strip() for line in source.split("\n")]
    parts = [lines[0]]
    for line, following in pairwise(lines):
        goes_on = following[:1].islower() or line.endswith((",", "，", "、"))
        if width(line) < _WRAPPED_WIDTH / (2 if goes_on else 1) or line.endswith("\\"):
            parts.append("\n")
        elif not _UNSPACED.match(line[-1:] + following[:1]):
            parts.append(" ")
        parts.append(following)
    return "".join(parts)


def _flatten(
    source: str, env: dict[str, Any], resolve: Resolver, links: list[str], held: list[str]
) -> str:
    parts: list[str] = []
    # Each open link's target and title, and where its text starts.
    opened: list[tuple[str, str, int, int]] = []

    def hold(text: str) -> None:
        held.append(text)
        parts.append(_HELD)

    for token in _PARSER.inline.parse(source, _PARSER, env, []):
        match token.type:
            case "code_inline":
                hold(f"{token.markup}{token.content}{token.markup}")
            case "text_special":
                # In C:\temp\_old the backslash is no escape.
                before = "".join(held[-1:] + parts[-2:])[-80:]
                is_path = token.info == "escape" and _IN_WINDOWS_PATH.search(before)
                hold(token.markup if is_path else token.content)
            case "softbreak" | "hardbreak":
                parts.append("\n")
            case "html_inline":
                parts.append(inline_text(token.content))
            case "wikilink":
                name = resolve(token.content, True)
                links += [name] if name else []
                shown = token.info or token.content
                is_shortened = name and shown.casefold() in name.casefold()
                hold(
                    name if name and is_shortened else shown + _aside(name or token.content, shown)
                )
            case "image":
                target = str(token.attrs["src"])
                hold(token.content + ("" if target.startswith("data:") else _aside(target, "")))
                hold(_aside(str(token.attrs.get("title", "")), token.content))
            case "link_open":
                href, title = str(token.attrs["href"]), str(token.attrs.get("title", ""))
                opened.append((href, title, len(parts), len(held)))
                env.setdefault("linked", set()).add(href)
            case "link_close":
                target, title, first_part, first_held = opened.pop()
                target = unquote(target).replace(_HELD, "")
                name = resolve(target, False)
                links += [name] if name else []
                shown = "".join(parts[first_part:] + held[first_held:])
                if not target.startswith("#"):
                    hold(_aside(name or target, shown))
                hold(_aside(title, shown))
            case _:
                parts.append(token.content)
    return "".join(parts)


def _aside(target: str, shown: str) -> str:
    """Where a link leads, unless its text says so already."""
    if shown and target.casefold().startswith(f"{shown.casefold()} ("):  # "Progress (kestrel)"
        return target[len(shown) :]
    return "" if target.casefold() in shown.casefold() else f" ({target})"
