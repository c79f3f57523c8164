"""A memory in use: its files, its writer thread and its reader threads."""
