"""Reading dates from text: those that a fact mentions, and the period that a question asks about.

Whatever a text leaves open is settled against a day of reference: for a fact the day on which it
was learnt, for a question today. "Dentist on Friday", learnt on Monday 9 March 2026, mentions
13 March 2026 for good, and "Saw the dentist on Friday" mentions the 6th. Days are local, and weeks
start on Monday. What could be either of two dates, as 3/4/2026 could, is not read.

The index holds a word for each day and month that a fact mentions (`date_words`), so the facts
that fall in a period are found by asking it for that period's words (`period_words`).
"""

from datetime import date, timedelta
from typing import NamedTuple

from mms import times
from mms.search.date_patterns import Reference, compiled, rules_for, whole_month
from mms.search.date_patterns import Span as Span
from mms.search.text.words import tag_word

# No text yields a word that starts so, and no tag does.
DATE_MARK = "::"
# On a fact from a file that gave no date, if its words count from the day of writing. It is dated
# by the file's last change, which a copy or any edit renews, so its "tomorrow" may be years past.
UNDATED_TAG = "undated"
_UNDATED_WORD = tag_word(UNDATED_TAG)
# "Coming up" and "lately" reach this many days from today.
_NEAR_DAYS = 30
# A log pasted as one fact would otherwise put a word in the index for each of its lines.
_MOST_MENTIONS = 16
_FULL_WIDTH_DIGITS = str.maketrans("０１２３４５６７８９", "0123456789")

_AHEAD = r"\b(?:coming up|upcoming|soon)\b|近々|今後|もうすぐ|即将|即將|接下来|接下來|近期|다가오는"
# These two are matched against the text around a date, with a bar in the date's place.
_UNTIL = r"(?:\b(?:until|till|through) (?:the )?(?:end of )?|直到)\||\|(?:まで|为止|為止)"
_ONWARDS = r"\b(?:since|from|as of|starting|effective)(?: on| in)? \||\|(?:から|以降|起)"
_SET_FOR = r"\b(?:for|to|until) (?:the |[a-z]+day,? )?\Z"
# "Bins go out on Tuesday" may be about every Tuesday.
_MAY_BE_WEEKLY = r"(?:on|is|for) [a-z]+day|の? ?."
_BEHIND = r"\b(?:lately|recently)\b|最近|최근"


class Mention(NamedTuple):
    span: Span
    start: int  # where in the text it is written
    end: int
    is_relative: bool = False  # "today" or "on Friday", as opposed to a date of the calendar
    is_yearly: bool = False  # a birthday, which falls on the same day of every year

    def within(self, period: Span) -> Span | None:
        """The days mentioned, if any of them is in the period."""
        if self.is_yearly:
            wanted = self.span.first.month, self.span.first.day
            days = (day for day in period.days() if (day.month, day.day) == wanted)
            return next((Span(day, day) for day in days), None)
        overlaps = self.span.first <= period.last and period.first <= self.span.last
        return self.span if overlaps else None

    def is_fixed(self, text: str) -> bool:
        """Whether it means the same days whenever the text was written."""
        return self.is_yearly or str(self.span.last.year) in text[self.start : self.end]


def is_undated(words: str) -> bool:
    """Of a fact's words in the index."""
    return _UNDATED_WORD in words and _UNDATED_WORD in words.split()


def day_at(moment: int) -> date:
    return date.fromisoformat(times.local_day(moment))


def worded_at(created_at: int, updated_at: int | None, starts_at: int | None) -> int:
    """When a fact got its wording, which is when its "today" was.

    A new wording keeps the fact's `created_at`, and starts when it is written. A new tag moves
    `updated_at` alone.
    """
    if not updated_at:
        return created_at
    return min(updated_at, max(created_at, starts_at or created_at))


def dates_in(text: str, learnt: date) -> list[Mention]:
    """The dates that a fact mentions, in the order written."""
    rules = rules_for(text)
    if not rules:
        return []
    if not text.isascii():
        text = text.translate(_FULL_WIDTH_DIGITS)
    reference = Reference(learnt, text)
    found: list[Mention] = []
    for pattern, read, is_relative in rules:
        for match in compiled(pattern).finditer(text):
            if len(found) == _MOST_MENTIONS:
                break
            if any(other.start < match.end() and match.start() < other.end for other in found):
                continue
            try:
                span = read(match, reference)
            except (ValueError, OverflowError):  # such as 31 February
                continue
            is_yearly = not is_relative and span.length == 1 and reference.is_yearly(match.start())
            found.append(Mention(span, match.start(), match.end(), is_relative, is_yearly))
    return sorted(found, key=lambda mention: mention.start)


def period_in(question: str, today: date) -> Mention | None:
    """The period that a question asks about. Two dates in it stand for all the days between."""
    if mentions := dates_in(question, today):
        span = Span(min(m.span.first for m in mentions), max(m.span.last for m in mentions))
        return Mention(span, mentions[0].start, mentions[-1].end, mentions[0].is_relative)
    near = timedelta(_NEAR_DAYS)
    for pattern, span in (_AHEAD, Span(today, today + near)), (_BEHIND, Span(today - near, today)):
        if match := compiled(pattern).search(question):
            return Mention(span, match.start(), match.end(), is_relative=True)
    return None


def last_day(text: str, learnt: date) -> date | None:
    """The day after which a fact, as it is worded, is out of date, if it names one.

    That is so of "On holiday until 14 March", "Is sick today" and "Flying to Lisbon on Friday".
    It is not of what had happened already, nor of what holds from its date on.
    """
    mentions = dates_in(text, learnt)
    if not mentions or any(mention.is_yearly for mention in mentions):
        return None
    last = max(mentions, key=lambda mention: mention.span.last)
    if compiled(_MAY_BE_WEEKLY).fullmatch(text, last.start, last.end):
        return None
    around = f"{text[max(0, last.start - 20) : last.start]}|{text[last.end : last.end + 4]}"
    if has_happened(text, last, learnt) or compiled(_ONWARDS).search(around):
        return None
    was_ahead = last.span.last >= learnt if last.is_relative else last.span.first > learnt
    return last.span.last if was_ahead or compiled(_UNTIL).search(around) else None


def has_happened(text: str, mention: Mention, learnt: date) -> bool:
    return Reference(learnt, text).tells_of_the_past(mention.start) and not is_arranged(
        text, mention, learnt
    )


def is_arranged(text: str, mention: Mention, learnt: date) -> bool:
    """ "Booked for 9 May" and "Dentist moved to 9 May" are in the past tense, but look ahead."""
    is_set = compiled(_SET_FOR).search(text, max(0, mention.start - 20), mention.start)
    return bool(is_set) and mention.span.first > learnt


def date_words(text: str, learnt: date) -> list[str]:
    """The words under which the index holds the dates that a fact mentions."""
    if not (mentions := dates_in(text, learnt)):
        return []
    words: list[str] = []
    for mention in mentions:
        span = mention.span
        if mention.is_yearly:
            words.append(_yearly_word(span.first))
        if span.length >= 365:
            words.append(f"{DATE_MARK}{span.first.year}")
        else:
            words += map(_month_word, span.days())
            if span.length < 28:
                words += map(_day_word, span.days())
    return list(dict.fromkeys(words))


def period_words(period: Span) -> list[str]:
    """Index words, one of which is held by each fact with a date in the period.

    A date that is vaguer than the period doesn't count: "in March" is no answer to "this week".
    """
    words: list[str] = []
    day = period.first
    while day <= period.last:
        month = whole_month(day.year, day.month)
        if day == month.first and month.last <= period.last:
            words.append(_month_word(day))
            if day.month == 1 and date(day.year, 12, 31) <= period.last:
                words.append(f"{DATE_MARK}{day.year}")
            day = month.last
        else:
            words.append(_day_word(day))
        day += timedelta(1)
    if period.length <= 62:
        words += map(_yearly_word, period.days())
    return words


def _day_word(day: date) -> str:
    return f"{DATE_MARK}{day.year}{day.month:02}{day.day:02}"


def _month_word(day: date) -> str:
    return f"{DATE_MARK}{day.year}{day.month:02}"


def _yearly_word(day: date) -> str:
    return f"{DATE_MARK}y{day.month:02}{day.day:02}"
