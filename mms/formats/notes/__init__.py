"""Markdown notes: reading a folder of them as records, and writing records as one."""
