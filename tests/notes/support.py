"""Writing folders of notes, importing them, and looking at the result."""

from textwrap import dedent

from mms.formats.records import EntityRecord, RelationRecord
from mms.store.transfer.import_paths import import_paths
from tests.files.support import options, records


def write_notes(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        data = text if isinstance(text, bytes) else dedent(text).lstrip("\n").encode()
        (folder / name).write_bytes(data)
    return folder


class Memory:
    def __init__(self, path):
        self.path = path

    def take(self, *paths, **more):
        """Import, and return the report."""
        self.change_id, report = import_paths(options(self.path), paths, **more)
        return report

    def take_text(self, name, text, **more):
        return self.take(write_notes(self.path.parent, {name: text}) / name, **more)

    @property
    def entities(self):
        return {it.name: it for it in records(self.path) if isinstance(it, EntityRecord)}

    @property
    def facts(self):
        return {name: list(entity.observations) for name, entity in self.entities.items()}

    @property
    def relations(self):
        found = (it for it in records(self.path) if isinstance(it, RelationRecord))
        return {(it.from_name, it.type, it.to_name) for it in found if not it.is_past}

    def past(self, name):
        return [text for text, _ in self.entities[name].past]
