"""A memory kept in a JSONL file, and served from an index that follows it."""
