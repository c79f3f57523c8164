"""Measures memory servers side by side. docs/performance.md gives the method."""
