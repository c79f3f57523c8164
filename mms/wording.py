"""Making text fit to show."""

from collections.abc import Iterable


def plural(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def without_surrogates(text: str) -> str:
    """With ? for what UTF-8 cannot hold: half an emoji, or a stray byte in a file's name."""
    return text.encode(errors="replace").decode()


def did_you_mean(typed: str, choices: Iterable[str], prefix: str = "") -> str:
    """A sentence that offers the nearest choice, after a space, or nothing."""
    import difflib

    nearest = difflib.get_close_matches(typed, list(choices), n=1, cutoff=0.7)
    return f" Did you mean {prefix}{nearest[0]}?" if nearest else ""
