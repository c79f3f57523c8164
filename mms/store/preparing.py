"""Bringing a path to the point where it holds a database of the current schema."""

import logging
import math
import threading
from contextlib import closing
from pathlib import Path

from mms.database.connection import connect, transaction
from mms.store import copies
from mms.store.faults import explained
from mms.store.inspecting import inspect
from mms.store.locks import locked
from mms.store.paths import Location, make_private_folder
from mms.store.publishing import copy_database, dated_name, published_database
from mms.store.scratch import bring_up_to_date

log = logging.getLogger(__name__)


def make_ready(location: Location, stopping: threading.Event) -> None:
    """Of several processes that start together, one does the work and the others wait for it.

    Setting `stopping` gives up, and leaves things as they were.
    """
    with explained(location.path):
        make_private_folder(location.path.parent)
        with locked(location.path, math.inf, stopping):
            _make_ready(location, stopping)


def _make_ready(location: Location, stopping: threading.Event) -> None:
    path = location.path
    kind = inspect(path)
    if kind == "older":
        _upgrade_schema(path)
    elif kind == "blank" and location.source is None:
        with published_database(path, holding_lock=True) as db, transaction(db):
            bring_up_to_date(db, path)
    elif kind != "current":
        from mms.store import migrating

        if location.source is None or kind == "go":
            outcome = migrating.upgrade_go_database(path, location.named, stopping)
        else:
            outcome = migrating.migrate_to_new_file(location.source, path, stopping)
        log.info("%s", outcome.summary)
        for remark in outcome.report.remarks(most=10):
            log.warning("%s", remark)


def _upgrade_schema(path: Path) -> None:
    kept = dated_name(path, "before-upgrade")
    with closing(connect(path)) as db:
        copy_database(db, kept)
        with transaction(db):
            bring_up_to_date(db, path)
            copies.remember(db, kept, "kept from before an upgrade")
    log.info("Upgraded %s. The earlier version is kept as %s.", path, kept)
