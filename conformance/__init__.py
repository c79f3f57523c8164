"""A conformance suite for any MCP server. Run it with `python -m conformance --help`."""
