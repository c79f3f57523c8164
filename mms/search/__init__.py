"""Turning text into words, indexing them, and ranking what matches."""
