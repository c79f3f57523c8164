"""The few facts and relations that answer a query well, but have ended."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from mms import times
from mms.database.ids import PAST, POSITION_BITS, entity_of, observation_range
from mms.search.candidates import Candidates
from mms.search.links import ended_links_of
from mms.search.paths import Walk
from mms.search.period import Period
from mms.search.postings import Reader
from mms.search.query import Query
from mms.search.text.stemming import stem
from mms.search.text.words import index_words

MOST_PAST = 3
_ROWS_READ = 8  # by each of at most three statements, newest first
_WELL = 0.6  # of what the query's words are worth together
_BESIDE_PRESENT = 0.8  # of what the best present fact's words are worth
_FIRST = 1e6  # a relation that is asked for by name outranks any fact


class Past(NamedTuple):
    is_asked_for: bool  # by a word such as "former", or by a period in which it held
    score: float
    until: str
    since: str | None
    entity_name: str
    content: str


def past_matches(
    reader: Reader,
    query: Query,
    candidates: Candidates,
    walk: Walk,
    period: Period | None,
    best_hit: int | None,
    best_score: float,
) -> list[Past]:
    """Best first, then latest first. `best_score` is that of the best present fact's terms."""
    former = _former_words().findall(query.text.lower())
    found = list(_relations(reader, walk, period)) if reader.has_past_relations else []
    if reader.has_past_facts or reader.lapsed:
        focus = [*candidates.pointed, *candidates.owners, *filter(None, [best_hit])][:1]
        # These say when, and not what.
        concepts = {query.concepts.get(stem(word)) for word in index_words(" ".join(former))}
        when = sum(1 << n for n, term in enumerate(query.terms) if term.concept in concepts)
        when |= period.term | period.written if period else 0
        found += _facts(reader, query, candidates, period, when, focus, 0 if when else best_score)
    if former:
        found = [each._replace(is_asked_for=True) for each in found]
    return sorted(found, key=lambda each: each[:3], reverse=True)[:MOST_PAST]


def _facts(
    reader: Reader,
    query: Query,
    candidates: Candidates,
    period: Period | None,
    when: int,
    focus: list[int],
    best_score: float,
) -> Iterator[Past]:
    scores, labels = candidates.term_scores, candidates.labels
    terms = [(1 << n, term) for n, term in enumerate(query.terms) if term.admits]
    named = 0
    for id, _, _ in candidates.named:
        named |= labels.get(id, 0)
    named = named or (candidates.names.get(focus[0], 0) if focus else 0)
    asked = [(bit, term) for bit, term in terms if not bit & when]
    concepts: dict[int, int] = {}
    for bit, term in asked or terms:
        concepts[term.concept] = concepts.get(term.concept, 0) | bit
    least = max(_WELL * scores[sum(concepts.values())], _BESIDE_PRESENT * best_score)

    def any_of(mask: int) -> str:
        return " OR ".join(f"({term.match})" for bit, term in terms if bit & mask)

    # A fact that answers well holds the rarest words that its entity's name doesn't.
    wanted = sorted((m for m in concepts.values() if not m & named), key=scores.__getitem__)[::-1]
    wanted = wanted or list(concepts.values())
    if not wanted:
        return
    needed = wanted[: 1 + (scores[wanted[0]] < _WELL * scores[sum(wanted)])]
    match = " AND ".join(f"({any_of(mask)})" for mask in needed)
    ids = reader.ended_rows(match, 0, PAST, _ROWS_READ)
    for id in focus:
        low, high = observation_range(id)
        ids += reader.ended_rows(any_of(sum(wanted)), low, high + 1, _ROWS_READ)
    if not ids:
        return
    rows = reader.db.execute(
        f"""SELECT o.id, name, content, words, starts_at, ends_at, valid_from, valid_until
            FROM json_each(:ids) CROSS JOIN observation AS o ON o.id = value{reader.conditions.fact}
            CROSS JOIN entity AS e
            ON e.id = (o.id & {PAST - 1}) >> {POSITION_BITS}{reader.conditions.type}""",
        {"ids": str(list(set(ids))), **reader.values},
    )
    for id, name, content, text, starts_at, ends_at, valid_from, valid_until in rows:
        words = set(text.split())
        own = sum(bit for bit, term in terms if not any(map(words.isdisjoint, term.groups)))
        score = scores[own | labels.get(entity_of(id), 0)]
        is_then = _overlaps(period, starts_at, ends_at)
        fits_period = not period or is_then or own & period.term or period.start > reader.when.at
        if own and score >= least and fits_period:
            score += candidates.bonuses.get(entity_of(id), 0.0)
            yield Past(is_then, score, *_days(valid_until, valid_from), name, content)


def _relations(reader: Reader, walk: Walk, period: Period | None) -> Iterator[Past]:
    for start in walk.starts if not reader.filters.tags else ():
        for link in ended_links_of(reader, start):
            fit, used = walk.fit(link)
            is_named = link.other_id in walk.starts and link.is_outgoing
            if link.valid_until and (is_named or (fit and 2 * len(used) >= len(walk.words))):
                starts_at = link.since if link.valid_from else None
                is_then = _overlaps(period, starts_at, times.end_of(link.valid_until))
                if is_then or not period:
                    source, target = link.ends
                    days = _days(link.valid_until, link.valid_from)
                    yield Past(
                        is_then, _FIRST + fit, *days, source, f"{source} {link.type} {target}"
                    )


@cache
def _former_words() -> re.Pattern[str]:
    english = r"\b(?:previous(?:ly)?|former(?:ly)?|ex|before(?=\W*$)|(?<=\bi )used? to)\b"
    return re.compile(english + "|以前|前の|元の|之前|曾经")


def _overlaps(period: Period | None, starts_at: int | None, ends_at: int) -> bool:
    if period is None:
        return False
    return ends_at > period.start and (starts_at is None or starts_at < period.end)


def _days(valid_until: str, valid_from: str | None) -> tuple[str, str | None]:
    return times.day_of(valid_until), valid_from and times.day_of(valid_from)
