"""Completion of prompt arguments and template variables."""

from ..check import MUST, SHOULD, check
from ..client import Client
from ..messages import dig, elements
from ..spec import INVALID_PARAMS, METHOD_NOT_FOUND, V2025_03, since
from ..survey import NOTHING, completion_params, completions

PAGE = "server/utilities/completion"
ERRORS = f"{PAGE}#error-handling"
MOST_VALUES = 100


@check("completion/result", MUST, f"{PAGE}#completeresult")
async def result_shape(client: Client) -> None:
    """`completion/complete` returns a list of strings."""
    for reply in await completions(client):
        reply.require_valid_result()


@check("completion/at-most-100", MUST, f"{PAGE}#completion-results")
async def at_most_100(client: Client) -> None:
    """A completion has at most 100 values."""
    for reply in await completions(client):
        if (count := len(elements(dig(reply.result(), "completion", "values")))) > MOST_VALUES:
            raise reply.failure(f"at most {MOST_VALUES} values", f"{count} values")


@check("completion/declared", MUST, f"{PAGE}#capabilities", since(V2025_03))
async def declared(client: Client) -> None:
    """The `completions` capability is declared if, and only if, the server completes."""
    reply = await client.ask("completion/complete", (await completion_params(client))[0])
    if client.capability("completions") is None:
        values = dig(reply.message, "result", "completion", "values")
        reply.require(not values, "no values, as `completions` is not declared")
    else:
        reply.require(reply.code != METHOD_NOT_FOUND, "a method that exists, as it is declared")


@check("completion/unknown-prompt", SHOULD, ERRORS, since(V2025_03))
async def unknown_prompt(client: Client) -> None:
    """Completion for an unknown prompt gets -32602."""
    client.need("completions")
    params = {
        "ref": {"type": "ref/prompt", "name": NOTHING},
        "argument": {"name": NOTHING, "value": ""},
    }
    (await client.ask("completion/complete", params)).require_error(INVALID_PARAMS)


@check("completion/missing-argument", SHOULD, ERRORS, since(V2025_03))
async def missing_argument(client: Client) -> None:
    """Completion that names no argument gets -32602."""
    client.need("completions")
    reference = (await completion_params(client))[0]["ref"]
    (await client.ask("completion/complete", {"ref": reference})).require_error(INVALID_PARAMS)
