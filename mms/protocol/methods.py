"""The methods that put a question to the service.

Each checks its params and takes its place in line at once, then returns the wait for the members
of its result.
"""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from mms.errors import MmsError, NotFound
from mms.protocol import revisions
from mms.protocol.catalogue import Catalogue
from mms.protocol.jsonrpc import INVALID_PARAMS, RESOURCE_NOT_FOUND, RpcError, encode, members
from mms.protocol.params import Params, as_text, invalid, mapping, shorten, text
from mms.protocol.service import Caller

_COMPLETIONS = 100


class Context(NamedTuple):
    catalogue: Catalogue
    caller: Caller
    revision: str
    client: str | None


def call_tool(context: Context, params: Params) -> Awaitable[bytes]:
    name = text(params, "name")
    if name not in context.catalogue.tools:
        if name in context.catalogue.withheld_tools:
            raise invalid(f'The tool "{name}" is not available: this access is read-only.')
        raise invalid(f'Unknown tool "{shorten(name)}".')
    pending = context.caller.call_tool(name, mapping(params, "arguments"), context.client)
    return _tool_result(pending, context.revision)


async def _tool_result(pending: Awaitable[bytes], revision: str) -> bytes:
    try:
        result = await pending
    except MmsError as error:
        problem = {"problem": error.problem} if error.problem else {}
        return members(content=[{"type": "text", "text": str(error)}], isError=True, **problem)
    content = b'"content":[{"type":"text","text":"%b"}]' % _escape(result)
    if revision < revisions.STRUCTURED_CONTENT:
        return content
    return b'%b,"structuredContent":%b' % (content, result)


def _escape(json: bytes) -> bytes:
    """Compact JSON as the inside of a string. It has no control characters to escape."""
    return json.replace(b"\\", b"\\\\").replace(b'"', b'\\"')


def read_resource(context: Context, params: Params) -> Awaitable[bytes]:
    uri = text(params, "uri")
    return _contents(context.caller.read_resource(uri), uri, context.revision == revisions.MODERN)


async def _contents(pending: Awaitable[bytes], uri: str, modern: bool) -> bytes:
    try:
        resource = await pending
    except NotFound as error:
        code = INVALID_PARAMS if modern else RESOURCE_NOT_FOUND
        raise RpcError(code, str(error), {"uri": uri}) from None
    return b'"contents":[{"uri":%b,"mimeType":"application/json","text":"%b"}]%b' % (
        encode(uri),
        _escape(resource),
        b',"ttlMs":0,"cacheScope":"private"' if modern else b"",
    )


def get_prompt(context: Context, params: Params) -> Awaitable[bytes]:
    prompt = _named_prompt(context, params)
    arguments = {name: as_text(value, name) for name, value in mapping(params, "arguments").items()}
    for argument in prompt.get("arguments", ()):
        if argument.get("required") and argument["name"] not in arguments:
            raise invalid(f'The prompt needs the argument "{argument["name"]}".')
    return _messages(context.caller.get_prompt(prompt["name"], arguments), prompt)


def _named_prompt(context: Context, params: Params) -> Params:
    name = text(params, "name")
    prompt: Params | None = context.catalogue.prompts.get(name)
    if prompt is None:
        raise invalid(f'Unknown prompt "{shorten(name)}".')
    return prompt


async def _messages(pending: Awaitable[str], prompt: Params) -> bytes:
    message = {"role": "user", "content": {"type": "text", "text": await pending}}
    return members(description=prompt.get("description"), messages=[message])


def complete(context: Context, params: Params) -> Awaitable[bytes]:
    ref, argument = mapping(params, "ref"), mapping(params, "argument")
    if ref.get("type") == "ref/prompt":
        reference = _named_prompt(context, ref)["name"]
    elif ref.get("type") == "ref/resource":
        reference = text(ref, "uri")
        if reference not in context.catalogue.addresses:
            raise invalid(f'Unknown resource template "{shorten(reference)}".')
    else:
        raise invalid('"ref" must have the type "ref/prompt" or "ref/resource".')
    name, typed = text(argument, "name"), text(argument, "value")
    return _completion(context.caller.complete(reference, name, typed))


async def _completion(pending: Awaitable[list[str]]) -> bytes:
    values = await pending
    return members(
        completion={"values": values[:_COMPLETIONS], "hasMore": len(values) > _COMPLETIONS}
    )


METHODS: dict[str, Callable[[Context, Params], Awaitable[bytes]]] = {
    "tools/call": call_tool,
    "resources/read": read_resource,
    "prompts/get": get_prompt,
    "completion/complete": complete,
}
