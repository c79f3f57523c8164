"""Merging two branches of a memory file, and doing it through real git."""

import json
import os
import random
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from mms import times
from mms.errors import InvalidRequest
from mms.formats.merge import merge_files
from mms.formats.records import EntityRecord, RelationRecord
from tests.files.support import entity_line, graph, records, relation_line, serve, write
from tests.support.graphs import entity, relation
from tests.support.process import run_mms

LIVE = {"storage": "jsonl"}
MIRA = entity_line("Mira", "Sails", "Lives in Oslo")
NOOR = entity_line("Noor", "Rows", hue=2)


def merged(base, ours, theirs):
    versions = ("".join(f"{line}\n" for line in it).encode() for it in (base, ours, theirs))
    return merge_files(*versions, times.now()).decode().splitlines()


def facts(lines):
    return {it["name"]: it["observations"] for it in map(json.loads, lines) if "name" in it}


def test_lines_that_need_no_merging_stay_as_written():
    odd = '{ "_type": "entity",  "name": "Odd", "observations": [{"text": "x"}] }'
    twice = [entity_line("Twice", "a"), entity_line("Twice", "b")]
    knows, later = relation_line("Mira", "knows", "Nobody"), entity_line("Noor", "Rows", "Swims")
    base = [twice[0], odd, NOOR, twice[1], MIRA]
    result = merged(base, [*base, knows], [entity_line("Ola"), twice[0], odd, later, twice[1]])
    assert result[:4] + result[5:] == [twice[0], odd, later, twice[1], knows, entity_line("Ola")]
    assert facts(result[4:5]) == {"Mira": []}  # deleted, but for the relation that ours added


def test_what_cannot_be_read_is_kept():
    header, cut = '{"type":"header"}', '{"type":"entity","name":"Cut","obs'
    result = merged([header, MIRA], [header, MIRA, "# ours"], [header, cut, MIRA, "}", "}"])
    assert result == [header, MIRA, "# ours", cut, "}", "}"]
    assert (
        merge_files(b"", b"caf\xe9\r\n", MIRA.encode(), 0) == b"caf\xe9\r\n%s\r\n" % MIRA.encode()
    )


def test_a_rename_by_hand_is_followed():
    ours = entity_line("Mira K", "Sails", "Lives in Oslo")
    theirs = [entity_line("Mira", "Sails", "Hikes"), relation_line("Noor", "knows", "Mira")]
    result = merged([NOOR, MIRA], [NOOR, ours], [NOOR, *theirs])
    assert facts(result) == {"Noor": ["Rows"], "Mira K": ["Sails", "Hikes"]}
    assert json.loads(result[-1])["to"] == "Mira K"


async def branch(path, base, edit):
    path.write_bytes(base)
    async with serve(path, **LIVE) as memory:
        await edit(memory)
    return path.read_bytes()


async def test_two_rewordings_are_both_kept_and_forgotten_with_their_past(tmp_path):
    base = write(tmp_path / "base", MIRA).read_bytes()

    def move_to(city, name):
        async def edit(memory):
            await memory.update_observations(
                entityName="Mira", oldContent="Lives in Oslo", newContent=f"Lives in {city}"
            )
            await memory.update_entities(name="Mira", newName=name)

        return edit

    ours = await branch(tmp_path / "ours", base, move_to("Rome", "Mira K"))
    theirs = await branch(tmp_path / "theirs", base, move_to("Bergen", "M. Kay"))
    (file := tmp_path / "merged").write_bytes(merge_files(base, ours, theirs, times.now()))
    (mira,) = records(file, **LIVE)
    assert (mira.name, sorted(mira.aliases)) == ("Mira K", ["M. Kay", "Mira"])
    assert mira.observations == ["Sails", "Lives in Rome", "Lives in Bergen"]
    assert [text for text, _ in mira.past] == ["Lives in Oslo"]
    async with serve(file, **LIVE) as memory:
        assert "Bergen" in json.dumps((await memory.detect_conflicts())["conflicts"])
        deletion = {"entityName": "Mira K", "observations": ["Lives in Bergen"]}
        await memory.delete_observations(deletions=[deletion], permanent=True)
    assert "Oslo" not in file.read_text()


@pytest.mark.parametrize("new_name", [None, "Old API"])
async def test_edits_follow_a_renamed_entity_whose_name_was_used_again(tmp_path, new_name):
    old = entity_line("API", "In Go", "On 8080", createdAt="2026-01-01T00:00:00Z")
    base = write(tmp_path / "base", old, NOOR).read_bytes()

    async def succeed(memory):
        await memory.update_entities(name="API", newName="API v1")
        await memory.update_entities(name="API v1", aliases=[])
        await memory.create_entities(entities=[entity("API", "In Rust")])

    async def edit(memory):
        await memory.add_observations(observations=[{"entityName": "API", "contents": ["On 80"]}])
        deletion = {"entityName": "API", "observations": ["On 8080"]}
        await memory.delete_observations(deletions=[deletion])
        await memory.create_relations(relations=[relation("Noor", "runs", "API")])
        if new_name:
            await memory.update_entities(name="API", newName=new_name)

    ours = await branch(tmp_path / "ours", base, succeed)
    theirs = await branch(tmp_path / "theirs", base, edit)
    name = new_name or "API v1"
    for sides in (ours, theirs), (theirs, ours):
        lines = merge_files(base, *sides, times.now()).decode().splitlines()
        assert facts(lines) == {name: ["In Go", "On 80"], "Noor": ["Rows"], "API": ["In Rust"]}
        parsed = list(map(json.loads, lines))
        assert [it["to"] for it in parsed if "to" in it] == [name]
        assert not any("API" in it.get("aliases", ()) for it in parsed)
    for other in base, ours:
        assert merge_files(base, ours, other, times.now()) == ours


@pytest.mark.parametrize("also_undoes", [False, True])
async def test_edits_follow_the_facts_of_a_merge_that_is_undone(tmp_path, also_undoes):
    async def merged_then(name, edit):
        async with serve(tmp_path / name, **LIVE) as memory:
            change = await memory.merge_entities(sourceName="Bob", targetName="Robert")
            start = (tmp_path / name).read_bytes()
            await edit(memory, change["changeId"])
        return start, (tmp_path / name).read_bytes()

    async def undo(memory, change_id):
        await memory.undo_change(changeId=change_id)
        await memory.add_observations(observations=[{"entityName": "Bob", "contents": ["Hums"]}])

    async def edit(memory, change_id):
        name = "Bob" if also_undoes else "Robert"
        if also_undoes:
            await memory.undo_change(changeId=change_id)
        for each in name, "Robert":
            deletion = {"entityName": each, "observations": ["Smokes", "Is tall"]}
            await memory.delete_observations(deletions=[deletion])
        await memory.update_observations(entityName=name, oldContent="In Ely", newContent="In Rye")
        await memory.delete_relations(relations=[relation(name, "owes", "Noor")])

    born = {"createdAt": "2026-01-01T00:00:00Z"}
    for name in "ours", "theirs":
        write(
            tmp_path / name,
            entity_line("Bob", "Smokes", "Is tall", "In Ely", "Sails", **born),
            entity_line("Robert", "Is tall", "Cooks", **born),
            NOOR,
            relation_line("Bob", "owes", "Noor"),
            relation_line("Noor", "knows", "Bob"),
        )
    (_, ours), (base, theirs) = await merged_then("ours", undo), await merged_then("theirs", edit)
    for sides in (ours, theirs), (theirs, ours):
        lines = merge_files(base, *sides, times.now()).decode().splitlines()
        assert {name: set(texts) for name, texts in facts(lines).items()} == {
            "Bob": {"In Rye", "Sails", "Hums"},
            "Robert": {"Cooks"},
            "Noor": {"Rows"},
        }
        links = [(it["from"], it["to"]) for it in map(json.loads, lines) if "to" in it]
        assert links == [("Noor", "Bob")]
    for other in base, ours:
        assert merge_files(base, ours, other, times.now()) == ours


def state_of(path):
    """Each fact's text and each relation's type is used once, so they name their rows."""
    owners, present, past = {}, set(), set()
    for it in records(path, **LIVE):
        if isinstance(it, EntityRecord):
            for text, _ in it.facts():
                assert text not in owners
                owners[text] = [{it.name, *it.aliases}]
            present.update(it.observations)
            past.update(text for text, _ in it.past)
        elif isinstance(it, RelationRecord):
            assert it.type not in owners
            owners[it.type] = []
            (past if it.is_past else present).add(it.type)
    return owners, present, past


def random_edits(dice, label, count):
    async def edit(memory):
        for number in range(count):
            fresh, whole = f"{label}{number}", await memory.read_graph(mode="full")
            if not whole["entities"]:
                await memory.create_entities(entities=[entity(fresh.upper(), fresh)])
                continue
            one, other = dice.choices(whole["entities"], k=2)
            name, fact = one["name"], dice.choice(one["observations"] or ["none"])
            link = dice.choice(
                whole["relations"] or [{"from": "a", "to": "b", "relationType": "c"}]
            )
            link = {key: link[key] for key in ("from", "to", "relationType")}
            end = dice.choice([{}, {"endedAt": "now"}])
            growth = [
                ("create_entities", {"entities": [entity(fresh.upper(), fresh)]}),
                ("add_observations", {"observations": [{"entityName": name, "contents": [fresh]}]}),
                (
                    "create_relations",
                    {"relations": [{"from": name, "to": other["name"], "relationType": fresh}]},
                ),
            ]
            deletion = {"entityName": name, "observations": [fact]}
            rewording = {"entityName": name, "oldContent": fact, "newContent": fresh}
            change = [
                ("delete_observations", {"deletions": [deletion], **end}),
                ("delete_relations", {"relations": [link], **end}),
                ("delete_entities", {"entityNames": [name]}),
                ("update_observations", rewording | {"correction": not end}),
                ("update_entities", {"name": name, "newName": fresh.upper()}),
                ("merge_entities", {"sourceName": name, "targetName": other["name"]}),
            ]
            tool, arguments = dice.choice(
                growth * 3 + change[:1] if label == "b" else growth + change
            )
            try:
                await getattr(memory, tool)(**arguments)
            except InvalidRequest:
                assert fact == "none" or one is other

    return edit


@pytest.mark.parametrize("seed", range(12))
async def test_random_branches_lose_no_addition_and_revive_no_deletion(tmp_path, seed):
    dice = random.Random(seed)
    paths = [tmp_path / name for name in ("base", "ours", "theirs", "merged")]
    base = await branch(paths[0], b"", random_edits(dice, "b", 14))
    ours = await branch(paths[1], base, random_edits(dice, "o", 7))
    theirs = await branch(paths[2], base, random_edits(dice, "t", 7))
    old, left, right = map(state_of, paths[:3])
    deleted = old[0].keys() - (left[0].keys() & right[0].keys())
    ended = (left[2] | right[2]) - deleted

    for sides in (ours, theirs), (theirs, ours):
        paths[3].write_bytes(merge_files(base, *sides, times.now()))
        owners, present, past = state_of(paths[3])
        assert (present, past) == ((left[1] | right[1]) - deleted - ended, ended)
        for text, names in (*left[0].items(), *right[0].items()):
            if names and text in owners:
                assert names[0] & owners[text][0]
        assert "unknown" not in {type for type, _ in graph(paths[3], **LIVE)[0].values()}
    assert merge_files(base, ours, base, times.now()) == ours
    assert merge_files(base, ours, ours, times.now()) == ours


@pytest.mark.skipif(not shutil.which("git") or not shutil.which("sh"), reason="needs git and sh")
def test_the_recipe_in_the_manual(tmp_path):
    """Its first block sets a repository up, and its second a clone."""
    page = (Path(__file__).parents[2] / "docs/team.md").read_text(encoding="utf-8")
    found, join, example = re.findall(r"```sh\n(.*?)```", page, re.DOTALL)[:3]
    script = f"""set -e
        git config --global user.name Mira; git config --global user.email mira@example.com
        git init -q -b main first; cd first
        {found}
        git clone -q . "../a clone"; cd "../a clone"
        {join}
        {example}
        git status --porcelain > ../status"""
    done = run_shell(script, tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert (tmp_path / "status").read_text() == ""
    merged = (tmp_path / "a clone/memory.jsonl").read_text().splitlines()
    assert facts(merged) == {"API": ["Written in Go", "Deploys on Fridays", "Listens on 8080"]}


def run_shell(script, home):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.defpath])
    environment = {"HOME": str(home), "PATH": path, "GIT_CONFIG_NOSYSTEM": "1"}
    return subprocess.run(
        ["sh", "-c", script], cwd=home, env=environment, capture_output=True, text=True
    )


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_setup_takes_any_name_and_a_clone_is_live_without_it(tmp_path):
    file = tmp_path / "our [notes].jsonl"
    assert "not in a git repository" in run_mms("setup", "git", "--memory", file).stderr
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    (tmp_path / ".gitignore").write_bytes(b"build\r\ndist")
    for _ in range(2):
        setup = ("setup", "git", "--write", "--memory", file)
        assert run_mms(*setup, XDG_STATE_HOME=tmp_path / ".git/elsewhere").returncode == 0
    assert (tmp_path / ".gitignore").read_bytes().count(b"\r\n") == 10

    def git(*words):
        return subprocess.run(["git", *words], cwd=tmp_path, capture_output=True, text=True).stdout

    assert git("check-attr", "merge", file.name).endswith("merge: mms\n")
    side_files = [f"{file.name}.lock", f".{file.name}.new.tmp", "our [notes].displaced-1.jsonl"]
    assert git("check-ignore", file.name, *side_files).splitlines() == side_files
    graph(write(file, MIRA))
    assert not file.with_suffix(".db").exists()
