"""Turning the body of a note into facts, each of which makes sense alone.

A search returns a fact without its neighbours, so each one takes along what a reader of the page
would have had in view: the headings above it, and whatever introduced it. From

    ## Releasing
    2. Watch the canary:
       - for ten minutes

comes "Releasing › 2. Watch the canary: for ten minutes". Such a lead-in is no fact of its own if
the facts below carry it whole. One that is too long to carry, or that nothing follows, is.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

from mms import limits
from mms.formats.notes.html import as_markdown
from mms.formats.notes.inline import WIKILINK, Resolver, Text, labelled_lines, read_inline
from mms.formats.notes.own_words import SEPARATOR
from mms.formats.notes.sentences import chunks, clipped, pieces, sentences
from mms.formats.records import Place
from mms.formats.redaction import without_secrets
from mms.formats.report import Report
from mms.formats.written_dates import leading_date
from mms.search.text.words import name_key

LINK_TYPE = "links_to"

_FACT_LENGTH = 290
_LEAST_ROOM = 180  # for a fact's own words, however long its context
_LEAD_LENGTH = 90
_CONTEXT_LENGTH = 140
_DEEPEST = 100  # the parser passes over whatever is nested further

_PARSER = MarkdownIt("commonmark", {"maxNesting": _DEEPEST}).enable("table").disable("inline")
_PARSER_WITHOUT_HTML = (
    MarkdownIt("commonmark", {"maxNesting": _DEEPEST, "html": False})
    .enable("table")
    .disable("inline")
)

_EMPTY_HEADINGS = frozenset(
    ("observations", "relations", "facts", "notes", "content", "contents", "tableofcontents")
)
_CHECKBOX = re.compile(r"\[([ xX/-])\]\s+")
_CATEGORY = re.compile(r"\[([^\W\d][\w -]{1,30})\] +(?=\S)")
_FOOTNOTE = re.compile(r"(?m)^\[\^[\w-]+\]: *\S+$")
_LINK_WITHIN = re.compile(r"\[([^\[\]]+)\]\(#[^()]*\)")
_CALLOUT = re.compile(r"\[!([\w-]+)\][+-]?[ \t]*(.*)\n?")
_TYPED_LINK = re.compile(
    rf"[*\"]*(?P<type>\w[\w-]*(?: [\w-]+){{0,2}})[*\"]*(?P<colon>::?|：)?\**\s*{WIKILINK.pattern}"
    r"(?P<rest>\s*\(.*\)|(?:[,、]\s*\[\[[^\[\]]*\]\])*)"
)
_BOLD_LINE = re.compile(r"\*\*[^*\n]{1,90}\*\*")
_LABEL = re.compile(r"\*\*([^*\n]{1,60})\*\*")
_DEPENDENT = re.compile(r"(?i)(?:why|how to apply|reason|rationale|理由|原因|为什么) ?[:：]")
_CELL = re.compile(r"((?:\\.|`[^`]*`|\[\[[^\[\]]*\]\]|[^|])*+)(?:\||$)")
_WORD = re.compile(r"\w")
_COLONS = (":", "：")


class NoteFact(NamedTuple):
    text: str
    tags: tuple[str, ...]
    written_at: int | None  # from a date that leads it, or its heading


@dataclass
class Body:
    facts: list[NoteFact] = field(default_factory=list)
    relations: list[tuple[str, str]] = field(default_factory=list)  # type and target
    tags: list[str] = field(default_factory=list)  # of the whole note
    report: Report = field(default_factory=Report)  # what was skipped, by line of the body


class _Block(NamedTuple):
    token: Token
    children: list["_Block"]

    @property
    def source(self) -> str:
        """The text of a paragraph or a heading."""
        return self.children[0].token.content


@dataclass
class _Lead:
    """A heading, a parent item or an introduction, as the facts below it carry it."""

    text: str
    written_at: int | None = None
    is_told: bool = False  # whether some fact holds it


_Leads = tuple[_Lead, ...]


def read_body(
    text: str,
    titles: Sequence[str],
    resolve: Resolver,
    take_item: Callable[[str, str], bool] | None = None,
) -> Body:
    """A heading that is one of `titles` goes without saying.

    `take_item` is offered each simple list item, with its heading, and returns whether it took it.
    """
    reader = _Reader(titles, resolve, take_item)
    reader.read(text)
    return reader.body


class _Reader:
    def __init__(
        self, titles: Sequence[str], resolve: Resolver, take_item: Callable[[str, str], bool] | None
    ) -> None:
        self.body = Body()
        self._titles = set(map(name_key, titles))
        self._resolve = resolve
        self._take_item = take_item
        self._env: dict[str, Any] = {}
        self._headings: list[tuple[int, _Lead]] = []
        self._sections: set[str] = set()
        self._heading = ""  # the latest, even if no fact carries it
        self._statement = ""  # what a following "Why:" explains

    def read(self, text: str) -> None:
        blocks = self._parse(_PARSER, text)
        self._sections = {name_key(it.source) for it in blocks if it.token.type == "heading_open"}
        self._blocks(blocks, ())
        self._close_headings(0)
        for label, link in self._env.get("references", {}).items():
            if link["href"] not in self._env.get("linked", ()):
                self._add(f"{label.lower()}: {link['href']} {link['title']}".strip(), ())

    def _parse(self, parser: MarkdownIt, text: str, html_line: int | None = None) -> list[_Block]:
        """Text that was rewritten from HTML has lost its lines, and all of it is at `html_line`."""
        # The parser would take a footnote of one word for the definition of a link.
        text = _FOOTNOTE.sub(r"\\\g<0>\n", text) if "[^" in text else text
        lines = text.split("\n")
        levels: list[list[_Block]] = [[]]
        for token in parser.parse(text, self._env):
            if token.nesting < 0:
                levels.pop()
                continue
            levels[-1].append(block := _Block(token, []))
            if token.nesting:
                levels.append(block.children)
            if token.map and token.type == "tr_open":
                # The parser drops the cells past the header's last, and splits [[a|b]] in two.
                token.content = lines[token.map[0]]
            if token.map and html_line is not None:
                token.map = [html_line, html_line]
            if token.map and token.nesting and token.level == _DEEPEST - 1:
                self.body.report.skipped.add(Place(token.map[0] + 1), "nested too deeply")
        return levels[0]

    def _blocks(self, blocks: Sequence[_Block], leads: _Leads, marker: str | None = None) -> None:
        """`marker` is given for the blocks of a list item: its number, or nothing for a bullet."""
        blocks = list(self._without_html(blocks))
        pending: _Leads = ()  # the introduction to the next block
        parent: _Leads = ()  # an item's first line, for the rest of the item
        for index, block in enumerate(blocks):
            kind = block.token.type
            following = blocks[index + 1].token.type if index + 1 < len(blocks) else ""
            context = (*leads, *parent, *pending)
            introduction: _Leads = ()
            if kind == "paragraph_open":
                is_first = marker is not None and index == 0
                introduction = self._paragraph(
                    block.source, context, following, marker if is_first else None
                )
                if is_first:
                    parent, introduction = introduction, ()
            elif kind in ("fence", "code_block"):
                self._code(block.token, context)
                if following in ("fence", "code_block"):
                    continue
            elif kind == "heading_open":
                self._open_heading(int(block.token.tag[1]), block.source)
            elif kind == "table_open":
                self._table(block, context)
            elif kind == "blockquote_open":
                self._quotation(block.children, context)
            else:
                self._list(block, context)
            if introduction and len(pending) == 1 and not pending[0].is_told:
                pending += introduction
            else:
                self._tell(pending, (*leads, *parent))
                pending = introduction
        self._tell(pending, (*leads, *parent))
        self._tell(parent, leads)

    def _without_html(self, blocks: Sequence[_Block]) -> Iterator[_Block]:
        for block in blocks:
            if block.token.type == "html_block":
                start = block.token.map[0] if block.token.map else 0
                yield from self._parse(
                    _PARSER_WITHOUT_HTML, as_markdown(block.token.content), start
                )
            else:
                yield block

    def _list(self, block: _Block, leads: _Leads) -> None:
        is_ordered = block.token.type == "ordered_list_open"
        for number, (_, parts) in enumerate(block.children, int(block.token.attrs.get("start", 1))):
            is_simple = len(parts) == 1 and parts[0].token.type == "paragraph_open"
            take = self._take_item if is_simple and not block.token.level else None
            if not (take and take(parts[0].source, self._heading)):
                self._blocks(parts, leads, f"{number}. " if is_ordered else "")

    def _paragraph(self, source: str, leads: _Leads, following: str, marker: str | None) -> _Leads:
        """Add its facts, and return what the block after it should carry."""
        is_item = marker is not None
        *earlier, last = [source] if is_item else labelled_lines(source)
        for line in earlier:
            self._paragraph(line, leads, "", None)
        if (entry := _LINK_WITHIN.fullmatch(last)) and name_key(entry[1]) in self._sections:
            return ()  # a table of contents only repeats the headings
        source, opening, tags = _item_marks(last, self._env) if is_item else (last, "", [])
        text, links, hashtags = read_inline(source, self._env, self._resolve)
        tags += hashtags
        if self._relate(source, links, leads, may_be_typed=not opening):
            return ()
        if hashtags and not is_item and len(hashtags) == len(text.split()):
            self.body.tags += hashtags
            return ()
        if not text:
            return ()
        if self._statement and _DEPENDENT.match(text):
            leads = (*leads, _Lead(self._statement, is_told=True))
        elif not leads:
            self._statement = clipped(sentences(text)[0].strip(), _LEAD_LENGTH)

        written_at = leading_date(text)[0]
        room = max(_LEAST_ROOM, _FACT_LENGTH - len(self._context(leads)))
        parts = pieces(f"{marker or ''}{opening}{text}", room)
        if len(parts) > 1 and (label := _LABEL.match(source)):
            topic = self._text(label[1]).plain.rstrip(":：.。")
            parts[1:] = [f"{topic}: {part}" for part in parts[1:]]

        is_before_code = following in ("fence", "code_block")
        is_label = text.endswith(_COLONS) or _BOLD_LINE.fullmatch(source)
        introduces = following not in ("", "heading_open", "hr") and (
            is_item or is_label or is_before_code
        )
        # A parent item that is a sentence, a task or tagged says something of its own.
        is_mere_lead = is_label or is_before_code or not text.endswith((".", "。"))
        length = 2 * _LEAD_LENGTH if is_before_code else _LEAD_LENGTH
        is_carried = introduces and is_mere_lead and not tags and len(parts[-1]) <= length
        for part in parts[: -1 if is_carried else None]:
            self._add(part, leads, tags, written_at)
        if not introduces:
            return ()
        if is_carried:
            return (_Lead(parts[-1], written_at),)
        # An item opens with its subject; an introduction ends with what it introduces.
        gist = sentences(parts[0])[0] if is_item and not is_label else sentences(parts[-1])[-1]
        return (_Lead(clipped(gist.strip(), length), written_at, is_told=True),)

    def _relate(self, source: str, links: list[str], leads: _Leads, may_be_typed: bool) -> bool:
        """Add a line's relations. Returns whether they say all that it does."""
        typed = _TYPED_LINK.fullmatch(source) if links and may_be_typed else None
        # "Call [[Ines]]" is a sentence, but "Manager: [[Ines]]" and "works_at [[Acme]]" are not.
        if typed and (typed["colon"] or typed["type"].islower() or self._heading == "relations"):
            self.body.relations += [(typed["type"].lower(), link) for link in links]
            return not (typed["colon"] or typed["rest"] or self._context(leads))
        self.body.relations += [(LINK_TYPE, link) for link in links]
        return False

    def _code(self, token: Token, leads: _Leads) -> None:
        if code := "\n".join(map(str.rstrip, token.content.split("\n"))).strip("\n"):
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("``+", code))])
            self._add(f"{fence}{token.info.strip()}\n{code}\n{fence}", leads, is_code=True)

    def _table(self, block: _Block, leads: _Leads) -> None:
        tokens = [row.token for part in block.children for row in part.children]
        header, *rows = ([self._text(cell) for cell in _cells(it.content)] for it in tokens)
        columns = [cell.plain.rstrip(":：") for cell in header]
        for token, row in zip(tokens[1:], rows, strict=True):
            cells = zip_longest(columns, (cell.plain for cell in row), fillvalue="")
            said = [f"{column}: {value}" if column else value for column, value in cells if value]
            # Only with its column's name is a bare value plainly a secret.
            place = Place(token.map[0] + 1 if token.map else 0)
            text = without_secrets("; ".join(said), place, self.body.report)
            self._add(text, leads, [tag for cell in row for tag in cell.tags])
        if not rows:
            self._add("; ".join(filter(None, columns)), leads)

    def _quotation(self, blocks: list[_Block], leads: _Leads) -> None:
        is_prose = blocks and blocks[0].token.type == "paragraph_open"
        if callout := is_prose and _CALLOUT.match(blocks[0].source):
            title = self._text(callout[2]).plain
            lead = _Lead(f"{callout[1].capitalize()}: {title}".strip())
            blocks[0].children[0].token.content = blocks[0].source[callout.end() :]
            self._blocks(blocks, (*leads, lead))
            self._tell((lead,), leads)
        else:
            self._blocks(blocks, leads)

    def _open_heading(self, level: int, source: str) -> None:
        self._close_headings(level)
        text = self._text(source).plain.rstrip(":：")
        self._heading, self._statement = name_key(text), ""
        if self._heading not in self._titles and self._heading not in _EMPTY_HEADINGS:
            self._headings.append((level, _Lead(text, leading_date(text)[0])))

    def _close_headings(self, level: int) -> None:
        while self._headings and self._headings[-1][0] >= level:
            self._tell((self._headings.pop()[1],), ())

    def _text(self, source: str) -> Text:
        text = read_inline(source, self._env, self._resolve)
        self.body.relations += [(LINK_TYPE, link) for link in text.links]
        return text

    def _tell(self, ended: _Leads, leads: _Leads) -> None:
        """Make a fact of each of these that no fact carried."""
        for count, lead in reversed(list(enumerate(ended))):
            if not lead.is_told:
                self._add(lead.text, (*leads, *ended[:count]), (), lead.written_at)

    def _carried(self, leads: _Leads) -> list[_Lead]:
        """The nearest headings and lead-ins, as many as there is room for."""
        carried: list[_Lead] = []
        room = _CONTEXT_LENGTH
        for lead in reversed([*(heading for _, heading in self._headings), *leads]):
            room -= len(lead.text)
            if room < 0 and len(carried) > bool(leads):
                break
            carried.insert(0, lead)
        return [lead for lead in carried if lead.text]

    def _context(self, leads: _Leads) -> str:
        texts = (clipped(lead.text, 2 * _LEAD_LENGTH) for lead in self._carried(leads))
        return "".join(text + {":": " ", "：": ""}.get(text[-1], SEPARATOR) for text in texts)

    def _add(
        self,
        text: str,
        leads: _Leads,
        tags: Sequence[str] = (),
        written_at: int | None = None,
        *,
        is_code: bool = False,
    ) -> None:
        if not _WORD.search(text) and text.isascii() and not is_code:
            return
        for lead in self._carried(leads):
            lead.is_told |= len(lead.text) <= 2 * _LEAD_LENGTH
        for lead in reversed([*(heading for _, heading in self._headings), *leads]):
            written_at = written_at or lead.written_at
        context = self._context(leads)
        if is_code and context:
            context = context.removesuffix(SEPARATOR).rstrip() + "\n"
        for chunk in chunks(text, limits.OBSERVATION_CHARACTERS - len(context)):
            self.body.facts.append(NoteFact(context + chunk, tuple(tags), written_at))


def _item_marks(source: str, env: dict[str, Any]) -> tuple[str, str, list[str]]:
    """Take a checkbox or a [category] off an item: the rest, the words to open it with, tags."""
    if box := _CHECKBOX.match(source):
        if box[1] in " /":
            return source[box.end() :], "To do: ", ["todo"]
        return source[box.end() :], "Cancelled: " if box[1] == "-" else "Done: ", []
    category = _CATEGORY.match(source)
    if category and category[1].upper() not in env.get("references", ()):
        return source[category.end() :], "", [category[1].strip()]
    return source, "", []


def _cells(row: str) -> list[str]:
    cells = _CELL.findall(row.lstrip(" \t>").removeprefix("|"))
    return [cell.strip().replace("\\|", "|") for cell in cells]
