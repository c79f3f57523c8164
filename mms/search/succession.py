"""Newer first: a fact is not shown without the later one that seems to have replaced it.

Models add facts far more often than they update them, so an entity holds both "Uses npm as package
manager" and "Switched to pnpm", and only the first matches "package manager". Nothing is hidden on
a guess. The later fact is put next to the earlier one, and both carry their dates.

The later fact leads if `changes.replaces` says that it replaces the other, if the two are worded
alike and match the query equally, or if it announces a change and names something that the other
does. These rules are looser than those for conflicts, since a mistake costs only a place in the
order. A switch that names nothing known ("Switched to yarn") may still concern the best match, so
it follows that.
"""

from collections.abc import Mapping

from mms.database.ids import POSITION_BITS
from mms.search import statement_words as lexicon
from mms.search.changes import Statement, replaces
from mms.search.postings import Reader, Row
from mms.search.rowids import one_of_each
from mms.search.text.english import STOP_WORDS
from mms.search.text.words import index_words

_NEWEST = 12  # of an entity's facts are read; earlier ones are found by the best match's words
_SHARING = 8  # of those, by as many words
_MOST_COMPARISONS = 6  # for an entity; each costs about a tenth of a search
_SHORT = 300  # characters; a longer text says too many things for one change to replace it
_LONGEST_LINE = 3  # a fact, its successor, and that one's

_CHANGE_WORDS = (
    lexicon.SWITCHES
    | lexicon.ALTERATIONS
    | lexicon.ENDINGS_AFTER
    | {phrase[0] for phrase in lexicon.ENDINGS if len(phrase) == 1}
    | {"now", "instead", "longer", "anymore", "rather", "promoted", "finished", "変え"}
)
_UNSPACED_CHANGE_WORDS = [word for word in _CHANGE_WORDS if not word.isascii()]
# "Lives in" and "moved to" share no word, but speak of one thing.
_KINDS = {
    phrase[0][:2] if phrase[0] >= "\u3041" else phrase[0]: kind
    for phrase, kind in lexicon.SINGLE_VALUED.items()
}


class _Fact:
    """What is cheap to know of a fact, and tells whether a comparison is worth making."""

    __slots__ = ("_statement", "is_change", "kinds", "opening", "row", "words")

    def __init__(self, row: Row, ignored: frozenset[str]) -> None:
        self.row = row
        words = row.words.partition(" :")[0].split()  # without its tags and dates
        self.words = set(words) - ignored
        self.opening = next(filter(self.words.__contains__, words), "")
        self.kinds = {_KINDS[word] for word in self.words.intersection(_KINDS)}
        self.is_change = not _CHANGE_WORDS.isdisjoint(words) or (
            not row.content.isascii() and any(map(row.content.__contains__, _UNSPACED_CHANGE_WORDS))
        )
        self._statement: Statement | None = None

    @property
    def statement(self) -> Statement:
        self._statement = self._statement or Statement(self.row.content)
        return self._statement


class Succession:
    """For one entity. `terms` gives the query's terms that a fact holds, by its id."""

    def __init__(self, reader: Reader, name: str, terms: Mapping[int, int]) -> None:
        self._reader, self._terms = reader, terms
        self._ignored = STOP_WORDS.union(index_words(name))
        self._comparisons = 0

    def arrange(self, shown: list[Row], unshown: list[Row], *, has_more: bool) -> list[Row]:
        """The entity's matches, best first. `has_more` says whether it has facts besides these."""
        if not shown or len(shown[0].content) > _SHORT:
            return shown
        known = {*shown, *unshown, *(self._others(shown[0]) if has_more else ())}
        at = self._reader.when.at
        # Latest first. What has yet to begin replaces nothing today.
        rows = sorted(known, key=lambda row: (row.since <= at, row.since, row.id), reverse=True)
        del rows[max(map(rows.index, shown)) + 1 :]
        if len(rows) < 2:
            return shown
        facts = {row: _Fact(row, self._ignored) for row in rows if len(row.content) <= _SHORT}
        latest_first = list(facts.values())
        arranged: dict[Row, None] = {}
        for row in shown:
            line = [row]
            if row not in arranged and (fact := facts.get(row)):
                is_best = row is shown[0]
                while later := self._successor(fact, latest_first, is_best):
                    line.insert(0, later.row)
                    fact = later
                    if len(line) == _LONGEST_LINE:
                        break
                if is_best and len(line) == 1:
                    line += _unexplained_change(fact, latest_first, known)
            arranged |= dict.fromkeys(line)
        return list(arranged)

    def _others(self, best: Row) -> list[Row]:
        reader = self._reader
        rows = reader.observations_of(best.id >> POSITION_BITS, _NEWEST, newest=True)
        if len(rows) == _NEWEST and reader.few is None and best.id < rows[-1].id:
            # Long words are rarer, so likelier to be the value that a later fact names.
            words = sorted(_Fact(best, self._ignored).words, key=lambda word: (-len(word), word))
            if words:
                match = one_of_each([words[:_SHARING]])
                rows += reader.observations(reader.rows(match, best.id + 1, rows[-1].id, _SHARING))
        return rows

    def _successor(self, fact: _Fact, latest_first: list[_Fact], is_best: bool) -> _Fact | None:
        for later in latest_first:
            if later is fact:
                break
            shared = len(fact.words & later.words)
            smaller = min(len(fact.words), len(later.words))
            is_alike = 2 * shared >= smaller > 0
            if later.row.since > fact.row.since:
                terms = self._terms.get(fact.row.id)
                is_equal_match = terms and terms == self._terms.get(later.row.id)
                if is_alike and is_equal_match and fact.opening == later.opening:
                    return later
                if is_best and later.is_change and _names_value(fact, later, smaller):
                    return later
            is_likely = is_alike or not fact.kinds.isdisjoint(later.kinds)
            if not is_likely and shared and is_best:
                is_likely = later.is_change or fact.opening == later.opening
            if is_likely and self._comparisons < _MOST_COMPARISONS:
                self._comparisons += 1
                if replaces(fact.statement, later.statement):
                    return later
        return None


def _names_value(fact: _Fact, later: _Fact, smaller: int) -> bool:
    """Whether it shares a good part of the words, or holds one inside its own: pnpm for npm."""
    count = len((fact.words & later.words) - _CHANGE_WORDS) or sum(
        len(word) > 2 and other[1:] == word for word in fact.words for other in later.words
    )
    return count > 0 and 5 * count >= smaller


def _unexplained_change(fact: _Fact, latest_first: list[_Fact], known: set[Row]) -> list[Row]:
    """The entity's one later switch that names nothing from its other facts, if it has just one."""
    changes = [
        later.row
        for later in latest_first
        if later.row.since > fact.row.since
        and later.opening in lexicon.SWITCHES
        and not later.kinds - fact.kinds
        and all(later.words.isdisjoint(row.words.split()) for row in known - {later.row})
    ]
    return changes if len(changes) == 1 else []
