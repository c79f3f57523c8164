"""What a prompt brings. The prompts are model-labelled, on the life stories of `scripts.stories`.

They were written before the rules. Never tune a rule on `prompts_held_out.tsv`.
"""

from pathlib import Path

import pytest

from mms.briefing.prompt import remind
from mms.times import DAY
from scripts.stories import STORIES, steps
from tests.search.memory import Memory

LESSON = "Lesson: always run the backfill with --dry-run first"


@pytest.fixture(scope="module")
def lives():
    memories = {story.stem: Memory() for story in STORIES}
    for story in STORIES:
        memory = memories[story.stem]
        for step in steps(story):
            memory.now = step.now
            if not step.question:
                memory.call(step.tool, **step.arguments)
    memories["engineer"].add("Heron", LESSON)
    yield memories
    for memory in memories.values():
        memory.db.close()


def brought(memory, prompt, **options):
    return remind(memory.db, memory.now, prompt, **options).text


@pytest.mark.parametrize("part", ["tuning", "held_out"])
def test_it_brings_what_is_needed_and_is_otherwise_silent(lives, part):
    lines = Path(__file__).with_name(f"prompts_{part}.tsv").read_text("utf-8").splitlines()
    rows = [line.split("\t") for line in lines]
    answers = [(needed, brought(lives[story], prompt)) for story, prompt, needed in rows]
    found = [needed in text for needed, text in answers if needed != "-"]
    silent = [not text for needed, text in answers if needed == "-"]
    print(f"{sum(found)} of {len(found)} found, {sum(silent)} of {len(silent)} silent")
    assert sum(found) >= 0.8 * len(found)
    assert sum(silent) >= 0.9 * len(silent)


def test_the_newer_fact_comes_alone(lives):
    text = brought(lives["engineer"], "What is Heron's batch size?")
    assert text.startswith("- Heron: Batch size is 2000 (2026-06-02)")
    assert "500" not in text


def test_nothing_is_repeated(lives):
    memory, prompt = lives["engineer"], "Run the Heron backfill"
    first = memory.call("read_briefing", prompt=prompt, shown=[])
    assert LESSON in first["briefing"]
    again = memory.call("read_briefing", prompt=prompt, shown=first["keys"])
    assert again == {"briefing": "", "keys": []}


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [("Write to Marta", "Prefers calls"), ("the rate limiter is odd", "Token bucket")],
)
def test_a_name_brings_its_first_facts(memory, prompt, expected):
    memory.create({"Marta Silva": ["Prefers calls"], "RateLimiter": ["Token bucket"]})
    assert expected in brought(memory, prompt)


def test_one_word_is_enough_in_the_present_project(memory):
    memory.create({"Heron": ["The backfill takes an hour"], "Bo": ["Sings"]})
    assert brought(memory, "start the backfill") == ""
    assert "an hour" in brought(memory, "start the backfill", projects=["heron"])


@pytest.mark.parametrize(
    "pasted", ["x" * 10**6, "WARN worker 7 slow, retrying\n" * 40_000], ids=["line", "log"]
)
def test_a_request_is_read_before_or_after_a_long_paste(lives, pasted):
    memory, request = lives["engineer"], "The Heron backfill broke."
    assert LESSON in brought(memory, f"{request}\n{pasted}")
    assert LESSON in brought(memory, f"{pasted}\n{request}")


def test_it_keeps_to_its_size_and_leaves_no_trace(memory):
    memory.create({f"Heron {n}": [f"Backfill quirk {n}: " + "long " * 200] for n in range(9)})
    memory.now += DAY
    before = memory.db.total_changes()
    memory.uses.add = None  # so that counting a use fails
    text = memory.call("read_briefing", prompt="Heron 3 backfill quirk")["briefing"]
    assert 0 < len(text.encode()) <= 1_200
    assert memory.db.total_changes() == before


def test_the_line_numbers_of_a_paste_bring_nothing(memory):
    memory.create({"Billing": ["Runs on Python 3.12"], "Ada": ["Likes tea"], "Bo": ["Sings"]})
    assert not brought(memory, "panic: index 3 out of range\n\tmain.go:12")
    assert "3.12" in brought(memory, "What runs on 3.12?")
