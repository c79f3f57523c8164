"""Making text fit to show."""


def plural(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def without_surrogates(text: str) -> str:
    """With ? for what UTF-8 cannot hold: half an emoji, or a stray byte in a file's name."""
    return text.encode(errors="replace").decode()
