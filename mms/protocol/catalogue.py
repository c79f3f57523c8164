"""What the server says of itself, in the words that each revision has."""

from collections.abc import Mapping
from typing import Any

from mms.protocol import revisions
from mms.protocol.jsonrpc import members

LISTS = {
    "tools/list": "tools",
    "prompts/list": "prompts",
    "resources/list": "resources",
    "resources/templates/list": "resourceTemplates",
}

_SINCE = {
    "title": revisions.TITLES,
    "_meta": revisions.TITLES,
    "outputSchema": revisions.STRUCTURED_CONTENT,
    "icons": revisions.ICONS,
    "websiteUrl": revisions.ICONS,
}
_SINCE_BY_KIND = {
    "tools": {"annotations": revisions.TOOL_ANNOTATIONS},
    "serverInfo": {"description": revisions.ICONS},
}
# The catalogue changes only at a restart, which clients should notice soon.
_CACHING = b',"ttlMs":60000,"cacheScope":"private"'


class Catalogue:
    """Methods that return bytes give the members of a result."""

    def __init__(self, source: Mapping[str, Any]) -> None:
        self._source = source
        self._listings: dict[tuple[str, str], bytes] = {}
        self.tools = {tool["name"] for tool in source["tools"]}
        self.withheld_tools = set(source.get("withheldTools", ()))
        self.prompts = {prompt["name"]: prompt for prompt in source["prompts"]}
        self.addresses = {resource["uri"] for resource in source["resources"]} | {
            template["uriTemplate"] for template in source["resourceTemplates"]
        }
        self.modern_trailer = b"," + members(
            resultType="complete", _meta={revisions.SERVER_KEY: source["serverInfo"]}
        )

    def initialize(self, revision: str, *, subscribe: bool) -> bytes:
        return members(
            protocolVersion=revision,
            capabilities=_capabilities(revision, subscribe=subscribe),
            serverInfo=_as_of(revision, "serverInfo", self._source["serverInfo"]),
            instructions=self._source["instructions"],
        )

    def discover(self) -> bytes:
        described = members(
            supportedVersions=revisions.SUPPORTED,
            capabilities=_capabilities(revisions.MODERN, subscribe=True),
            instructions=self._source["instructions"],
        )
        return described + _CACHING

    def listing(self, kind: str, revision: str) -> bytes:
        if (kind, revision) not in self._listings:
            listed = members(**{kind: [_as_of(revision, kind, one) for one in self._source[kind]]})
            caching = _CACHING if revision == revisions.MODERN else b""
            self._listings[kind, revision] = listed + caching
        return self._listings[kind, revision]


def _capabilities(revision: str, *, subscribe: bool) -> dict[str, object]:
    offered: dict[str, object] = {
        "tools": {},
        "prompts": {},
        "resources": {"subscribe": True} if subscribe else {},
    }
    if revision >= revisions.COMPLETIONS_CAPABILITY:
        offered["completions"] = {}
    return offered


def _as_of(revision: str, kind: str, item: Mapping[str, Any]) -> dict[str, Any]:
    """The item without the fields that came after `revision`."""
    since = _SINCE | _SINCE_BY_KIND.get(kind, {})
    known = {name: value for name, value in item.items() if since.get(name, "") <= revision}
    if "arguments" in known:
        known["arguments"] = [_as_of(revision, "arguments", one) for one in known["arguments"]]
    return known
