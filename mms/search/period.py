"""A period in a question, such as "this week", as a term that the facts dated in it hold."""

from datetime import date
from typing import NamedTuple

from mms import times
from mms.search.dates import period_in, period_words
from mms.search.query import Query, Term
from mms.search.rowids import one_of_each
from mms.search.text.words import index_words

# A fact in the period with none of the question's other words ("Submit by 16 October") must
# outrank one with such a word outside it ("Was due in May").
_DATED = 1.6
# "This week" in a fact of last March meant another week, so its words count for little.
_AS_WORDS = 0.25
_LONGEST_PERIOD = 3_700  # days; each month in it is a word to look up
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday", "曜")


class Period(NamedTuple):
    start: int
    end: int  # the first moment after it
    term: int  # its bit in a set of terms
    written: int  # the terms for the words in which it is written
    is_relative: bool  # whether those words mean other days in other facts
    is_all: bool  # whether the question asks nothing else that is stored


def with_period(query: Query, at: int) -> tuple[Query, Period | None]:
    mention = period_in(query.text, date.fromisoformat(times.local_day(at)))
    if not mention or not 0 < mention.span.length <= _LONGEST_PERIOD:
        return query, None
    text = query.text[mention.start : mention.end].lower()
    written = set(index_words(text))
    # The concepts of the words in which the period is written.
    own = {n for key, n in query.concepts.items() if written.issuperset(key.split())}
    own |= {term.concept for term in query.terms if not written.isdisjoint(term.groups[0])}
    words = period_words(mention.span)
    dated = Term(len(query.concepts), (words,), one_of_each([words]), _DATED, True)
    terms = query.terms
    # "Friday" is as likely to ask about every Friday.
    is_relative = mention.is_relative and not any(day in text for day in _WEEKDAYS)
    if is_relative:
        terms = [
            term._replace(concept=dated.concept, weight=_AS_WORDS * term.weight)
            if term.concept in own
            else term
            for term in terms
        ]
    is_all = not any(term.weight > 0.5 and term.concept not in own for term in query.terms)
    start, end = (day.isoformat() for day in mention.span)
    own_terms = sum(2 << n for n, term in enumerate(query.terms) if term.concept in own)
    period = Period(times.start_of(start), times.end_of(end), 1, own_terms, is_relative, is_all)
    return query._replace(terms=[dated, *terms]), period
