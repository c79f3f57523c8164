"""`mms synonyms`: the pairs of words that search takes for one another."""

from mms.cli.arguments import command, operand
from mms.cli.memory import memory_options
from mms.cli.settings import Settings
from mms.cli.terminal import say
from mms.errors import NotFound, UsageError
from mms.search.synonyms import add_synonym, list_synonyms, remove_synonym
from mms.store.open import open_backend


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
            with open_backend(options) as file, file.writing() as db:
                is_new = add_synonym(db, first, second)
            say(f'"{first}" and "{second}" {"now" if is_new else "already"} find each other.')
        case "remove", [first, second]:
            with open_backend(options, create=False) as file, file.writing() as db:
                if not remove_synonym(db, first, second):
                    raise NotFound(f'"{first}" and "{second}" are not a pair. See `mms synonyms`.')
            say(f'"{first}" and "{second}" no longer find each other.')
        case _:
            raise UsageError(
                "Write `mms synonyms`, `mms synonyms add A B` or `mms synonyms remove A B`, "
                "with quotes around a term of several words."
            )
