"""SQLite: connection settings and the schema."""
