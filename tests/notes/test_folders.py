"""Folders of notes: names, links, what is left out, and importing again."""

import os
import sys

import pytest

from mms import times
from mms.errors import StorageError, UsageError
from tests.files.support import entity_line, graph, serve
from tests.notes.support import write_notes
from tests.support.process import run_mms

BOAT = """
    ---
    title: Marten
    metadata:
      type: boat
    description: A sloop of 1974
    aliases: [the sloop]
    tags: sailing
    created: 2025-05-06
    skipper: "[[ash]]"
    permalink: boats/marten
    ---
    # Marten
    - Draws 1.4 m
    - moored_at [[North Quay#Berths|the quay]]

    ## 2025-07-01
    Took on [fuel](../log/fuel%20log.md), see ![[receipt.png]].
"""


def test_a_note_is_an_entity_with_its_front_matter_and_links(tmp_path, memory):
    files = {"boats/m.md": BOAT, "Ash.md": "Owns [[the sloop]].", "log/fuel log.md": "# Diesel"}
    report = memory.take(write_notes(tmp_path / "vault", files))
    boat = memory.entities["Marten"]
    assert (boat.type, boat.aliases) == ("boat", ["the sloop"])
    assert [(text, times.local_day(it.created_at)) for text, it in boat.facts()] == [
        ("A sloop of 1974", "2025-05-06"),
        ("skipper: Ash", "2025-05-06"),
        ("Draws 1.4 m", "2025-05-06"),
        ("2025-07-01 › Took on fuel (Diesel), see receipt.png.", "2025-07-01"),
    ]
    assert {(it.source, *it.tags) for _, it in boat.facts()} == {("vault/boats/m.md", "sailing")}
    assert memory.relations == {
        ("Ash", "links_to", "Marten"),
        ("Marten", "skipper", "Ash"),
        ("Marten", "moored_at", "North Quay"),
        ("Marten", "links_to", "Diesel"),
    }
    assert report.remarks() == [
        "linked to without a note, so of type unknown: 1 entity",
        "keys that mms does not use: 'permalink'",
    ]


def test_a_note_from_windows_reads_the_same(tmp_path, memory):
    plain = write_notes(tmp_path / "a", {"m.md": BOAT}) / "m.md"
    memory.take(plain)
    data = b"\xef\xbb\xbf" + plain.read_text().replace(" ", "\xa0").replace("\n", "\r\n").encode()
    assert memory.take(write_notes(tmp_path / "b", {"M.MD": data})).observations == 0


def test_stock_titles_get_their_projects_name(tmp_path, memory):
    files = {
        ".git/HEAD": "",
        "CLAUDE.md": "# CLAUDE.md\nBe brief.",
        "web/AGENTS.md": "# Build\nmake\n# Style\ntabs",
        "memory-bank/activeContext.md": "# 当前工作\n- 发票",
        "docs/progress.md": "Half done",
        "docs/Tides.md": "Twice a day",
    }
    memory.take(write_notes(tmp_path / "heron", files))
    assert memory.facts == {
        "CLAUDE (heron)": ["Be brief."],
        "AGENTS (heron/web)": ["Build › make", "Style › tabs"],
        "当前工作 (heron)": ["发票"],
        "progress (heron)": ["Half done"],
        "Tides": ["Twice a day"],
    }


def test_notes_with_one_title_stay_apart_and_keep_their_names(tmp_path, memory):
    folder = write_notes(tmp_path / "vault", {"may.md": "# Meeting\nRain"})
    memory.take(folder)
    more = {"april.md": "# Meeting\nSun", "a/Plot.md": "One", "b/Plot.md": "[[Plot]] [[a/Plot]]"}
    memory.take(write_notes(folder, more))
    assert set(memory.facts) == {"Meeting", "Meeting (april)", "Plot (a)", "Plot (b)"}
    assert memory.relations == {("Plot (b)", "links_to", "Plot (a)")}
    (folder / "may.md").unlink()
    assert memory.take(folder).observations == 0
    assert memory.facts["Meeting (april)"] == ["Sun"]


def test_a_file_name_that_says_more_than_the_title_is_an_alias(tmp_path, memory):
    files = {
        "Pasta.md": "# Ingredients",
        "会議.md": "# 予算",
        "north-quay.md": "# North Quay",
        "index.md": "# Boats",
        "a/Lunch.md": "# Soup",
        "b/Lunch.md": "# Salad",
    }
    memory.take(write_notes(tmp_path / "vault", files))
    aliases = {name: it.aliases for name, it in memory.entities.items() if it.aliases}
    assert aliases == {"Ingredients": ["Pasta"], "予算": ["会議"]}


def test_a_note_joins_the_entity_that_the_memory_has(memory):
    memory.take_text("people.csv", "Name,Type,Aliases\nAsh Lund,person,Ash")
    assert memory.take_text("Ash.md", "Rows").remarks() == []
    assert graph(memory.path) == ({"Ash Lund": ("person", ["Rows"])}, set())


@pytest.mark.skipif(sys.platform == "win32", reason="needs links and named pipes")
def test_what_is_left_out_is_named(tmp_path, memory):
    outside = write_notes(tmp_path / "private", {"Diary.md": "Private"})
    files = {
        "Tides.md": "See [it](../private/Diary.md)",
        "node_modules/x/README.md": "Theirs",
        ".obsidian/help.md": "Theirs",
        "chart.png": b"\x89PNG",
        "latin.md": b"one\ncaf\xe9",
    }
    folder = write_notes(tmp_path / "vault", files)
    (folder / "out").symlink_to(outside)
    (folder / "out.md").symlink_to(outside / "Diary.md")
    os.mkfifo(folder / "pipe.md")
    assert memory.take(folder).remarks() == [
        "unreadable, vault/latin.md: not UTF-8 text (line 2): save it as UTF-8",
        "skipped, vault: files that are no notes: 1 .png",
        "skipped, vault/.obsidian: a program's own folder",
        "skipped, vault/node_modules: a program's own folder",
        "skipped, vault/out: a link",
        "skipped, vault/out.md: a link",
        "skipped, vault/pipe.md: not a regular file",
    ]
    assert memory.facts == {"Tides": ["See it (../private/Diary.md)"]}


def test_remarks_on_several_memory_files_say_which(tmp_path, memory):
    files = {"a.jsonl": entity_line("Ash") + "\n{cut", "b.jsonl": "{cut\n" + entity_line("Bo")}
    report = memory.take(*(write_notes(tmp_path, files) / name for name in files))
    assert {str(place) for place, _ in report.unreadable.kept} == {
        "a.jsonl, line 2",
        "b.jsonl, line 1",
    }


def test_one_bad_path_stops_the_import_before_it_writes(tmp_path, memory):
    folder = write_notes(tmp_path / "vault", {"Tides.md": "High", "empty/x.png": ""})
    for bad in folder / "missing.md", folder / "empty":
        with pytest.raises(StorageError, match=bad.name):
            memory.take(folder, bad)
    with pytest.raises(UsageError, match="--entity"):
        memory.take(folder, entity="Ash")
    assert not memory.path.exists()


async def test_an_edit_ends_what_is_gone_and_leaves_the_rest(tmp_path, memory):
    files = {"Ash.md": "- Lives in Oslo\n- PIN is 4711\n- knows [[Bo]]", "Bo.md": "Rows"}
    folder = write_notes(tmp_path / "vault", files)
    memory.take(folder)
    async with serve(memory.path) as tools:
        await tools.add_observations(observations=[{"entityName": "Ash", "contents": ["Sings"]}])
        pin = {"entityName": "Ash", "observations": ["PIN is 4711"]}
        await tools.delete_observations(deletions=[pin], permanent=True)
    memory.take(folder)
    assert memory.change_id is None

    (write_notes(folder, {"Ash.md": "- Lives in Rome\n- PIN is 4711"}) / "Bo.md").unlink()
    assert memory.take(folder).ended == 3
    assert memory.facts == {"Ash": ["Sings", "Lives in Rome"], "Bo": []}
    assert (memory.past("Ash"), memory.past("Bo")) == (["Lives in Oslo"], ["Rows"])
    assert memory.relations == set()

    async with serve(memory.path) as tools:
        await tools.undo_change(changeId=memory.change_id)
    assert memory.facts == {"Ash": ["Lives in Oslo", "Sings"], "Bo": ["Rows"]}


@pytest.mark.parametrize(
    ("name", "edited"),
    [
        ("a.md", "# Ash\n## Money\n1. [ ] PIN is 4711\n2. Has a card"),
        ("a.md", "# Ash\n## Bank\n1. Has a card\n2. [x] PIN is 4711"),
        ("b.md", "# Ash Lund\n## Bank\n1. [ ] PIN is 4711\n2. Has a card"),
    ],
)
async def test_a_forgotten_line_stays_out_when_its_note_is_rearranged(
    tmp_path, memory, name, edited
):
    folder = tmp_path / "vault"
    memory.take(write_notes(folder, {"a.md": "# Ash\n## Bank\n1. [ ] PIN is 4711\n2. Has a card"}))
    async with serve(memory.path) as tools:
        pin = {"entityName": "Ash", "observations": ["Bank › 1. To do: PIN is 4711"]}
        await tools.delete_observations(deletions=[pin], permanent=True)
    (folder / "a.md").unlink()
    report = memory.take(write_notes(folder, {name: edited}))
    assert report.remarks() == [f"skipped, vault/{name}: 1 line that the memory had dropped"]
    (fact,) = (text for texts in memory.facts.values() for text in texts)
    assert fact.endswith("Has a card")


async def test_renaming_an_entity_is_no_edit_of_the_files_that_mention_it(tmp_path, memory):
    memory.take_text("people.csv", "Name,Type\nAsh,user\nBo,person")
    files = {"Tides.md": "Ask [[bo]]", "saved.txt": "Rows\nSings"}
    paths = [write_notes(tmp_path, files) / name for name in files]
    memory.take(*paths)
    assert memory.relations == {("Tides", "links_to", "Bo")}
    async with serve(memory.path) as tools:
        for name in "Ash", "Bo", "Tides":
            await tools.update_entities(name=name, newName=f"{name} Lund")
    memory.take(*paths)
    assert memory.change_id is None


def test_a_note_that_cannot_be_read_keeps_its_facts(tmp_path, memory):
    memory.take(write_notes(tmp_path / "vault", {"Ash.md": "Rows"}))
    assert memory.take(write_notes(tmp_path / "vault", {"Ash.md": b"\xff"})).unreadable.count == 1
    assert memory.facts == {"Ash": ["Rows"]}


def test_an_addition_is_dated_by_its_file_and_not_by_the_notes_creation(memory):
    memory.take_text("Ash.md", "---\ncreated: 2020-01-02\n---\n- Rows")
    memory.take_text("Ash.md", "---\ncreated: 2020-01-02\n---\n- Rows\n- Sings")
    old, new = (details.created_at for _, details in memory.entities["Ash"].facts())
    assert times.local_day(old) == "2020-01-02"
    assert new == (memory.path.parent / "Ash.md").stat().st_mtime_ns // 1_000_000


def test_claude_codes_projects_are_kept_apart(tmp_path, memory):
    for slug in "-home-ash-code-heron", "C--Users-ash-tern":
        files = {"MEMORY.md": "- [Tests](t.md)", "t.md": "---\nname: no-mocks\n---\n[[later]]"}
        write_notes(tmp_path / ".claude" / "projects" / slug / "memory", files)
    home = dict.fromkeys(("HOME", "USERPROFILE"), tmp_path) | {"CLAUDE_CONFIG_DIR": ""}
    words = "import", "--from", "claude-code", "--memory", memory.path
    preview = run_mms(*words, "--dry-run", **home).stdout
    assert preview.startswith("Would add 6 entities, 4 observations and 4 relations.\n")
    assert "For example:\n  MEMORY (code-heron): Tests (no-mocks (code-heron))\n" in preview
    assert not memory.path.exists()
    assert "mms undo 1" in run_mms(*words, **home).stdout
    assert memory.relations == {
        (f"{origin} ({project})", "links_to", f"{target} ({project})")
        for origin, target in (("MEMORY", "no-mocks"), ("no-mocks", "later"))
        for project in ("code-heron", "tern")
    }


@pytest.mark.parametrize("storage", [None, "jsonl"])
def test_notes_are_never_taken_for_a_store(tmp_path, storage):
    line = '{"type":"entity","name":"Ash","entityType":"person","observations":[]}'
    write_notes(tmp_path, {"notes.md": f"# Example\n{line}\n", "memory.md": line})
    with pytest.raises(UsageError, match=r"mms import .+notes\.md"):
        graph(tmp_path / "notes.md", storage=storage)
    assert graph(tmp_path / "memory.md", storage=storage)[0] == {"Ash": ("person", [])}
