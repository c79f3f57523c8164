"""Life stories: untidy memories built call by call over months, and everyday questions on them.

    python -m scripts.stories [--show]

Each NAME.txt here is a story, written and labelled by a model. A line is a date, which sets the
clock; a call, as in `_call` below; or a question:

    ? query | part of the right answer | part of a stale or wrong one, if there is such

Questions marked `!` in place of `?` are held out: judge by them, and never tune on them.
"""

import json
import statistics
import tempfile
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import trio

from mms.api.service import open_service
from mms.store.open import open_memory
from mms.store.paths import MemoryOptions

Record = dict[str, Any]

STORIES = sorted(Path(__file__).parent.glob("*.txt"))


class Question(NamedTuple):
    is_held_out: bool
    query: str
    right: str
    stale: str = ""


class Step(NamedTuple):
    now: int
    tool: str
    arguments: Record
    question: Question | None = None


class Outcome(NamedTuple):
    question: Question
    lines: list[str]  # the reply's statements, in the order that a model reads them
    size: int  # of the reply, in bytes

    def place(self, text: str) -> int:
        return next((n for n, line in enumerate(self.lines) if text in line), len(self.lines))

    @property
    def is_answered(self) -> bool:
        return self.place(self.question.right) < len(self.lines)

    @property
    def is_ahead(self) -> bool:
        """Whether the answer is there, and no stale one comes before it."""
        _, _, right, stale = self.question
        return self.is_answered and (not stale or self.place(right) <= self.place(stale))

    @property
    def is_first(self) -> bool:
        return self.is_answered and self.place(self.question.right) == 0


def steps(story: Path) -> Iterator[Step]:
    now = 0
    for line in story.read_text(encoding="utf-8").splitlines():
        if line[:1].isdigit():
            now = int(datetime.fromisoformat(f"{line}T12:00").timestamp() * 1000)
        elif line[:1] in ("?", "!"):
            question = Question(line[0] == "!", *line[2:].split(" | "))
            yield Step(now, "search_nodes", {"query": question.query}, question)
        elif line[:1].isalpha():
            now += 60_000
            yield Step(now, *_call(line.split(" | ")))


def _call(fields: list[str]) -> tuple[str, Record]:
    match fields:
        case ["new", name, type, *facts]:
            entity = {"name": name, "entityType": type, "observations": facts}
            return "create_entities", {"entities": [entity]}
        case ["alias", name, *aliases]:
            return "update_entities", {"name": name, "aliases": aliases}
        case ["add", name, *facts]:
            return "add_observations", {"observations": [{"entityName": name, "contents": facts}]}
        case ["replace", name, old, new]:
            item = {"entityName": name, "contents": [new], "replaces": [old]}
            return "add_observations", {"observations": [item]}
        case ["update", name, old, new]:
            return "update_observations", {"entityName": name, "oldContent": old, "newContent": new}
        case ["relate", start, type, end]:
            relation = {"from": start, "relationType": type, "to": end}
            return "create_relations", {"relations": [relation]}
        case ["unrelate", start, type, end]:
            relation = {"from": start, "relationType": type, "to": end, "endedAt": "now"}
            return "delete_relations", {"relations": [relation]}
    raise ValueError(f"Not a call: {fields}")


def statements(reply: Record) -> Iterator[str]:
    for key, items in reply.items():
        if key == "entities":
            yield from (text for entity in items for text in entity["snippets"])
        elif key == "paths":
            for path in items:
                yield ", ".join(f"{it['from']} {it['relationType']} {it['to']}" for it in path)
        elif key == "relatedEntities":
            for it in items:
                ends = it["relatedTo"], it["name"]
                start, end = ends if it["direction"] == "outgoing" else ends[::-1]
                yield f"{start} {it['relationType']} {end}"
        elif key == "past":
            yield from (it["content"] for it in items)


async def play(story: Path) -> list[Outcome]:
    now = 0
    outcomes = []
    with tempfile.TemporaryDirectory() as folder:
        async with (
            open_memory(MemoryOptions(str(Path(folder, "memory.db")))) as store,
            open_service(store, clock=lambda: now, count_uses=False) as service,
        ):
            for step in steps(story):
                now = step.now
                reply = await service.connect().call_tool(step.tool, step.arguments, None)
                if step.question:
                    lines = list(statements(json.loads(reply)))
                    outcomes.append(Outcome(step.question, lines, len(reply)))
    return outcomes


def report(*, show: bool = False) -> None:
    """With `show`, print the replies to the tuning questions whose answer is not first."""
    outcomes = [outcome for story in STORIES for outcome in trio.run(play, story)]
    for each in outcomes:
        if show and not each.question.is_held_out and not each.is_first:
            print(each.question.query, *each.lines, sep="\n    ")
    print(f"{'stories':<12}{'questions':>10}{'answered':>10}{'ahead':>7}{'first':>7}{'bytes':>7}")
    for name, is_held_out in (("tuning", False), ("held out", True)):
        part = [each for each in outcomes if each.question.is_held_out == is_held_out]
        print(
            f"{name:<12}{len(part):>10}{sum(each.is_answered for each in part):>10}"
            f"{sum(each.is_ahead for each in part):>7}{sum(each.is_first for each in part):>7}"
            f"{statistics.median(each.size for each in part):>7.0f}"
        )
