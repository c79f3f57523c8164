"""Figures as people read them."""


def number(value: float) -> str:
    """Two or three significant digits, never an exponent."""
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def duration(seconds: float) -> str:
    return f"{number(seconds)} s" if seconds >= 1 else f"{number(seconds * 1000)} ms"


def amount(size: float) -> str:
    if size < 1000:
        return f"{size:.0f} B"
    return f"{size / 1e3:.0f} kB" if size < 1e6 else f"{size / 1e6:,.0f} MB"
