"""A memory kept in a database file: serving it, its WAL, snapshots and upgrades."""
