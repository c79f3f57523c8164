"""Reading and writing memory files."""
