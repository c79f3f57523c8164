"""Random writes, undos, merges and moves of the clock, against a plain model of periods."""

import copy
import random
import shutil
from collections import Counter
from datetime import date, datetime, timedelta
from math import inf

import pytest

from mms import times
from mms.graph import integrity
from mms.search.integrity import index_problems
from mms.store.paths import MemoryOptions
from mms.store.transfer.import_export import export_to_file
from mms.store.transfer.import_paths import import_paths
from tests.support.graphs import entity, relation
from tests.support.service import open_local

NAMES = ["Ash", "Elm", "Oak"]
TEXTS = ["kayak", "oboe", "teapot", "velvet"]
HOUR = times.DAY // 24


def moment(bound, is_end):
    """Worked out afresh, so as not to trust mms.times."""
    if bound is None:
        return inf if is_end else -inf
    if len(bound) == 10:
        bound = (date.fromisoformat(bound) + timedelta(is_end)).isoformat()
    return round(datetime.fromisoformat(bound).timestamp() * 1000)


class Model:
    """Rows of [what, start, end], where `what` is (entity, text) or (from, type, to)."""

    def __init__(self):
        self.rows = []

    def held(self, at, as_of):
        return {what for what, start, end in self.rows if end > at and (start <= at or not as_of)}

    def unended(self, what, now):
        return sorted(
            (it for it in self.rows if it[0] == what and it[2] > now), key=lambda it: it[1]
        )

    def repeat(self, what, start, end, now):
        if end <= now:
            return next((it for it in self.rows if it == [what, start, end]), None)
        return next((it for it in self.unended(what, now) if it[1] < end and start < it[2]), None)

    def add(self, what, start, end, now):
        if not self.repeat(what, start, end, now):
            self.rows.append([what, start, end])

    def drop(self, rows):
        self.rows = [it for it in self.rows if not any(it is row for row in rows)]

    def merge(self, source, target, now):
        moved = [it for it in self.rows if source in it[0]]
        self.drop(moved)
        for what, start, end in moved:
            if target not in what:
                what = tuple(target if it == source else it for it in what)
                if held := self.repeat(what, start, end, now):
                    if held[1] > (now if start == -inf else start):
                        held[1] = start
                    held[2] = max(held[2], end)
                else:
                    self.rows.append([what, start, end])


def random_step(rng, model, now):
    """Does to the model what the calls that it returns should do to mms."""

    def bound(low, high):
        at = now + rng.randint(low * 24, high * 24) * HOUR
        return rng.choice([times.to_iso(at), datetime.fromtimestamp(at / 1000).date().isoformat()])

    name, other = rng.sample(NAMES, 2)
    text = rng.choice(TEXTS)
    dates = rng.choice(
        [
            {},
            {"validFrom": bound(-9, 4)},
            {"validUntil": bound(-3, 6)},
            {"validFrom": bound(-9, -5), "validUntil": bound(-3, 6)},
        ]
    )
    start, end = moment(dates.get("validFrom"), False), moment(dates.get("validUntil"), True)
    fact, link = (name, text), (name, "knows", other)
    present = [it for it in model.rows if it[0][:1] + it[0][2:] == (name,) and it[1] <= now < it[2]]
    kind = rng.choice(
        ["add"] * 3 + ["relate"] * 2 + ["end", "delete", "update", "replace"] * 2 + ["merge"]
    )
    if kind == "add":
        model.add(fact, start, end, now)
        return [("create_entities", {"entities": [entity(name, text, **dates)]})]
    if kind == "relate":
        model.add(link, start, end, now)
        return [("create_relations", {"relations": [relation(*link) | dates]})]
    if kind == "merge":
        model.merge(name, other, now)
        return [
            ("merge_entities", {"sourceName": name, "targetName": other}),
            ("update_entities", {"name": other, "aliases": []}),
            ("create_entities", {"entities": [entity(name)]}),
        ]
    if kind in ("end", "delete"):
        what, call = rng.choice(
            [
                (
                    fact,
                    (
                        "delete_observations",
                        {"deletions": [{"entityName": name, "observations": [text]}]},
                    ),
                ),
                (link, ("delete_relations", {"relations": [relation(*link)]})),
            ]
        )
        found = model.unended(what, now)
        if kind == "delete":
            model.drop(found or [it for it in model.rows if it[0] == what])
            return [call]
        for row in found[:1]:
            row[2] = now
        return [(call[0], call[1] | {"endedAt": "now"})]
    if not present or model.unended(fact, now):
        return []
    old = rng.choice(present)
    begins = rng.choice([None, bound(-2, 3)])
    dates = {"validFrom": begins} if begins else {}
    start = moment(begins, False) if begins else now
    old[2] = min(old[2], start)
    model.add(fact, start, inf, now)
    if kind == "update":
        arguments = {"entityName": name, "oldContent": old[0][1], "newContent": text}
        return [("update_observations", arguments | dates)]
    item = {"entityName": name, "contents": [text], "replaces": [old[0][1]]}
    return [("add_observations", {"observations": [item | dates]})]


def contents(graph):
    facts = {(it["name"], text) for it in graph["entities"] for text in it["observations"]}
    return facts | {(it["from"], it["relationType"], it["to"]) for it in graph["relations"]}


async def check(local, model, rng):
    present = model.held(local.now, as_of=False)
    assert contents(await local.read_graph(mode="full")) == present
    assert contents(await local.open_nodes(names=NAMES, order="newest")) == present
    summary = await local.read_graph()
    counts = Counter(len(what) for what, _, end in model.rows if end > local.now)
    assert (summary["totalObservations"], summary["totalRelations"]) == (counts[2], counts[3])
    assert summary["relationTypes"] == ({"knows": counts[3]} if counts[3] else {})

    at = local.now + rng.randint(-15 * 24, 8 * 24) * HOUR
    then = model.held(at, as_of=True)
    assert contents(await local.open_nodes(names=NAMES, asOf=times.to_iso(at))) == then
    text = rng.choice(TEXTS)
    for held, arguments in (present, {}), (then, {"asOf": times.to_iso(at)}):
        found = (await local.search_nodes(query=text, **arguments))["entities"]
        snippets = {(it["name"], snippet) for it in found for snippet in it["snippets"]}
        assert {it for it in held if it[1] == text} <= snippets <= held


async def run(local, rng, steps):
    """Returns the model, once mms has agreed with it after each step."""
    model, undoable = Model(), []
    await local.create_entities(entities=[entity(name) for name in NAMES])
    for _ in range(steps):
        local.now += rng.choice([1000, HOUR, 20 * HOUR])
        if undoable and rng.random() < 0.15:
            model, change_ids = undoable.pop()
            for change_id in reversed(change_ids):
                await local.undo_change(changeId=change_id)
        else:
            before = copy.deepcopy(model)
            replies = [
                await getattr(local, tool)(**arguments)
                for tool, arguments in random_step(rng, model, local.now)
            ]
            undoable.append((before, [it["changeId"] for it in replies if "changeId" in it]))
        await check(local, model, rng)
    for problems in (integrity.problems, index_problems):
        assert await local.service.store.read(problems) == []
    return model


@pytest.mark.parametrize(
    ("storage", "seed", "zone"),
    [("sqlite", 0, "UTC"), ("sqlite", 1, "Asia/Tokyo"), ("jsonl", 2, "America/Los_Angeles")],
)
async def test_mms_agrees_with_the_model(tmp_path, monkeypatch, time_zone, storage, seed, zone):
    time_zone(zone)
    rng, path = random.Random(seed), tmp_path / ("m.db" if storage == "sqlite" else "m.jsonl")
    async with open_local(path, storage) as local:
        monkeypatch.setattr(times, "now", lambda: local.now)  # for whatever reads a file
        model = await run(local, rng, 120)
    assert sum(end <= local.now for _, _, end in model.rows) > 5

    exported, imported, copied = (tmp_path / it for it in ("e.jsonl", "i.db", "c.jsonl"))
    export_to_file(MemoryOptions(str(path), storage=storage), "jsonl", exported)
    import_paths(MemoryOptions(str(imported)), [exported], dry_run=False, keep_history=True)
    shutil.copy(path if storage == "jsonl" else exported, copied)
    for other, its_storage in (imported, None), (copied, "jsonl"):
        async with open_local(other, its_storage) as reopened:
            reopened.now = local.now
            for _ in range(15):
                await check(reopened, model, rng)
                reopened.now += 7 * HOUR
