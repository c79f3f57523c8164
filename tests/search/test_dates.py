from datetime import date

import pytest

from mms.search.dates import Span, date_words, dates_in, period_in, period_words

MONDAY = date(2026, 3, 9)


def written(span):
    return str(span.first) if span.length == 1 else f"{span.first}..{span.last}"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Shipped 2025-11-03T10:00:00Z, due 2026/4/1", "2025-11-03 2026-04-01"),
        ("Paid on 14.03.2026, or 3/15/2026, or 16/3/2026", "2026-03-14 2026-03-15 2026-03-16"),
        ("On holiday until 14 March 2026", "2026-03-14"),
        ("Talk on Friday, March 20th, 2026 at 10:30", "2026-03-20"),
        ("Due the 2nd of Apr", "2026-04-02"),
        ("Offsite 12-14 May", "2026-05-12..2026-05-14"),
        ("Lease ends Sept 2027", "2027-09-01..2027-09-30"),
        ("Launch is in November", "2026-11-01..2026-11-30"),
        ("Review postponed until November", "2026-11-01..2026-11-30"),
        ("Joined Orbit in November", "2025-11-01..2025-11-30"),
        ("Form must be submitted by June 16", "2026-06-16"),
        ("Reserved a table for 2 April", "2026-04-02"),
        ("Left last March", "2025-03-01..2025-03-31"),
        ("Graduated in 2019", "2019-01-01..2019-12-31"),
        ("Planned for Q2 2026", "2026-04-01..2026-06-30"),
        ("Is out sick today", "2026-03-09"),
        ("Flies the day after tomorrow", "2026-03-11"),
        ("Dentist on Friday", "2026-03-13"),
        ("Saw the dentist on Friday", "2026-03-06"),
        ("Back next Monday", "2026-03-16"),
        ("Has a cold this week", "2026-03-09..2026-03-15"),
        ("Started two months ago", "2026-01-01..2026-01-31"),
        ("Report due in 3 days", "2026-03-12"),
        ("２０２６年３月１４日まで休暇", "2026-03-14"),
        ("締め切りは4月1日", "2026-04-01"),
        ("去年の10月に引っ越した", "2025-10-01..2025-10-31"),
        ("来週の金曜日に歯医者", "2026-03-20"),
        ("下周三交报告，明天开会", "2026-03-18 2026-03-10"),
        ("2026년 3월 14일 회의", "2026-03-14"),
        ("Due 3/4/2026", ""),
        ("Due 31 June, or 2026-13-01", ""),
        ("Up to 5 may fail, and this may too", ""),
        ("Works with April Jones", ""),
        ("Uses version 1.2026.3.14 on port 2019, in 2000 ms", ""),
        ("Swims on Fridays, and every week on Monday", ""),
        ("毎週金曜日にジム、3ヶ月続いている", ""),
        ("Builds in two days", ""),
    ],
)
def test_dates_in_a_fact(text, expected):
    assert " ".join(written(mention.span) for mention in dates_in(text, MONDAY)) == expected


@pytest.mark.parametrize(
    ("question", "expected", "words"),
    [
        ("what is due this week?", "2026-03-09..2026-03-15", "this week"),
        ("where did I live in June", "2025-06-01..2025-06-30", "in June"),
        ("trips last year", "2025-01-01..2025-12-31", "last year"),
        ("anything coming up", "2026-03-09..2026-04-08", "coming up"),
        ("due in the next two weeks", "2026-03-09..2026-03-23", "next two weeks"),
        ("今月の予定", "2026-03-01..2026-03-31", "今月"),
    ],
)
def test_the_period_of_a_question(question, expected, words):
    period = period_in(question, MONDAY)
    assert (written(period.span), question[period.start : period.end]) == (expected, words)


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("today", []),
        ("this week", ["Dentist on Friday", "Birthday is 12 March 1990"]),
        ("in March", ["Dentist on Friday", "Birthday is 12 March 1990", "Exams in March"]),
        ("last year", ["Married in 2025", "Shipped 2025-11-03"]),
    ],
)
def test_a_period_shares_a_word_with_the_facts_that_fall_in_it(question, expected):
    facts = ["Dentist on Friday", "Birthday is 12 March 1990", "Exams in March"]
    facts += ["Married in 2025", "Shipped 2025-11-03"]
    wanted = set(period_words(period_in(question, MONDAY).span))
    assert [fact for fact in facts if wanted & set(date_words(fact, MONDAY))] == expected


def test_a_birthday_comes_round():
    [birthday] = dates_in("Birthday is 12 March 1990", MONDAY)
    assert written(birthday.within(Span(MONDAY, date(2026, 3, 15)))) == "2026-03-12"
    assert birthday.within(Span(MONDAY, MONDAY)) is None
