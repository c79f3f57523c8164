"""The ways in which dates are written, each a pattern with the function that reads its match."""

import re
from collections.abc import Callable, Iterator
from datetime import date, timedelta
from functools import cache
from typing import NamedTuple

_MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
_MONTH_NUMBERS = {name[:3]: number for number, name in enumerate(_MONTHS.split(), 1)}
_COUNTS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_SHIFTS = {"last": -1, "this": 0, "next": 1}

# Each line gives a unit, how many of them from now, and the phrases that say so.
_ENGLISH_PHRASES = """
    day -2 day_before_yesterday
    day -1 yesterday last_night
    day 0 today tonight this_morning this_afternoon this_evening
    day 1 tomorrow
    day 2 day_after_tomorrow
"""
_CJK_PHRASES = """
    day -2 一昨日 おととい 前天 그저께
    day -1 昨日 昨夜 昨晩 昨天 昨晚 어제
    day 0 今日 本日 今朝 今夜 今晩 今天 今晚 오늘
    day 1 明日 あした 明天 明晚 내일
    day 2 明後日 あさって 后天 後天 모레
    week -1 先週 上周 上週 上星期 上个星期 지난주 지난_주
    week 0 今週 本周 本週 这周 這週 这星期 这个星期 이번주 이번_주
    week 1 来週 下周 下週 下星期 下个星期 다음주 다음_주
    week 2 再来週 下下周
    weekend 0 今週末 这周末 本周末 这个周末
    month -1 先月 上个月 上個月 지난달 지난_달
    month 0 今月 本月 这个月 這個月 이번달 이번_달
    month 1 来月 下个月 下個月 다음달 다음_달
    year -1 去年 昨年 작년
    year 0 今年 올해
    year 1 来年 明年 내년
"""
_FUTURE_TENSE = (
    r"\b(?:will|is|are|must|should|be|needs?|todo|due|deadline"
    r"|until|till|going to|plans?|planned|scheduled|booked|expected"
    r"|expires?|postponed|rescheduled|delayed|pushed)\b|予定|まで|截止|将|要"
)
_PAST_TENSE = (
    r"\b(?:[a-z]{2,}[^e\W]ed|was|were|did|had|went|met|saw|got|came|left|took|began|bought|sold"
    r"|made|won|lost|ran|gave|sent|paid|said|told|wrote|broke|quit|born|since)\b|た(?:[。、]|$)|了"
)
_HABIT = r"\b(?:every|each|weekly|usually|always|never)\b|[毎每隔]|定例|ている|매주"
_YEARLY = r"birthday|anniversary|every year|each year|annually|誕生日|記念日|毎年|生日|每年|생일"


class Span(NamedTuple):
    """The days from `first` to `last`, both included."""

    first: date
    last: date

    @property
    def length(self) -> int:
        return (self.last - self.first).days + 1

    def days(self) -> Iterator[date]:
        return (self.first + timedelta(count) for count in range(self.length))


class Reference(NamedTuple):
    """What settles the parts of a date that the text leaves out."""

    day: date
    text: str

    def _around(self, place: int) -> str:
        return self.text[max(0, place - 100) : place + 60]

    def is_yearly(self, place: int) -> bool:
        words = self._around(place)
        return bool(compiled(_YEARLY).search(words)) and "party" not in words.lower()

    def looks_back(self, place: int) -> bool:
        words = self._around(place)
        is_past = compiled(_PAST_TENSE).search(words)
        return bool(is_past) and not compiled(_FUTURE_TENSE).search(words)

    def tells_of_the_past(self, place: int) -> bool:
        """As `looks_back`, for which the "until" of "Lived there until May" counts as future."""
        opening = self.text.split(maxsplit=1)[0]
        is_plan = compiled(_FUTURE_TENSE).fullmatch(opening)
        return self.looks_back(place) or bool(compiled(_PAST_TENSE).match(opening) and not is_plan)

    def year_of(self, month: int, day: int | None, place: int) -> int:
        """The latest year in a text about the past. Otherwise up to 3 months back or 9 ahead."""
        # "Booked for 16 October", said in September, is not about last year.
        is_just_ahead = day is not None and (month - self.day.month) % 12 <= 1
        if self.looks_back(place) and not is_just_ahead:
            return self.day.year - ((month, day or 1) > (self.day.month, self.day.day))
        return self.day.year - (month - self.day.month + 3) // 12

    def shifted(self, unit: str, count: int) -> Span:
        """The whole day, week, month, quarter or year that lies `count` of them from now."""
        day, monday = self.day, self.day - timedelta(self.day.weekday())
        match unit:
            case "day":
                return one_day(day + timedelta(count))
            case "week" | "weekend":
                sunday = monday + timedelta(7 * count + 6)
                return Span(sunday - timedelta(6 if unit == "week" else 1), sunday)
            case "month":
                return whole_month(day.year, day.month + count)
            case "quarter":
                return whole_quarter(day.year, (day.month + 2) // 3 + count)
        return whole_year(day.year + count)

    def weekday(self, weekday: int, place: int) -> Span:
        if compiled(_HABIT).search(self._around(place)):
            raise ValueError("a habit falls on no one day")
        ahead = (weekday - self.day.weekday()) % 7
        return self.shifted("day", ahead - 7 if ahead and self.looks_back(place) else ahead)


def one_day(day: date) -> Span:
    return Span(day, day)


def whole_month(year: int, month: int) -> Span:
    """A month, which may be counted on past December or back before January."""
    first, after = (date(year + n // 12, n % 12 + 1, 1) for n in (month - 1, month))
    return Span(first, after - timedelta(1))


def whole_quarter(year: int, quarter: int) -> Span:
    return Span(whole_month(year, quarter * 3 - 2).first, whole_month(year, quarter * 3).last)


def whole_year(year: int) -> Span:
    return Span(date(year, 1, 1), date(year, 12, 31))


def _read_calendar(match: re.Match[str], reference: Reference) -> Span:
    """Read whichever of year, shift (of the year), month, day and last day the pattern has."""
    parts = {name: text for name, text in match.groupdict().items() if text}
    written = parts["month"]
    month = int(written) if written.isdigit() else _MONTH_NUMBERS[written[:3].lower()]
    day = int(parts["day"]) if "day" in parts else None
    today = reference.day
    if "year" in parts:
        year = int(parts["year"])
    elif (shift := parts.get("shift", "").lower()) in _SHIFTS:
        is_in_this_year = shift == "this" or (month - today.month) * _SHIFTS[shift] > 0
        year = today.year + (0 if is_in_this_year else _SHIFTS[shift])
    elif shift:
        year = today.year + _phrases(_CJK_PHRASES)[shift][1]
    else:
        year = reference.year_of(month, day, match.start())
    first = date(year, month, day or 1)
    if day is None:
        return whole_month(year, month)
    return Span(first, max(first, date(year, month, int(parts.get("last", day)))))


def _read_slashed(match: re.Match[str], reference: Reference) -> Span:
    month, day = sorted((int(match[1]), int(match[2])))
    if month != day <= 12:
        raise ValueError("either number may be the month")
    return one_day(date(int(match[3]), month, day))


def _read_quarter(match: re.Match[str], reference: Reference) -> Span:
    return whole_quarter(int(match[2]), int(match[1]))


def _read_year(match: re.Match[str], reference: Reference) -> Span:
    return whole_year(int(match["year"]))


def _read_phrase(match: re.Match[str], reference: Reference) -> Span:
    phrases = _phrases(_ENGLISH_PHRASES if match[0].isascii() else _CJK_PHRASES)
    return reference.shifted(*phrases[match[0].lower()])


def _read_shift(match: re.Match[str], reference: Reference) -> Span:
    return reference.shifted(match["unit"].lower(), _SHIFTS[match["shift"].lower()])


def _count(written: str) -> int:
    word = written.lower()
    return int(word) if word.isdigit() else _COUNTS.index(word) + 1 if word in _COUNTS else 1


def _read_distance(match: re.Match[str], reference: Reference) -> Span:
    count, is_ago = _count(match["count"]), match[0].lower().endswith("ago")
    return reference.shifted(match["unit"].lower(), -count if is_ago else count)


def _read_stretch(match: re.Match[str], reference: Reference) -> Span:
    days = {"day": 1, "week": 7, "month": 30}[match["unit"].lower()] * _count(match["count"] or "a")
    is_ahead = match["way"].lower() in ("next", "coming")
    return Span(*sorted((reference.day, reference.day + timedelta(days if is_ahead else -days))))


def _read_weekday(match: re.Match[str], reference: Reference) -> Span:
    weekday = _WEEKDAYS.split().index(match["weekday"].lower())
    if not (shift := _SHIFTS.get(match["word"].lower())):
        return reference.weekday(weekday, match.start())
    # On a Friday, neither "last Friday" nor "next Friday" is today.
    days = shift * (weekday - reference.day.weekday()) % 7 or 7
    return reference.shifted("day", shift * days)


def _read_cjk_weekday(match: re.Match[str], reference: Reference) -> Span:
    name = match["weekday"].replace("天", "日")
    weekday = next(
        names.index(name)
        for names in ("月火水木金土日", "一二三四五六", "월화수목금토일")
        if name in names
    )
    if not match["week"]:
        return reference.weekday(weekday, match.start())
    return one_day(
        reference.shifted(*_phrases(_CJK_PHRASES)[match["week"]]).first + timedelta(weekday)
    )


@cache
def _phrases(table: str) -> dict[str, tuple[str, int]]:
    lines = map(str.split, table.strip().splitlines())
    return {
        phrase.replace("_", " "): (unit, int(count))
        for unit, count, *phrases in lines
        for phrase in phrases
    }


def _any_phrase(table: str, unit: str | None = None) -> str:
    phrases = (phrase for phrase, (its, _) in _phrases(table).items() if unit in (None, its))
    return "|".join(sorted(phrases, key=len, reverse=True))


class Rule(NamedTuple):
    pattern: str
    read: Callable[[re.Match[str], Reference], Span]
    is_relative: bool = False


_YEAR = r"(?P<year>(?:19|20)\d\d)"
_SHORT_MONTHS = "jan feb mar apr jun jul aug sep sept oct nov dec"
_MONTH_NAMES = "|".join(f"{_MONTHS} {_SHORT_MONTHS}".replace("may", "(?-i:May|MAY)").split())
_MONTH = rf"(?P<month>{_MONTH_NAMES})\b"
_DAYS = r"(?P<day>\d\d?)(?:st|nd|rd|th)?(?:(?: ?[-–] ?| to )(?P<last>\d\d?)(?:st|nd|rd|th)?)?\b"
_ANY_WEEKDAY = _WEEKDAYS.replace(" ", "|")
_ON_WEEKDAY = rf"(?:(?:{_ANY_WEEKDAY}),? (?:the )?)?"
_COUNT = rf"(?P<count>\d\d?|an?|{'|'.join(_COUNTS)})"

# Where two rules read the same words, the earlier one wins.
_NUMERIC_RULES = (
    Rule(rf"(?<![\d.]){_YEAR}([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)(?!\d|\.\d)", _read_calendar),
    Rule(rf"(?<![\d.])(?P<day>\d\d?)\.(?P<month>\d\d?)\.{_YEAR}(?!\d|\.\d)", _read_calendar),
    Rule(r"(?<![\d/])(\d\d?)/(\d\d?)/((?:19|20)\d\d)(?!\d)", _read_slashed),
    Rule(rf"(?<![\w./-]){_YEAR}-(?P<month>[01]\d)(?![\w-])", _read_calendar),
    Rule(r"\bQ([1-4]) ((?:19|20)\d\d)\b", _read_quarter),
    Rule(rf"\b(?:in|since|during) {_YEAR}(?![\w-]|[./]\d| (?:ms|[kmg]b|[a-z]+s)\b)", _read_year),
)
_MONTH_RULES = (
    Rule(
        rf"\b{_ON_WEEKDAY}(?<![\d:.-]){_DAYS}(?: of)? {_MONTH}(?! \d\d?\b(?!:))"
        rf"(?:\.?,? {_YEAR}\b)?",
        _read_calendar,
    ),
    Rule(rf"\b{_ON_WEEKDAY}{_MONTH}\.? {_DAYS}(?!:\d)(?:,? {_YEAR}\b)?", _read_calendar),
    Rule(rf"\b{_MONTH}\.?,? (?:of )?{_YEAR}\b", _read_calendar),
    # Alone, the name of a month may be a person's or a verb.
    Rule(rf"\b(?P<shift>last|this|next) {_MONTH}", _read_calendar),
    Rule(
        r"\b(?:in|since|until|till|during|through|early|mid|late|end of|start of|due|by|for)[ -]"
        rf"(?P<month>{_MONTHS.replace(' ', '|')})\b(?!'|(?-i: [A-Z][a-z]))",
        _read_calendar,
    ),
)


@cache
def _relative_rules() -> tuple[Rule, ...]:
    distance = rf"{_COUNT} (?P<unit>day|week|month|year)s?\b"
    rules = {
        rf"\b(?:{_any_phrase(_ENGLISH_PHRASES)})\b": _read_phrase,
        rf"\b(?P<way>next|coming|last|past) (?:{_COUNT} |(?<=past )|(?<=coming ))"
        r"(?P<unit>day|week|month)s?\b": _read_stretch,
        r"(?<!the )\b(?P<shift>last|this|next) (?P<unit>weekend|week|month|quarter|year)\b": (
            _read_shift
        ),
        rf"\b{distance} ago\b": _read_distance,
        # Without such a word before it, "in two days" is how long something takes.
        rf"\b(?:due|starts|ends|leaves|moving|is) in {distance}": _read_distance,
        r"\b(?P<word>last|this|next|on|by|until|till|due|for|before|is) "
        rf"(?P<weekday>{_ANY_WEEKDAY})\b(?! (?:to|through|and|mornings|evenings|nights)\b)": (
            _read_weekday
        ),
    }
    return tuple(Rule(pattern, read, is_relative=True) for pattern, read in rules.items())


@cache
def _cjk_rules() -> tuple[Rule, ...]:
    years, weeks = _any_phrase(_CJK_PHRASES, "year"), _any_phrase(_CJK_PHRASES, "week")
    return (
        Rule(
            rf"(?:{_YEAR} ?[年년] ?|(?P<shift>{years})の? ?|(?<![\d年]))(?P<month>\d\d?) ?[月월]"
            r"(?: ?(?P<day>\d\d?) ?[日号號일](?:(?:[-~〜～至到]|から)(?P<last>\d\d?)[日号號일])?)?",
            _read_calendar,
        ),
        Rule(rf"(?<!\d){_YEAR}[年년]", _read_year),
        Rule(
            rf"(?P<week>{weeks})?の? ?(?P<weekday>[月火水木金土日](?=曜)|[월화수목금토일](?=요일)"
            r"|(?:(?<=[周週])|(?<=星期))[一二三四五六日天](?![次回度起个個]))",
            _read_cjk_weekday,
            is_relative=True,
        ),
        Rule(_any_phrase(_CJK_PHRASES), _read_phrase, is_relative=True),
    )


_MONTH_CUES = frozenset(f"{_MONTHS} {_SHORT_MONTHS}".encode().split())
_RELATIVE_CUES = frozenset(
    f"""{_WEEKDAYS} yesterday today tonight tomorrow night morning afternoon evening
    day days week weeks weekend month months quarter year years""".encode().split()
)
_LETTERS = bytes(byte if chr(byte).isalpha() else 32 for byte in range(128)).lower().ljust(256)


def rules_for(text: str) -> list[Rule]:
    """The rules worth trying. Every fact that is written comes here, and most have no date."""
    words = text.encode(errors="replace").translate(_LETTERS).split()
    rules: list[Rule] = []
    if not _MONTH_CUES.isdisjoint(words):
        rules += _MONTH_RULES
    if ("20" in text or "19" in text) and compiled(_YEAR).search(text):
        rules += _NUMERIC_RULES
    if not _RELATIVE_CUES.isdisjoint(words):
        rules += _relative_rules()
    if not text.isascii() and max(text) >= "\u3041":
        rules += _cjk_rules()
    return rules


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """Compiling them all takes milliseconds, which a start should not pay."""
    return re.compile(pattern, re.IGNORECASE | re.ASCII)
