"""The account of reading a file: what arrived, what was mended, and what was left behind."""

from mms.formats.records import Place
from mms.wording import plural

_MOST_KEPT = 10_000
_MOST_NAMES = 20
_MOST_SAMPLES = 10


class Notes:
    """Remarks by line. They never quote the file, so they are fit for a log."""

    def __init__(self) -> None:
        self.count = 0
        self.kept: list[tuple[Place, str]] = []

    def add(self, place: Place, remark: str) -> None:
        self.count += 1
        if self.count <= _MOST_KEPT:
            self.kept.append((place, remark))

    def describe(self, heading: str, most: int) -> list[str]:
        lines = [
            f"{heading}, {place}: {remark}" if any(place) else f"{heading}: {remark}"
            for place, remark in sorted(self.kept, key=lambda it: (it[0].file, it))[:most]
        ]
        if self.count > len(lines):
            lines.append(f"{heading}: {self.count - len(lines):,} more")
        return lines


class Samples:
    """A few of the facts that arrived, spread evenly. Unlike remarks, they are unfit for a log."""

    def __init__(self) -> None:
        self.kept: list[tuple[str, str]] = []
        self._offered = 0
        self._stride = 1

    def offer(self, name: str, fact: str) -> None:
        if self._offered % self._stride == 0:
            self.kept.append((name, fact))
        self._offered += 1
        if len(self.kept) > _MOST_SAMPLES:
            del self.kept[1::2]
            self._stride *= 2


class Report:
    def __init__(self) -> None:
        self.entities = self.observations = self.relations = self.synonyms = 0
        self.ended = 0  # facts and relations made past, since their file no longer has them
        self.retagged: set[int] = set()  # the ids of facts whose file gave them other tags
        self.renamed = 0  # entities whose note has a new title
        self.was_read_before = False  # so only what has changed in a file since was taken
        self.can_be_undone = False
        self.only_linked = 0  # entities made for links to notes that don't exist
        self.samples = Samples()
        self.repaired = Notes()
        self.unreadable = Notes()
        self.skipped = Notes()  # readable, but left out on purpose
        self.unused_keys: set[str] = set()
        self.unused_records: set[str] = set()

    def name_file(self, file: str) -> None:
        """Say which file the remarks are about that name none."""
        for notes in self.repaired, self.unreadable:
            notes.kept = [(it._replace(file=it.file or file), text) for it, text in notes.kept]

    def counts(self) -> str:
        return counted(self.entities, self.observations, self.relations)

    def remarks(self, most: int = _MOST_KEPT) -> list[str]:
        lines = self.unreadable.describe("unreadable", most)
        lines += self.skipped.describe("skipped", most)
        lines += self.repaired.describe("repaired", most)
        if self.only_linked:
            count = plural(self.only_linked, "entity", "entities")
            lines.append(f"linked to without a note, so of type unknown: {count}")
        for what, names in ("keys", self.unused_keys), ("records", self.unused_records):
            if names:
                shown = ", ".join(repr(name[:40]) for name in sorted(names)[:_MOST_NAMES])
                more = f" and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else ""
                lines.append(f"{what} that mms does not use: {shown}{more}")
        return lines


def counted(entities: int, observations: int, relations: int) -> str:
    return (
        f"{plural(entities, 'entity', 'entities')}, {plural(observations, 'observation')} "
        f"and {plural(relations, 'relation')}"
    )
