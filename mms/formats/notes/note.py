"""One note: what it is called, and the records that it yields."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from mms import limits
from mms.formats.fact_rows import OWNER_TYPE, as_name
from mms.formats.notes.body import LINK_TYPE, Body, NoteFact, read_body
from mms.formats.notes.exported import EXPORT_KEY, ExportedLines
from mms.formats.notes.files import NoteFile, readable_name
from mms.formats.notes.front_matter import read_front_matter
from mms.formats.notes.inline import Resolver, read_inline
from mms.formats.notes.sentences import chunks, clipped
from mms.formats.records import Details, EntityRecord, Place, Record, RelationRecord
from mms.formats.redaction import without_secrets
from mms.formats.report import Report
from mms.formats.written_dates import moment_of
from mms.graph.names import normalise

NOTE_TYPE = "note"

_TITLE_LENGTH = 200
_FENCED = re.compile(r"(?ms)^ {0,3}(`{3,}|~{3,})[^`\n]*\n.*?(?:^ {0,3}\1|\Z)")
_HEADING = re.compile(r"(?m)^(?:(#{1,6})[ \t]+(\S.*)|(\w.*)\n={3,}[ \t]*$)")
_CREATED = ("created", "created_at", "createdat", "date created", "date")
_UPDATED = ("updated", "updated_at", "updatedat", "date modified", "modified", "last_updated")
# Keys that steer some program, and say nothing about the subject.
_PLUMBING = re.compile(
    "permalink|slug|layout|cssclass(?:es)?|publish|uu?id|sidebar_.*|alwaysapply|originsessionid"
    "|node_type"
)


class Property(NamedTuple):
    key: str  # as written
    values: list[str]


class Note(NamedTuple):
    file: NoteFile
    fields: dict[str, Property]  # its front matter, by key in lower case
    body: str
    first_line: int  # of the body

    def values(self, *keys: str) -> list[str]:
        return next((self.fields[key].values for key in keys if key in self.fields), [])

    @property
    def is_exported(self) -> bool:
        return EXPORT_KEY in self.fields

    @property
    def stem(self) -> str:
        return readable_name(self.file.path.stem) or "Untitled"

    def title(self) -> str:
        """From the front matter, else a heading that the whole note is under, else the file."""
        if self.file.about:
            return self.file.about
        if self.is_exported:
            return normalise("".join(self.values("name"))) or self.stem
        stated = self.values("name", "title")[:1]
        if not stated:
            headings = _HEADING.findall(_FENCED.sub("", self.body))
            top = [marked or underlined for marks, marked, underlined in headings if not marks[1:]]
            stated = top if len(top) == 1 and not headings[0][0][1:] else []
        for source in stated:
            # Badges follow many a title, and an unfilled template is no title.
            source = re.split(r"\s\[?!\[|\s#+\s*$", source[: limits.NAME_CHARACTERS])[0]
            text = read_inline(source, {}, lambda *_: None).plain
            if re.search(r"\w", text) and not re.search(r"\{\{|<%", text):
                return normalise(clipped(" ".join(text.split()).removesuffix(".md"), _TITLE_LENGTH))
        return self.stem

    def aliases(self) -> list[str]:
        aliases = self.values("aliases", "alias")
        if len(aliases) == 1 and not self.is_exported:
            aliases = aliases[0].split(", ")
        return [normalise(alias)[: limits.NAME_CHARACTERS] for alias in aliases if alias.strip()]


def parse_note(file: NoteFile, text: str, report: Report) -> Note:
    fields, lines = read_front_matter(text)
    # An export holds what the user chose to store, and must come back as it was.
    if EXPORT_KEY not in fields:
        cleaned = without_secrets(text, Place(1, file=file.label), report)
        if cleaned != text:
            text = cleaned
            fields, lines = read_front_matter(text)
    plain: dict[str, Property] = {}
    for key, values in fields.items():
        plain.setdefault(key.lower().removeprefix("metadata."), Property(key, [])).values.extend(
            values
        )
    return Note(file, plain, "".join(text.split("\n", lines)[lines:]), lines + 1)


def note_records(
    note: Note, name: str, more_aliases: list[str], resolve: Resolver, report: Report
) -> Iterator[Record]:
    place = Place(file=note.file.label)
    unused = dict(note.fields)

    def take(*keys: str) -> list[str]:
        return next((unused.pop(key).values for key in keys if key in unused), [])

    def take_date(*keys: str) -> int | None:
        for key in keys:
            if key in unused and (moment := moment_of(unused[key].values[0])) is not None:
                del unused[key]
                return moment
        return None

    title = note.title()
    if not note.file.about:
        take("name", "title")
    take("aliases", "alias")
    take(EXPORT_KEY)
    type = normalise("/".join(take("type", "entity_type", "entitytype")))
    created_at, updated_at = take_date(*_CREATED), take_date(*_UPDATED)
    listed = take("tags", "tag")
    tags = re.findall(r"[^\s,#，、]+", listed[0]) if len(listed) == 1 else listed
    tags = [as_name(tag.lstrip("#") or tag) for tag in tags]

    exported = ExportedLines(name, resolve) if note.is_exported else None
    body = read_body(
        note.body, (title, f"{title}.md", name), resolve, exported.take if exported else None
    )
    for within, remark in body.report.skipped.kept:
        report.skipped.add(place._replace(line=note.first_line + within.line - 1), remark)
    plumbing = set(filter(_PLUMBING.fullmatch, unused))
    report.unused_keys.update(plumbing)
    properties = _properties([unused[key] for key in unused if key not in plumbing], resolve)

    written_at = created_at or moment_of(note.stem[:10].replace("_", "-"))
    details: dict[str, Details] = {}
    for text, own_tags, own_date in properties.facts + body.facts:
        # A note that is tagged todo as a whole has finished tasks too.
        shared = [tag for tag in tags + body.tags if tag != "todo" or "Done: " not in text]
        all_tags = tuple(dict.fromkeys(map(normalise, [*own_tags, *shared])))
        details.setdefault(text, Details(own_date, source=place.file, tags=all_tags))
    entity = EntityRecord(
        name,
        type[: limits.NAME_CHARACTERS] or None,
        list(details),
        details,
        [alias for alias in dict.fromkeys(note.aliases() + more_aliases) if alias != name],
        written_at,
        updated_at,
        place=place,
        usual_type=OWNER_TYPE if note.file.about else NOTE_TYPE,
    )
    yield from exported.records(entity, report) if exported else [entity]

    relations = dict.fromkeys(properties.relations + body.relations)
    typed = {target for type, target in relations if type != LINK_TYPE}
    for type, target in relations:
        if target != name and (type != LINK_TYPE or target not in typed):
            yield RelationRecord(name, target, type, place=place)


def _properties(fields: list[Property], resolve: Resolver) -> Body:
    """The rest of the front matter: a fact for each key, whose links have the key as their type."""
    found = Body()
    for key, values in fields:
        texts = [read_inline(value.replace("\0", ""), {}, resolve) for value in values]
        said = ", ".join(text.plain for text in texts)
        said = said if key.lower() == "description" else f"{key}: {said}"
        parts = chunks(said, limits.OBSERVATION_CHARACTERS)
        found.facts += [NoteFact(part, (), None) for part in parts if part.strip()]
        type = LINK_TYPE if key.lower() == "description" else key.lower()
        found.relations += [(type, link) for text in texts for link in text.links]
    return found
