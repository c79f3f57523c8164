"""A conformance suite for any MCP server.

It is `conformance` in a clone and `mms_conformance` once installed, so its imports are relative.
"""
