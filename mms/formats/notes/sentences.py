"""Cutting prose into pieces that are short enough to be a search result, and still make sense."""

import re

_END = re.compile(
    r"`[^`\n]{1,300}`"  # matched only to be passed over
    r"|(?P<end>[.!?][\"'”’)]?\s+(?=[^\sa-z])|[。！？]+[」』”）]?(?![」』”）])\s*|\n+)"
)
_ABBREVIATION = re.compile(
    r"(?:\b(?:e\.g|i\.e|vs|cf|etc|approx|Dr|Mrs?|Ms|Prof|St|No|Fig|Inc|[A-Z])|^\d+)\.$"
)
# A sentence that opens with one of these leans on the one before it.
_LEANING = re.compile(
    r"(?:It|Its|This|That|These|Those|They|Their|He|She|His|Her|Such|Then|So|But|Otherwise|However"
    r"|Instead|Therefore|Both|For example|If so|If not)\b"
    r"|[这這它他她其该該]|因此|所以|但|否则|これ|それ|この|その|ただし|しかし|なお|つまり"
)


def sentences(text: str) -> list[str]:
    """Joined, they are the text again."""
    found, start = [], 0
    for match in _END.finditer(text):
        before = text[max(start, match.start() - 8) : match.start() + 1]
        if match["end"] and not _ABBREVIATION.search(before):
            found.append(text[start : match.end()])
            start = match.end()
    return [*found, text[start:]] if text[start:] else found


def pieces(text: str, length: int) -> list[str]:
    """Runs of whole sentences, within `length` unless one needs the sentence before it."""
    if width(text) <= length:
        return [text]
    runs = [""]
    for number, sentence in enumerate(found := sentences(text), start=1):
        run, own = width(runs[-1]), width(sentence)
        would_be_scrap = min(run, own if number == len(found) else run) < length / 6
        needs_company = would_be_scrap or _LEANING.match(sentence)
        if runs[-1] and run + own > length * (1.6 if needs_company else 1):
            runs.append("")
        runs[-1] += sentence
    return [run.strip() for run in runs]


def width(text: str) -> int:
    """A Chinese or Japanese character counts double, as it says at least that much more."""
    return (len(text) + len(text.encode())) // 2


def clipped(text: str, length: int) -> str:
    if len(text) <= length:
        return text
    head = text[:length]
    return (head.rpartition(" ")[0] if " " in head[length // 2 :] else head).rstrip(" ,;") + "…"


def chunks(text: str, length: int) -> list[str]:
    """The text in parts of at most `length`, cut between lines or words where it has any."""
    found, start = [], 0
    while len(text) - start > length:
        window = start + length // 2, start + length
        breaks = (text.rfind(mark, *window) for mark in "\n ")
        end = next((place for place in breaks if place > 0), start + length)
        found.append(text[start:end])
        start = end
    return [*found, text[start:]]
