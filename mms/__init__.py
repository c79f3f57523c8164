"""Lasting memory for AI assistants: a knowledge graph served over MCP."""
