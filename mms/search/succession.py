"""Newer first: a fact is not shown without the later one that seems to have replaced it.

Models add facts far more often than they update them, so an entity holds both "Uses npm as package
manager" and "Switched to pnpm", and only the first matches "package manager". Nothing is hidden on
a guess. The later fact is put next to the earlier one, and both carry their dates.

The later fact leads if `changes.replaces` says that it replaces the other, if the two are worded
alike and match the query equally, or if it announces a change and names something that the other
does. These rules are looser than those for conflicts, since a mistake costs only a place in the
order. A switch that names nothing known ("Switched to yarn") may still concern a best match that
says what is used, so it follows that.
"""

from collections.abc import Iterable, Mapping

from mms.database.ids import POSITION_BITS
from mms.search import statement_words as lexicon
from mms.search.changes import Statement, replaces
from mms.search.postings import Reader, Row
from mms.search.ranking import Ranked
from mms.search.rowids import one_of_each
from mms.search.text.english import STOP_WORDS
from mms.search.text.words import fold

# Bounds on work. Together they keep this to about a sixth of a search.
_CHECKED = 3  # of an entity's matches, the best
_NEWEST = 8  # of its facts are read; earlier ones are found by the best match's words
_SHARING = 6  # of those, by as many words
_MOST_COMPARISONS = 4
# In characters. A text longer than the first says too many things for one change to replace it.
# Between the two, only a fact that is much like it is looked for.
_LONG, _SHORT = 300, 70

_CHANGE_WORDS = (
    lexicon.SWITCHES
    | lexicon.ALTERATIONS
    | lexicon.ENDINGS_AFTER
    | {phrase[0] for phrase in lexicon.ENDINGS if len(phrase) == 1}
    | {"now", "instead", "longer", "anymore", "rather", "promoted", "finished", "変え"}
)
_UNSPACED_CHANGE_WORDS = [word for word in _CHANGE_WORDS if not word.isascii()]
# A fact with one of these may replace another that opens differently, as "Moved to Leeds" does.
_CUES = _CHANGE_WORDS | lexicon.DENIALS | lexicon.FINISHED | {"lives", "works", "based", "reports"}
# A switch ends the use of something.
_SWITCHED = frozenset(("switched", "migrated", "now"))
_USING = frozenset(
    ("uses", "use", "using", "prefers", "runs", "built", "eats", "drinks", "takes", "drives")
)


class _Fact:
    """What is cheap to know of a fact, and tells whether a comparison is worth making."""

    __slots__ = ("has_cue", "is_change", "opening", "row", "words")

    def __init__(self, row: Row, ignored: frozenset[str]) -> None:
        self.row = row
        words = row.words.partition(" :")[0].split()  # without its tags and dates
        self.words = set(words) - ignored
        self.opening = _opening(words, ignored)
        self.has_cue = not _CUES.isdisjoint(self.words)
        self.is_change = self.has_cue and not _CHANGE_WORDS.isdisjoint(self.words)
        if _announces_change(row):
            self.has_cue = self.is_change = True


def _announces_change(row: Row) -> bool:
    """In a way that no single word of the index shows."""
    if row.content.isascii():
        return row.words.startswith(("up to ", "down to ", "new "))
    return any(map(row.content.__contains__, _UNSPACED_CHANGE_WORDS))


def with_successors(
    reader: Reader, entity: Ranked, shown: list[Row], matches: list[Row], terms: Mapping[int, int]
) -> list[Row]:
    """`shown` are the best of the entity's `matches`. `terms` gives the terms in each, by id."""
    # An entity that is only named shows its newest facts first, so the last may be stale.
    checked = shown[-_CHECKED:] if entity.is_matched_by_label else shown[:_CHECKED]
    checked = [row for row in checked if len(row.content) <= _LONG]
    if not checked or entity.observation_count < 2:
        return shown
    best, ignored = checked[0], STOP_WORDS.union(fold(entity.name).split())
    known = {row.id: row for row in matches}
    if entity.observation_count > len(known) and len(best.content) <= _SHORT:
        known |= {row.id: row for row in _others(reader, best, ignored)}
    # Most facts neither open like these nor announce anything, and need no closer look.
    openings = {_opening(row.words.split(), ignored) for row in checked}
    at = reader.when.at
    first = min([(row.since * (row.since <= at), row.id) for row in checked])
    rows = set(checked)
    for row in known.values():
        if (row.since, row.id) > first and len(row.content) <= _LONG:
            words = row.words.split()
            is_plain = _CUES.isdisjoint(words) and openings.isdisjoint(words)
            if not is_plain or _announces_change(row):
                rows.add(row)
    if len(rows) < 2:
        return shown
    # Latest first. What has yet to begin replaces nothing today.
    ordered = sorted(rows, key=lambda row: (row.since <= at, row.since, row.id), reverse=True)
    facts = {row: _Fact(row, ignored) for row in ordered}
    finder = _Finder(list(facts.values()), terms)
    arranged: dict[Row, None] = {}
    for row in shown:
        line = [row]
        if row in checked and row not in arranged:
            while len(line) < 3 and (later := finder.successor(facts[line[0]])):
                line.insert(0, later.row)
            if row is shown[0] and len(line) == 1:
                line += finder.unexplained_switch(facts[row], known.values())
        arranged |= dict.fromkeys(line)
    return list(arranged)


def _opening(words: list[str], ignored: frozenset[str]) -> str:
    """The first telling word. A number is the value, as in "32 years old", and not the subject."""
    for word in words:
        if word not in ignored and word != "new" and not word.isdigit():
            return word
    return ""


def _others(reader: Reader, best: Row, ignored: frozenset[str]) -> list[Row]:
    rows = reader.observations_of(best.id >> POSITION_BITS, _NEWEST, newest=True)
    if len(rows) == _NEWEST and reader.few is None and best.id < rows[-1].id:
        # Long words are rarer, so likelier to be the value that a later fact names.
        words = sorted(_Fact(best, ignored).words, key=lambda word: (-len(word), word))
        match = one_of_each([[*words[:_SHARING], "switched", "moved"]])
        rows += reader.observations(reader.rows(match, best.id + 1, rows[-1].id, _SHARING))
    return rows


class _Finder:
    def __init__(self, latest_first: list[_Fact], terms: Mapping[int, int]) -> None:
        self._latest_first, self._terms = latest_first, terms
        self._comparisons = 0

    def successor(self, fact: _Fact) -> _Fact | None:
        for later in self._latest_first:
            if later is fact:
                break
            opens_alike = fact.opening == later.opening
            if not (opens_alike or later.has_cue):
                continue
            shared = fact.words & later.words
            smaller = min(len(fact.words), len(later.words))
            is_alike = 2 * len(shared) >= smaller > 0
            terms = self._terms.get(fact.row.id)
            is_rival = opens_alike and bool(terms) and terms == self._terms.get(later.row.id)
            # Facts written together are a list or a document, unless one opens with a change.
            is_news = later.row.since > fact.row.since or later.opening in _CHANGE_WORDS
            if is_news and is_rival and is_alike:
                return later
            is_short = len(fact.row.content) <= _SHORT
            is_likely = is_alike or (is_rival and (is_news or is_short))
            if is_news and is_short:
                if (
                    fact.opening in _USING
                    and later.opening in _SWITCHED
                    and self._terms.get(later.row.id)
                ):
                    return later
                if later.is_change and _names_value(fact, later, smaller):
                    return later
                is_likely |= bool(shared) or (fact.has_cue and smaller <= 3)
            if is_likely and self._comparisons < _MOST_COMPARISONS:
                self._comparisons += 1
                if replaces(Statement(fact.row.content), Statement(later.row.content)):
                    return later
        return None

    def unexplained_switch(self, fact: _Fact, known: Iterable[Row]) -> list[Row]:
        """A later switch that names nothing from the entity's other facts, if there is just one."""
        if fact.opening not in _USING:
            return []
        switches = [
            later.row
            for later in self._latest_first[: self._latest_first.index(fact)]
            if later.opening in _SWITCHED
            and " as " not in later.row.content  # which would say what it concerns
            and all(later.words.isdisjoint(it.words.split()) for it in known if it is not later.row)
        ]
        return switches if len(switches) == 1 else []


def _names_value(fact: _Fact, later: _Fact, smaller: int) -> bool:
    """Whether it shares a good part of the words, or one but for a first letter: npm, pnpm."""
    count = len((fact.words & later.words) - _CHANGE_WORDS)
    count = count or len(fact.words.intersection([it[1:] for it in later.words if len(it) > 3]))
    return count > 0 and 5 * count >= smaller
