"""`mms synonyms`: the pairs of words that search takes for one another."""

from collections.abc import Iterator
from contextlib import contextmanager

from mms import times
from mms.cli.arguments import command, operand
from mms.cli.memory import memory_options
from mms.cli.settings import Settings
from mms.cli.terminal import say
from mms.errors import NotFound, UsageError
from mms.graph.editor import Editor
from mms.search.synonyms import list_synonyms
from mms.store.open import open_backend
from mms.store.paths import MemoryOptions


@command("mms synonyms add pg postgres", verb=operand("[add|remove]"), terms=operand("[TERM...]"))
def synonyms(settings: Settings, verb: str | None, terms: list[str]) -> None:
    options = memory_options(settings)
    match verb, terms:
        case None, []:
            with open_backend(options._replace(read_only=True)) as file, file.reading() as db:
                pairs = list_synonyms(db)
            for pair in pairs:
                say(" = ".join(pair))
        case "add", [first, second]:
            with _editing(options, create=True) as editor:
                is_new = editor.add_synonym(first, second)
            say(f'"{first}" and "{second}" {"now" if is_new else "already"} find each other.')
        case "remove", [first, second]:
            with _editing(options, create=False) as editor:
                if not editor.remove_synonym(first, second):
                    raise NotFound(f'"{first}" and "{second}" are not a pair. See `mms synonyms`.')
            say(f'"{first}" and "{second}" no longer find each other.')
        case _:
            raise UsageError(
                "Write `mms synonyms`, `mms synonyms add A B` or `mms synonyms remove A B`, "
                "with quotes around a term of several words."
            )


@contextmanager
def _editing(options: MemoryOptions, *, create: bool) -> Iterator[Editor]:
    with open_backend(options, create=create) as file, file.writing() as db:
        editor = Editor(db, tool="synonyms", client="command line", now=times.now())
        yield editor
        editor.finish()
