"""Tables as spreadsheets save them. By its header, a row is an entity, a fact or a relation."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, zip_longest
from typing import NamedTuple

from mms import limits
from mms.errors import StorageError
from mms.formats.fact_rows import OWNER_TYPE, FactRows
from mms.formats.records import Details, Place, Record
from mms.formats.redaction import without_secrets
from mms.formats.report import Report
from mms.formats.written_dates import moment_of
from mms.graph.records import UNKNOWN_TYPE

_DELIMITERS = ",;\t|"
_ROWS_SAMPLED = 50
# The headers that have a meaning, without case or spacing, the likeliest first.
_ROLES = {
    role: headers.split()
    for role, headers in {
        "name": "entity entityname name fullname subject about title 名前 氏名 姓名 名称",
        "first": "firstname givenname",
        "last": "lastname familyname surname",
        "type": "entitytype type kind 種類 类型",
        "aliases": "aliases alias",
        "fact": "fact facts observation observations memory content text",
        "tags": "tags tag categories category",
        "date": "createdat created date timestamp",
        "source": "source",
        "confidence": "confidence",
        "from": "from fromentity source subject",
        "to": "to toentity target object",
        "relation": "relationtype relation relationship predicate type label",
    }.items()
}
_NO_NAMES = ("", "id", "no", "index", "unnamed0", *_ROLES["type"])
# With no meaning to mms, but hardly ever a cell's value.
_USUAL_HEADERS = """
    address amount author category city colour color comment comments company country date
    department description details email genre language location note notes owner phone priority
    purpose relationship role status summary tags type url value version website
    nom nombre nome naam namn navn имя 이름 住所 役職 会社 備考 地址 职位 公司 备注
"""
# These may be values elsewhere, but the first column of data holds names.
_USUAL_FIRST_HEADERS = """
    account app book client command component contact customer device employee event feature file
    friend host item key member movie package person place plant product project recipe repo
    repository server service setting student system task team term tool topic user vendor who word
"""
_VALUE = re.compile(r"[^@\s]+@[\w.-]+|https?://\S+|[-+$€£]?\d[\d.,:/ -]*%?")
_FENCE = re.compile(r"```\w*")  # around a table that was copied from a chat


class _Row(NamedTuple):
    line: int
    cells: list[str]


def looks_like_table(text: str) -> bool:
    """For a file whose name doesn't say. Sentences have commas too, so a known header is needed."""
    _, rows = _sample(text)
    header = _header_index(rows)
    return header is not None and _names_subject(rows[header].cells) and len(rows) > header + 1


def parse_table(text: str, file: str, report: Report) -> list[_Row]:
    """The header, and the rows below it."""
    delimiter, sample = _sample(text)
    try:
        rows = list(_rows(text, delimiter, strict=True))
    except _Unclosed as error:
        raise StorageError(f"{file}, line {error}: a quotation mark is never closed.") from None
    header = _header_index(sample) or 0
    if rows and not _is_header(rows[header].cells, rows[header + 1 : header + _ROWS_SAMPLED]):
        raise StorageError(
            f"{file}, line {rows[header].line}: nothing shows that this row names the columns, "
            "so it may hold values. Add a header above it, such as Name,Email,City. If it is the "
            'header, call the column that says whom or what a row is about "Name".'
        )
    for row in rows[:header]:
        if row.cells[0][:4].lower() != "sep=":
            report.skipped.add(Place(row.line, file=file), "text above the header")
    return rows[header:]


def read_table(rows: list[_Row], file: str, report: Report, owner: str) -> Iterator[Record]:
    table = FactRows()
    for line, cells in rows[1:]:
        if cells != rows[0].cells:  # repeated on each page of a report
            _read_row(_Cells(rows[0].cells, cells), table, owner, Place(line, file=file), report)
    return table.records()


class _Unclosed(Exception):
    pass


def _rows(text: str, delimiter: str, *, strict: bool = False) -> Iterator[_Row]:
    """Those that hold anything."""
    csv.field_size_limit(limits.TEXT_FILE_BYTES)
    # An unclosed quote swallows every line after it. A last line of our own shows if one has.
    reader = csv.reader(io.StringIO(text + "\n\x1f"), delimiter=delimiter, skipinitialspace=True)
    line = 1
    for cells in reader:
        if strict and cells and cells[-1].endswith("\n\x1f"):
            raise _Unclosed(line)
        cells = [cell.strip() for cell in cells]
        if any(cells) and not _FENCE.fullmatch("".join(cells)):
            yield _Row(line, cells)
        line = reader.line_num + 1


def _sample(text: str) -> tuple[str, list[_Row]]:
    """The delimiter that gives a known header, else the most regular table; and its first rows."""

    def fit(candidate: tuple[str, list[_Row]]) -> tuple[bool, int, int]:
        rows = candidate[1]
        if (header := _header_index(rows)) is None:
            return False, 0, 0
        width = len(rows[header].cells)
        regular = sum(len(row.cells) == width for row in rows) if width > 1 else 0
        return _names_subject(rows[header].cells) and width > 1, regular, width

    head = text[:200_000]
    samples = [(mark, list(islice(_rows(head, mark), _ROWS_SAMPLED))) for mark in _DELIMITERS]
    delimiter, rows = max(samples, key=fit)
    if fit((delimiter, rows))[1] < 2:  # one column, whose cells may hold any of the marks
        return "\x1e", list(islice(_rows(head, "\x1e"), _ROWS_SAMPLED))
    return delimiter, rows


def _header_index(rows: list[_Row]) -> int | None:
    """A title above the header fills fewer cells than the rows of the table do."""
    filled = [sum(map(bool, row.cells)) for row in rows]
    if not filled:
        return None
    usual = max(Counter(filled).items(), key=lambda it: (it[0] > 1, it[1], it[0]))[0]
    full = next(index for index, count in enumerate(filled) if count >= usual)
    known = (
        index
        for index, row in enumerate(rows[: full + 1])
        if _names_subject(row.cells) and filled[index] > usual / 2
    )
    return next(known, full)


def _is_header(cells: list[str], below: list[_Row]) -> bool:
    """A row of plain words could be the first of the data, which would be lost and garble the rest.

    So it needs a known heading, or a cell unlike all those below it: a word above numbers or, as
    on a rota, a date above words. A date above dates, or a cell that recurs, rules it out.
    """
    if _names_subject(cells) or (_key(cells[0]) in ("", "id") and any(cells[1:])):
        return True
    words = re.findall(r"[^\W_]+", " ".join(cells).casefold())
    is_header = (
        not {*map(_key, cells)}.isdisjoint(_USUAL_HEADERS.split())
        or _key(cells[0]).removesuffix("s") in _USUAL_FIRST_HEADERS.split()
        or "name" in words
    )
    for head, *column in zip_longest(cells, *(row.cells for row in below), fillvalue=""):
        is_value = {bool(_VALUE.fullmatch(cell)) for cell in column if cell}
        if (_VALUE.fullmatch(head) and True in is_value) or (head and head in column):
            return False
        is_header |= bool(head) and is_value == {not _VALUE.fullmatch(head)}
    return is_header


def _key(header: str) -> str:
    return re.sub(r"[\W_]+", "", header.casefold())


def _names_subject(cells: list[str]) -> bool:
    keys = set(map(_key, cells))
    return any(keys.intersection(_ROLES[role]) for role in ("name", "first", "fact", "from"))


class _Cells:
    """A row, from which the cells with a meaning are taken. The rest are facts."""

    def __init__(self, header: list[str], cells: list[str]) -> None:
        self.left = list(zip_longest(header, cells, fillvalue=""))
        self.keys = [_key(column) for column, _ in self.left]

    def find(self, role: str) -> int | None:
        return next((self.keys.index(key) for key in _ROLES[role] if key in self.keys), None)

    def has(self, *roles: str) -> bool:
        return all(self.find(role) is not None for role in roles)

    def peek(self, role: str) -> str:
        return "" if (index := self.find(role)) is None else self.left[index][1]

    def take(self, role: str) -> str:
        return "" if (index := self.find(role)) is None else self.pop(index)

    def pop(self, index: int) -> str:
        del self.keys[index]
        return self.left.pop(index)[1]

    def rest(self) -> list[str]:
        return [
            f"{' '.join(column.split()).rstrip(':')}: {value}" if column else value
            for column, value in self.left
            if value
        ]


def _read_row(cells: _Cells, table: FactRows, owner: str, place: Place, report: Report) -> None:
    columns = sum(map(bool, cells.keys))
    # Flights and emails have a From and a To as well.
    is_link = cells.has("from", "to") and (cells.has("relation") or columns == 2)
    if is_link and "name" not in cells.keys:
        origin, target, type = cells.take("from"), cells.take("to"), cells.take("relation")
        if not (origin and target):
            report.skipped.add(place, "a relation without one of its ends")
            return
        at = _take_date(cells)
        table.relation(origin, target, type or UNKNOWN_TYPE, at, place)
        if rest := cells.rest():
            text = f"{type} {target} ({'; '.join(rest)})"
            table.fact(table.entity(origin, place), text, Details(at, source=place.file))
        return

    is_fact = cells.has("fact")
    if is_fact and not cells.has("name"):
        name = table.entity(owner, place, usual_type=OWNER_TYPE)
    elif name := _take_name(cells):
        name = table.entity(name, place, cells.take("type"), aliases=_split(cells.take("aliases")))
    else:
        report.skipped.add(place, "a row without a name")
        return
    if not is_fact:
        for text in cells.rest():
            # Only with its column's name is a bare value plainly a secret.
            table.fact(name, without_secrets(text, place, report), Details(source=place.file))
        return
    text = cells.take("fact")
    is_confidence = re.fullmatch(r"0([.,]\d+)?|1([.,]0+)?", cells.peek("confidence"))
    details = Details(
        _take_date(cells),
        source=cells.take("source") or place.file,
        confidence=float(cells.take("confidence").replace(",", ".")) if is_confidence else None,
        tags=tuple(_split(cells.take("tags"))),
    )
    more = "; ".join(cells.rest())
    table.fact(name, f"{text} ({more})" if text and more else text or more, details)


def _take_name(cells: _Cells) -> str:
    if cells.has("first") and not {"name", "fullname"}.intersection(cells.keys):
        return f"{cells.take('first')} {cells.take('last')}".strip()
    if cells.has("name"):
        return cells.take("name")
    return cells.pop(next((at for at, key in enumerate(cells.keys) if key not in _NO_NAMES), 0))


def _take_date(cells: _Cells) -> int | None:
    """A date that could be read in two ways stays in the row, and so in the fact's text."""
    moment = moment_of(cells.peek("date"))
    if moment is not None:
        cells.take("date")
    return moment


def _split(cell: str) -> list[str]:
    return [part.strip() for part in re.split("[,;|、]", cell) if part.strip()]
