"""The part of an observation that a result shows."""

from collections.abc import Iterable
from itertools import islice

from mms.search.query import Term
from mms.search.text.words import fold

LONGEST_SNIPPET = 240
_MARGIN = 40
_PLACES_PER_WORD = 20
_MOST_PLACES = 1_000


def window(content: str, terms: Iterable[Term]) -> str:
    """The text or, if it is long, the stretch of it that holds most of the query."""
    if len(content) <= LONGEST_SNIPPET:
        return content
    width = LONGEST_SNIPPET - 2
    places = sorted(islice(_places(content, terms), _MOST_PLACES))
    best, first, last = 0.0, 0, 0
    for number, (start, _, _) in enumerate(places):
        inside = [p for p in places[number : number + 40] if p[0] < start + width - _MARGIN]
        worth = sum({concept: weight for _, concept, weight in inside}.values())
        if worth > best:
            best, first, last = worth, start, inside[-1][0]
    start = max(0, min(first - (width - _MARGIN - (last - first)) // 2, len(content) - width))
    end = start + width
    if start > 0 and (space := content.find(" ", start, min(first, start + 20))) >= 0:
        start = space + 1
    if end < len(content) and (space := content.rfind(" ", max(last + 1, end - 20), end)) >= 0:
        end = space
    return "…" * (start > 0) + content[start:end] + "…" * (end < len(content))


def _places(content: str, terms: Iterable[Term]) -> Iterable[tuple[int, int, float]]:
    """Where each term's words stand in the text, with the term's concept and weight."""
    folded = fold(content)
    origins: range | list[int] = range(len(content))
    if len(folded) != len(content):
        # Folding moved things, so fold piece by piece and note where each came from.
        starts = range(0, len(content), 16)
        parts = [fold(content[start : start + 16]) for start in starts]
        folded = "".join(parts)
        origins = [start for start, part in zip(starts, parts, strict=True) for _ in part]
    for term in terms:
        for word in term.groups[0]:
            place = -1
            for _ in range(_PLACES_PER_WORD):
                if (place := folded.find(word, place + 1)) < 0:
                    break
                is_inside = word.isascii() and place > 0 and folded[place - 1].isalpha()
                yield origins[place], term.concept, term.weight * (0.2 if is_inside else 1.0)
