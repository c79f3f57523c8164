"""How far apart two spellings are."""

from collections.abc import Iterator


def edits_between(typed: str, known: str, most: int) -> int:
    """The insertions, deletions, changes and swaps that turn one into the other.

    Any number above `most` is reported as `most + 1`.
    """
    if typed == known:
        return 0
    if most == 0 or abs(len(typed) - len(known)) > most:
        return most + 1
    start = 0
    while typed[start : start + 1] == known[start : start + 1]:
        start += 1
    typed, known = typed[start:], known[start:]
    if not typed or not known:
        return len(typed) + len(known)
    rests = [(typed[1:], known[1:]), (typed[1:], known), (typed, known[1:])]
    if typed[1::-1] == known[:2]:
        rests.append((typed[2:], known[2:]))
    return 1 + min([edits_between(*rest, most - 1) for rest in rests])


def slips(typed: str, positions: range, letters: str) -> Iterator[str]:
    """Every spelling that one slip at one of the positions would have turned into `typed`."""
    for position in positions:
        before, rest = typed[:position], typed[position:]
        yield before + rest[1:]
        yield before + rest[1::-1] + rest[2:]
        for letter in letters:
            yield before + letter + rest
            yield before + letter + rest[1:]
