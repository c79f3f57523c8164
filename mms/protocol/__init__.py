"""JSON-RPC and the five MCP revisions. Knows nothing of memory."""
