"""The MCP revisions, and where they differ. Their names are dates, so they compare in order."""

from collections.abc import Mapping
from typing import Any

# These open with an `initialize` handshake.
LEGACY = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
# Here every request describes itself, in `_meta`.
MODERN = "2026-07-28"
SUPPORTED = (MODERN, *reversed(LEGACY))
# In force while a client has named none.
ASSUMED = "2025-03-26"

# The first revision that has each of these.
COMPLETIONS_CAPABILITY = TOOL_ANNOTATIONS = "2025-03-26"
NO_BATCHES = STRUCTURED_CONTENT = TITLES = "2025-06-18"
NO_NULL_ID = ICONS = "2025-11-25"

VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
CAPABILITIES_KEY = "io.modelcontextprotocol/clientCapabilities"
CLIENT_KEY = "io.modelcontextprotocol/clientInfo"
SERVER_KEY = "io.modelcontextprotocol/serverInfo"
SUBSCRIPTION_KEY = "io.modelcontextprotocol/subscriptionId"


def is_modern(params: Mapping[str, Any]) -> bool:
    """Whether a message names a revision of its own, be it one that we know or not."""
    meta = params.get("_meta")
    return isinstance(meta, dict) and meta.get(VERSION_KEY, ASSUMED) not in LEGACY
