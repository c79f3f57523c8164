"""The knowledge graph and its history, as plain functions of a connection."""
