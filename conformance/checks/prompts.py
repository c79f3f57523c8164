"""Prompts."""

from ..check import MUST, SHOULD, check, some
from ..client import Client
from ..spec import INVALID_PARAMS
from ..survey import NOTHING, argument_names, prompt_results, prompts
from .lists import require_unique, require_valid

PAGE = "server/prompts"
ERRORS = f"{PAGE}#error-handling"


@check("prompts/list", MUST, f"{PAGE}#listing-prompts")
async def list_shape(client: Client) -> None:
    """`prompts/list` returns prompts whose arguments have names."""
    require_valid(await prompts(client))


@check("prompts/unique-names", SHOULD, f"{PAGE}#prompt")
async def unique_names(client: Client) -> None:
    """No two prompts share a name."""
    require_unique(await prompts(client))


@check("prompts/get", MUST, f"{PAGE}#promptmessage")
async def get_shape(client: Client) -> None:
    """`prompts/get` returns messages, each from the user or the assistant, with one block."""
    for reply in await prompt_results(client):
        reply.require_valid_result()


@check("prompts/unknown-prompt", SHOULD, ERRORS)
async def unknown_prompt(client: Client) -> None:
    """An unknown prompt gets -32602."""
    client.need("prompts")
    (await client.ask("prompts/get", {"name": NOTHING})).require_error(INVALID_PARAMS)


@check("prompts/missing-argument", SHOULD, ERRORS)
async def missing_argument(client: Client) -> None:
    """A prompt asked for without a required argument gets -32602."""
    demanding = (p for p in (await prompts(client)).items if argument_names(p, required=True))
    prompt = some(demanding, "no prompt requires an argument")[0]
    reply = await client.ask("prompts/get", {"name": prompt["name"], "arguments": {}})
    reply.require_error(INVALID_PARAMS)
