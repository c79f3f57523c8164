"""Every check, in the order in which they run."""

from ..check import Check
from . import (
    auth,
    completion,
    headers,
    http,
    jsonrpc,
    lifecycle,
    lists,
    memory,
    modern,
    modern_traffic,
    oauth,
    portability,
    prompts,
    resources,
    sessions,
    sse,
    stdio,
    subscriptions,
    tools,
    traffic,
    utilities,
)

_GROUPS = (
    *(auth, oauth, sse, jsonrpc, lifecycle, modern, http, headers, sessions, stdio),
    *(lists, tools, portability, resources, prompts, completion, utilities, subscriptions, memory),
    *(traffic, modern_traffic),  # last, to judge all that the others drew from the server
)
CHECKS = tuple(
    value for group in _GROUPS for value in vars(group).values() if isinstance(value, Check)
)
