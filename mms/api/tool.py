"""What a tool is made of, and what one call of it has to hand."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from pydantic_core import ErrorDetails, SchemaValidator, ValidationError

from mms.api import schemas
from mms.api.schemas import Fields
from mms.api.uses import UseLog
from mms.database import Connection
from mms.errors import InvalidRequest
from mms.graph.editor import Editor
from mms.store.backend import Backend

if TYPE_CHECKING:
    from mms.api.semantic import Semantic

Arguments = dict[str, Any]
Result = dict[str, Any]

_PROBLEMS_SHOWN = 5


class Call(NamedTuple):
    """One call, inside its transaction."""

    db: Connection
    now: int
    budget: int  # the most bytes of JSON that the result may take
    uses: UseLog
    backend: Backend
    history_days: int
    tool: str
    client: str | None
    semantic: "Semantic | None" = None

    def editor(self) -> Editor:
        return Editor(
            self.db,
            tool=self.tool,
            client=self.client,
            now=self.now,
            keep_history=self.history_days > 0,
        )


class Tool:
    """A tool's one definition. The catalogue and the reference are made from these."""

    def __init__(
        self,
        run: Callable[[Call, Arguments], Result],
        *,
        title: str,
        description: str,
        effect: Literal["reads", "adds", "alters"],
        arguments: Fields,
        result: Fields,
        is_look_up: Callable[[Mapping[str, Any]], bool] = lambda given: False,
    ) -> None:
        """`is_look_up` tells from unchecked arguments that a read is likely to be very quick.

        Only SQL can be interrupted, so it must rule out whatever would keep Python busy for long.
        """
        self.name = run.__name__
        self.run = run
        self.title = title
        self.description = description
        self.effect = effect
        self.writes = effect != "reads"
        self.arguments = arguments
        self.result = result
        self.is_look_up = is_look_up

    def validate(self, given: Mapping[str, Any]) -> Arguments:
        try:
            valid: Arguments = self._validator.validate_python(given)
        except ValidationError as error:
            problems = map(_explain, error.errors(include_url=False)[:_PROBLEMS_SHOWN])
            raise InvalidRequest(
                f"Bad arguments: {'; '.join(problems)}. "
                f"{self.name} takes {', '.join(self.arguments)}."
            ) from None
        return valid

    @cached_property
    def _validator(self) -> SchemaValidator:
        return SchemaValidator(schemas.arguments(self.arguments))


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
