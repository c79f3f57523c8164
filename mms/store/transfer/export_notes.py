"""Writing a memory out as a folder of notes."""

import os
import shutil
import tempfile
from pathlib import Path

from mms.errors import StorageError
from mms.formats.notes.exported import note_files
from mms.store.atomic_files import (
    make_private_file,
    make_private_folder,
    sync_file,
    sync_folder,
    write_text,
)
from mms.store.errors import explained
from mms.store.open import read_memory
from mms.store.paths import MemoryOptions, locate
from mms.store.transfer.backup import note_copy
from mms.store.transfer.import_export import Selection


def export_notes(options: MemoryOptions, folder: Path, select: Selection) -> int:
    """The folder appears with all its notes or not at all. Returns how many there are."""
    folder = folder.resolve()
    with read_memory(options) as db, explained(folder):
        # Its files may be the user's own, or hold their edits.
        if os.path.exists(folder) and (not folder.is_dir() or any(folder.iterdir())):
            raise StorageError(f"{folder} already exists. Name a new or empty folder.")
        make_private_folder(folder.parent)
        draft = Path(tempfile.mkdtemp(".tmp", f".{folder.name}.", folder.parent))
        try:
            count = 0
            for name, text in note_files(lambda: select(db)):
                make_private_file(draft / name)
                write_text(draft / name, [text])
                count += 1
            for path in draft.rglob("*"):
                (sync_folder if path.is_dir() else sync_file)(path, flush_drive=False)
            sync_folder(draft)
            if folder.exists():
                folder.rmdir()
            draft.rename(folder)
            sync_folder(folder.parent)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    note_copy(locate(options), folder, "export")
    return count
