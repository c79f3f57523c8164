"""Moving memories in and out: import, export, backup and restore."""
