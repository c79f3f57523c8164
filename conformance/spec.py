"""The specification's revisions, reserved names and error codes."""

from collections.abc import Mapping

from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS, KNOWN_PROTOCOL_VERSIONS

V2024_11, V2025_03, V2025_06, V2025_11, V2026_07 = REVISIONS = KNOWN_PROTOCOL_VERSIONS[:5]
LEGACY = HANDSHAKE_PROTOCOL_VERSIONS
MODERN = (V2026_07,)
UNKNOWN_REVISION = "1999-01-01"

VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
CAPABILITIES_KEY = "io.modelcontextprotocol/clientCapabilities"
CLIENT_INFO_KEY = "io.modelcontextprotocol/clientInfo"
SERVER_INFO_KEY = "io.modelcontextprotocol/serverInfo"
LOG_LEVEL_KEY = "io.modelcontextprotocol/logLevel"
SUBSCRIPTION_KEY = "io.modelcontextprotocol/subscriptionId"

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
RESOURCE_NOT_FOUND = -32002
HEADER_MISMATCH = -32020
MISSING_CAPABILITY = -32021
UNSUPPORTED_VERSION = -32022

# Where a rule is written. A mapping gives its place from each revision on, for one that moved.
Place = str | Mapping[str, str]


def since(first: str, among: tuple[str, ...] = REVISIONS) -> tuple[str, ...]:
    return among[among.index(first) :]


def moved(legacy: str, modern: str) -> Place:
    return {V2024_11: legacy, V2026_07: modern}


def locate(place: Place, revision: str) -> str:
    if isinstance(place, str):
        return place
    return place[max(first for first in place if first <= revision)]
