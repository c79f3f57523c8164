"""`mms config` and `mms spaces`: a memory's own settings, and the memories in the data folder."""

import re
from typing import Any

from mms import times
from mms.cli import values
from mms.cli.arguments import command, operand
from mms.cli.memory import memory_options
from mms.cli.settings import Settings
from mms.cli.terminal import bold, dim, printable, remark, say
from mms.errors import MmsError, UsageError
from mms.graph import reads, retention
from mms.graph.settings import ALL, HISTORY_DAYS, PURPOSE, SNAPSHOTS, Setting
from mms.store.open import open_backend, read_memory
from mms.store.paths import MemoryOptions, data_folder, locate
from mms.store.sqlite import snapshots
from mms.wording import did_you_mean, plural

# It is part of every conversation's instructions.
_PURPOSE_CHARACTERS = 200
# What mms keeps beside a memory: NAME.oauth.db, and copies such as NAME.replaced-DATE-TIME.db.
_SIDE_FILE = re.compile(r"\.(oauth|[a-z-]+-\d{8}-\d{6}(-\d+)?)$")


def _purpose(text: str) -> str:
    if len(line := " ".join(text.split())) > _PURPOSE_CHARACTERS:
        raise ValueError(f"takes at most {_PURPOSE_CHARACTERS} characters, not {len(line)}")
    return line


_READERS = {
    HISTORY_DAYS.key: values.whole_number(0, 100_000),
    SNAPSHOTS.key: values.whole_number(0, 1_000),
    PURPOSE.key: _purpose,
}


@command("mms config history-days 365", key=operand("[KEY]"), words=operand("[VALUE...]"))
def config(settings: Settings, key: str | None, words: list[str]) -> None:
    options = memory_options(settings)
    known = {setting.key: setting for setting in ALL}
    if key is not None and key not in known:
        hint = did_you_mean(key, known) or f" The settings are {', '.join(known)}."
        raise UsageError(f"There is no setting {key!r}.{hint}")
    if key and words:
        _change(options, known[key], " ".join(words))
        return
    current = {setting.key: setting.default for setting in ALL}
    if locate(options).holds_memory():
        with read_memory(options) as db:
            current = {setting.key: setting.get(db) for setting in ALL}
    if key:
        say(str(current[key]))
        return
    for name, value in current.items():
        print(f"{name:<14}{printable(str(value)):<6}", dim(f"# {known[name].meaning}"))


def _change(options: MemoryOptions, setting: Setting[Any], typed: str) -> None:
    try:
        value = _READERS[setting.key](typed)
    except ValueError as error:
        raise UsageError(f"{setting.key} {error}.") from None
    if setting is SNAPSHOTS and locate(options).is_live_jsonl:
        raise MmsError(
            "mms takes no snapshots of a live JSONL file. Keep it in git, or back it up."
        )
    loss = None
    with open_backend(options) as backend, backend.writing() as db:
        if setting is HISTORY_DAYS and isinstance(value, int):
            loss = retention.set_days(db, value, times.now())
        else:
            setting.put(db, value)
    if setting is SNAPSHOTS and isinstance(value, int):
        dropped = snapshots.trim(locate(options).path, value)
        loss = f"Deleted {plural(dropped, 'snapshot')}." if dropped else None
    say(f"{setting.key} is now {'empty' if value == '' else value}")
    if loss:
        remark(loss)


@command("mms spaces")
def spaces(settings: Settings) -> None:
    found = sorted(_spaces(), key=lambda it: (it.space != "memory", it.space, it.storage or ""))
    if not found:
        remark(f"There is no memory in {data_folder()} yet. `mms setup` connects a client to one.")
    names = ["(default)" if it.space == "memory" else str(it.space) for it in found]
    for name, options in zip(names, found, strict=True):
        print(bold(name.ljust(max(map(len, names)))), printable(_describe(options)), sep="  ")


def _spaces() -> list[MemoryOptions]:
    def names(suffix: str) -> set[str]:
        stems = {file.stem for file in data_folder().glob(f"[!.]*{suffix}")}
        return {stem for stem in stems if not _SIDE_FILE.search(stem)}

    databases = [MemoryOptions(space=name) for name in names(".db")]
    return databases + [MemoryOptions(space=name, storage="jsonl") for name in names(".jsonl")]


def _describe(options: MemoryOptions) -> str:
    try:
        with read_memory(options) as db:
            entities, observations, _ = reads.totals(db, times.now())
            purpose = PURPOSE.get(db)
    except MmsError as error:
        return str(error)
    counts = f"{plural(entities, 'entity', 'entities')}, {plural(observations, 'observation')}"
    return f"{counts}{' (--storage jsonl)' if options.storage else ''}  {purpose}".rstrip()
