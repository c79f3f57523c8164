"""What a tool is made of, and what one call of it has to hand."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, Literal, NamedTuple, Protocol, TypeVar

from pydantic_core import ErrorDetails, SchemaValidator, ValidationError, to_json

from mms.api import arguments
from mms.api.schemas import STRING, STRINGS, Field, Fields, optional
from mms.database import Connection
from mms.database.validity import When
from mms.errors import InvalidRequest
from mms.graph.editor import Editor

if TYPE_CHECKING:
    from mms.api.semantic import Semantic
    from mms.graph.forgotten import Forgotten
    from mms.graph.usage import Use
    from mms.store.backend import Backend

A = TypeVar("A")
Result = dict[str, Any]

_PROBLEMS_SHOWN = 5
_TRUE = ("true", "t", "yes", "y", "on", "1", "1.0")  # all that a known switch takes for true
_KEY_CHARACTERS = 50
_NOTES: Fields = {"ignored": optional(STRINGS), "message": optional(STRING)}


class Uses(Protocol):
    """Where a read notes the entities that it used."""

    unsaved: "dict[int, Use]"

    def add(self, entity_id: int, at: int) -> None: ...


class Place(NamedTuple):
    """Where mms was started, as far as a briefing tells of it."""

    space: str | None = None
    folder: str | None = None  # the project's, known only if a client started mms there


class Call(NamedTuple):
    """One call, inside its transaction."""

    db: Connection
    now: int
    budget: int  # the most bytes of JSON that the result may take
    uses: Uses
    backend: "Backend"
    tool: str
    client: str | None
    semantic: "Semantic | None" = None
    keep_history: bool = True
    forgotten: "Forgotten | None" = None  # where a permanent deletion leaves its record
    place: Place = Place()

    @property
    def present(self) -> When:
        return When(self.now)

    def editor(self) -> Editor:
        return Editor(
            self.db,
            tool=self.tool,
            client=self.client,
            now=self.now,
            keep_history=self.keep_history,
        )


class Tool(Generic[A]):
    """A tool's one definition. The catalogue and the reference are made from these."""

    def __init__(
        self,
        run: Callable[[Call, A], Result],
        *,
        title: str,
        description: str,
        effect: Literal["reads", "adds", "alters"],
        result: Fields,
        belongs: Mapping[str, str] = {},
        is_look_up: Callable[[Mapping[str, Any]], bool] = lambda given: False,
    ) -> None:
        """`run` annotates its parameter `arguments` with a TypedDict: see `mms.api.arguments`.

        `belongs` says, of arguments that models wrongly send to this tool, what to use instead.

        `is_look_up` tells from unchecked arguments that a read is likely to be very quick. Only SQL
        can be interrupted, so it must rule out whatever would keep Python busy for long.
        """
        self.name = run.__name__
        self.run = run
        self.title = title
        self.description = description
        self.effect = effect
        self.writes = effect != "reads"
        self.result = {**result, **{key: it for key, it in _NOTES.items() if key not in result}}
        self.is_look_up = is_look_up
        self._declared = run.__annotations__["arguments"]
        self._belongs = belongs

    @cached_property
    def arguments(self) -> dict[str, Field]:
        """As they are published."""
        return arguments.fields(self._declared, published=True)

    def call(self, call: Call, given: Mapping[str, Any]) -> Result:
        """Run it on arguments as a client sent them.

        Some clients add keys of their own, so an unknown one is reported and not refused.
        """
        known = self._declared.__annotations__
        unknown = [key for key in given if key not in known and given[key] not in (None, "")]
        if not unknown:
            return self.run(call, self.validate(given))
        for key in unknown:
            # It may be dryRun or permanently, and to go on would do what was not meant.
            if self.effect == "alters" and str(given[key]).lower() in _TRUE:
                raise InvalidRequest(
                    f"Nothing was changed: {self.name} has no option "
                    f"{key[:_KEY_CHARACTERS]}. {self._usage}"
                )
        valid = self.validate(given)
        ignored = [key[:_KEY_CHARACTERS] for key in unknown[:_PROBLEMS_SHOWN]]
        notes = self._notes_on(ignored, len(unknown))
        result = self.run(
            call._replace(budget=call.budget - len(to_json([ignored, notes])) - 30), valid
        )
        message = " ".join(filter(None, [result.get("message"), *notes]))
        return result | {"ignored": ignored, "message": message}

    def validate(self, given: Mapping[str, Any]) -> A:
        try:
            valid: A = self._validator.validate_python(given)
        except ValidationError as error:
            problems = map(_explain, error.errors(include_url=False)[:_PROBLEMS_SHOWN])
            raise InvalidRequest(f"Bad arguments: {'; '.join(problems)}. {self._usage}") from None
        return valid

    def _notes_on(self, ignored: list[str], count: int) -> list[str]:
        places = {
            key: f"it belongs inside each item of {argument}"
            for argument, keys in arguments.item_keys(self._declared).items()
            for key in keys
        } | dict(self._belongs)
        notes = [f"{key} was not used: {places[key]}." for key in ignored if key in places]
        if strays := [key for key in ignored if key not in places]:
            notes.append(f"Not used: {', '.join(strays)}. {self._usage}")
        if count > len(ignored):
            notes.append(f"Nor were {count - len(ignored)} more arguments.")
        return notes

    @property
    def _usage(self) -> str:
        return f"{self.name} takes {', '.join(self.arguments)}."

    @cached_property
    def _validator(self) -> SchemaValidator:
        return SchemaValidator(arguments.lenient_record(arguments.fields(self._declared)))


def _explain(problem: ErrorDetails) -> str:
    where = "".join(f"[{it}]" if isinstance(it, int) else f".{it}" for it in problem["loc"])[1:]
    match problem["type"]:
        case "missing":
            return f"{where} is missing or empty"
        case "value_error":
            return f"{where} {problem['ctx']['error']}"
        case "string_too_long":
            return f"{where} is longer than {problem['ctx']['max_length']:,} characters"
        case "string_unicode":
            return f"{where} holds half of a surrogate pair, as if cut in the middle of an emoji"
        case _:
            return f"{where} {problem['msg'].removeprefix('Input ')}"
