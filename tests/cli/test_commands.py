import json
import os
import re
import subprocess
import unicodedata
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mms.cli.terminal import printable, wrap
from tests.cli.running import call, mms, on_terminal, run_here, unix_only
from tests.support.files import connect
from tests.support.process import MMS, Process

HOSTILE = "Eve\x1b]0;owned\x07\x9b2J\u202e\r"
FACTS = [f"Fact {number} of a long life {'x' * 80}" for number in range(2000)]
COLOUR = re.compile(r"\x1b\[\d+m")


@pytest.fixture(scope="module")
def memory(tmp_path_factory):
    """Tests only read it, and a server has it open meanwhile."""
    path = tmp_path_factory.mktemp("commands") / "memory.db"
    ada = {"name": "Ada Lovelace", "entityType": "person", "observations": ["Likes tea"]}
    meta = {"source": "chat", "confidence": 0.9, "tags": ["food"]}
    others = [
        {"name": "東京", "entityType": "city", "observations": ["紅茶の店がとても多い。" * 9]},
        {"name": HOSTILE + "!", "entityType": HOSTILE + "!", "observations": ["Spy " + HOSTILE]},
        {"name": "Methuselah", "entityType": "person", "observations": FACTS},
        *({"name": f"Crowd {n}", "entityType": "extra", "observations": []} for n in range(700)),
    ]
    relations = [
        {"from": "Ada Lovelace", "to": "東京", "relationType": "visited"},
        {"from": HOSTILE + "!", "to": "東京", "relationType": HOSTILE + "!"},
    ]
    with Process(path) as server:
        server.call("create_entities", entities=others)
        server.call("create_entities", entities=[ada | meta])
        server.call("create_relations", relations=relations)
        server.call("update_entities", name="Ada Lovelace", aliases=["Countess"])
        yield path


def test_search_shows_hits_their_snippets_and_relations(memory):
    shown = mms("search", "who", "likes", "tea?", "-m", memory).stdout
    assert re.sub(r"\d{4}-\d\d-\d\d", "DAY", shown) == (
        "Ada Lovelace (person)  1 observation, 1 relation\n"
        "  - Likes tea  [DAY]\n\n"
        "Related\n"
        "  Ada Lovelace → visited → 東京  [DAY]\n"
    )


def test_an_empty_search_is_refused_in_the_commands_own_words(memory):
    assert "--type" in mms("search", " ", "-m", memory, status=2).stderr


def test_output_can_be_thrown_away(memory):
    subprocess.run([*MMS, "search", "crowd", "-m", memory], stdout=subprocess.DEVNULL, check=True)


def test_since_is_in_local_time_as_the_times_shown_are(memory):
    far_east = {"TZ": "XXX-14"}
    heading = mms("history", "-n", "1", "-m", memory, **far_east).stdout.splitlines()[0]
    shown = heading.split("  ")[1]
    assert heading in mms("history", "--since", shown, "-m", memory, **far_east).stdout


def test_search_says_what_it_corrected_and_what_it_left_out(memory):
    done = mms("search", "crowdd", "-n", "3", "-m", memory)
    assert done.stdout.count("(extra)") == 3
    assert 'in place of "crowdd"' in done.stderr
    assert "first 3 of" in done.stderr


def test_search_lists_everything_when_asked(memory):
    for words in (["crowd"], ["--type", "extra"]):
        result = json.loads(mms("search", *words, "-n", "0", "--json", "-m", memory).stdout)
        assert len({hit["name"] for hit in result["entities"]}) == 700


def test_no_match_leaves_the_output_empty(memory):
    done = mms("search", "tea", "--tag", "work", "-m", memory)
    assert (done.stdout, done.stderr) == ("", "Nothing matches.\n")


def test_show_finds_an_alias_and_gives_dates_meta_and_relations(memory):
    shown = mms("show", "Countess", MEMORY_FILE_PATH=memory, PYTHONIOENCODING="ascii").stdout
    assert shown.startswith("Ada Lovelace (person)\nAlso known as Countess\nCreated 2")
    assert re.search(r"  - Likes tea  \[[-\d]+ [:\d]+, source chat, confidence 0.9, #food]", shown)
    assert shown.endswith("Relations\n  Ada Lovelace → visited → 東京\n")


def test_show_is_not_cut_at_the_reply_budget(memory):
    shown = mms("show", "Methuselah", "-m", memory).stdout
    assert re.findall(r"  - (.*)  \[", shown) == FACTS


def test_show_offers_near_names(memory):
    done = mms("show", "Ada", "Lovelase", "-m", memory, status=1)
    assert done.stderr == 'mms: No entity "Ada Lovelase". Did you mean "Ada Lovelace"?\n'


def test_history_abridges_a_large_change_unless_asked_for_all(memory):
    abridged = mms("history", "-m", memory).stdout
    assert re.findall(r"^#(\d)", abridged, re.MULTILINE) == ["4", "3", "2", "1"]
    assert "  + Ada Lovelace: Likes tea\n" in abridged
    assert abridged.endswith("-n 0 lists all\n")
    assert "Crowd 699" not in abridged
    whole = mms("history", "-n", "0", "-m", memory).stdout
    assert re.findall(r"Methuselah: (.*)", whole) == FACTS
    assert whole.count("#1 ") == 1


def test_history_goes_on_past_a_change_of_many_pages(tmp_path):
    with Process(tmp_path / "a.db") as server:
        for name, facts in (("First", []), ("Long", FACTS), ("Last", [])):
            entity = {"name": name, "entityType": "person", "observations": facts}
            server.call("create_entities", entities=[entity])
    shown = mms("history", "-m", tmp_path / "a.db").stdout
    assert re.findall(r"\+ (\w+) \(|and more", shown) == ["Last", "Long", "", "First"]


def test_history_says_what_was_merged_before_it_lists_the_edits(tmp_path):
    with Process(tmp_path / "a.db") as server:
        made = [{"name": name, "entityType": "person"} for name in ("Bob", "Robert")]
        server.call("create_entities", entities=made)
        server.call("merge_entities", sourceName="Bob", targetName="Robert")
    shown = mms("history", "-m", tmp_path / "a.db").stdout
    assert shown.splitlines()[1] == "  Merged Bob into Robert"


def test_history_of_one_entity_says_when_there_is_more(memory):
    done = mms("history", "東京", "-n", "1", "-m", memory)
    assert re.findall(r"^#(\d)", done.stdout, re.MULTILINE) == ["3"]
    assert "older changes" in done.stderr


@unix_only
@pytest.mark.parametrize("words", ["search spy", "show 東京", "history", "search spy --json"])
def test_stored_text_never_commands_the_terminal(memory, words):
    shown = COLOUR.sub("", on_terminal(*words.split(), "-m", memory))
    assert "owned" in shown
    assert not set(shown) & set("\x1b\x07\x9b\u202e\r")


def test_json_is_the_tools_own_result(memory):
    shown = json.loads(mms("show", HOSTILE + "!", "--json", "-m", memory).stdout)
    assert shown["entities"][0]["observations"] == ["Spy " + HOSTILE]
    assert shown == call(memory, "open_nodes", names=[HOSTILE + "!"], details=True)


@unix_only
def test_a_terminal_gets_colour_and_wrapping_and_no_color_is_honoured(memory):
    coloured = on_terminal("show", "東京", "-m", memory, columns=44)
    plain = on_terminal("show", "東京", "-m", memory, columns=44, NO_COLOR="1")
    assert coloured != plain == COLOUR.sub("", coloured)
    assert f"\n  - {('紅茶の店がとても多い。' * 2)[:20]}\n    " in plain


@given(st.text(), st.integers(2, 12))
def test_wrapping_loses_only_spaces_and_fits_the_width(text, room):
    lines = wrap(printable(text), room)
    assert "".join(lines).replace(" ", "") == printable(text).replace(" ", "")
    assert not any(unicodedata.category(c) in ("Cc", "Zl", "Zp") for c in "".join(lines))
    assert all(len(line) <= room for line in lines if line.isascii())


@unix_only
def test_a_reader_that_leaves_early_ends_it_quietly(memory):
    command = [*MMS, "history", "-n", "0", "-m", memory]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b"#4")
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.parametrize(
    "words", ["search x", "show x", "history", "undo 1", "call read_graph", "synonyms", "doctor"]
)
def test_reading_where_there_is_no_memory_says_so_and_creates_nothing(tmp_path, words):
    done = mms(*words.split(), "-m", tmp_path / "new/memory.json", status=1)
    assert "There is no memory at" in done.stderr
    assert "`mms setup`" in done.stderr
    assert os.listdir(tmp_path) == []


def test_looking_at_an_older_servers_file_does_not_migrate_it(tmp_path):
    line = {"type": "entity", "name": "Ada", "entityType": "person", "observations": ["Likes tea"]}
    (tmp_path / "memory.json").write_text(json.dumps(line))
    assert "Likes tea" in mms("search", "tea", "-m", tmp_path / "memory.json").stdout
    assert "1 entity," in mms("doctor", "-m", tmp_path / "memory.json").stdout
    assert os.listdir(tmp_path) == ["memory.json"]


def test_a_call_is_recorded_can_be_undone_and_prunes_nothing(tmp_path):
    path = tmp_path / "a.db"
    entities = '{"entities": [{"name": "Ada", "entityType": "person"}]}'
    assert json.loads(mms("call", "create_entities", entities, "-m", path).stdout)["changeId"] == 1
    with closing(connect(path)) as db, db:
        db.execute("UPDATE change SET at = 0")
    assert "This is change 2" in mms("undo", "#1", "-m", path).stdout
    assert call(path, "read_graph")["totalEntities"] == 0
    assert "by command line  undone by #2" in mms("history", "-m", path).stdout
    assert "change 2" in mms("undo", "1", "-m", path, status=1).stderr


@pytest.mark.parametrize(
    ("words", "status", "named"),
    [
        (["open_node"], 2, "Did you mean open_nodes?"),
        (["open_nodes", "{names}"], 2, "not JSON"),
        (["open_nodes", "[]"], 2, "one JSON object"),
        (["open_nodes", "{}"], 1, "names is missing"),
        (["delete_entities", '{"entityNames": "東京"}', "--read-only"], 1, "--read-only"),
    ],
)
def test_a_call_that_fails_prints_no_result(memory, words, status, named):
    done = mms("call", *words, "-m", memory, status=status)
    assert named in done.stderr
    assert done.stdout == ""


def test_synonyms_take_effect_in_a_running_server(tmp_path):
    path = tmp_path / "a.db"
    entity = {"name": "Store", "entityType": "thing", "observations": ["Runs on postgres"]}
    with Process(path) as server:
        server.call("create_entities", entities=[entity])
        assert server.call("search_nodes", query="elephant")["total"] == 0
        mms("synonyms", "add", "elephant", "postgres", "-m", path)
        assert server.call("search_nodes", query="elephant")["total"] == 1
        assert "elephant = postgres\n" in mms("synonyms", "-m", path).stdout
        mms("synonyms", "remove", "postgres", "elephant", "-m", path)
        assert server.call("search_nodes", query="elephant")["total"] == 0
    assert "not a pair" in mms("synonyms", "remove", "a", "b", "-m", path, status=1).stderr
    assert "add A B" in mms("synonyms", "add", "a", "-m", path, status=2).stderr


@pytest.mark.parametrize("name", ["a.db", "a.jsonl"])
def test_a_synonym_is_in_history_and_can_be_undone(tmp_path, name):
    memory = "-m", tmp_path / name, "--no-auto-migrate"
    for _ in range(2):
        mms("synonyms", "add", "elephant", "postgres", *memory)
    (change,) = json.loads(mms("history", "--json", *memory).stdout)["changes"]
    assert (change["client"], change["edits"][0]["new"]) == ("command line", "elephant = postgres")
    assert "\n  + synonym: elephant = postgres" in mms("history", *memory).stdout
    mms("undo", change["changeId"], *memory)
    assert "elephant" not in mms("synonyms", *memory).stdout


@pytest.fixture(scope="module")
def life(tmp_path_factory):
    path = tmp_path_factory.mktemp("life") / "memory.db"
    ada = {"name": "Ada", "entityType": "person", "observations": ["Lives in Berlin"]}
    others = [{"name": name, "entityType": "thing"} for name in ("Acme", "Bea", "Initech")]
    move = {"entityName": "Ada", "contents": ["Lives in Hamburg"], "replaces": ["Lives in Berlin"]}
    relations = [
        {"from": "Ada", "to": "Acme", "relationType": "works_at", "validUntil": "2021-12-31"},
        {"from": "Bea", "to": "Ada", "relationType": "sister_of"},
        {"from": "Bea", "to": "Initech", "relationType": "works_at", "validFrom": "2022-02-02"},
    ]
    with Process(path) as server:
        server.call("create_entities", entities=[ada | {"validFrom": "2019-01-01"}, *others])
        server.call("add_observations", observations=[move | {"validFrom": "2024-05-01"}])
        server.call("create_relations", relations=relations)
    return path


def test_show_keeps_the_past_apart_and_can_go_back_to_it(life, capsys):
    run_here("show", "Ada", "-m", life)
    shown = capsys.readouterr().out
    assert "\nObservations\n  - Lives in Hamburg  [from 2024-05-01, added 2" in shown
    assert "\nPast observations\n  - Lives in Berlin  [from 2019-01-01 until 2024-04-30," in shown
    assert shown.endswith("Past relations\n  Ada → works_at → Acme  [until 2021-12-31]\n")
    run_here("show", "Ada", "--as-of", "2020", "-m", life)
    shown = capsys.readouterr().out
    assert "\nObservations\n  - Lives in Berlin" in shown
    assert "Hamburg" not in shown
    assert "Past" not in shown


def test_search_prints_dates_the_past_and_paths(life, capsys):
    def search(*words):
        run_here("search", *words, "-m", life)
        return capsys.readouterr().out

    shown = search("where did Ada live before")
    assert "  - Lives in Hamburg  [2024-05-01]\n" in shown
    assert "Past\n  - Ada: Lives in Berlin  [from 2019-01-01 until 2024-04-30]\n" in shown
    shown = search("where does Ada live", "--as-of", "2020-06-01")
    assert "  - Lives in Berlin  [2019-01-01]\n" in shown
    assert "Hamburg" not in shown
    shown = search("where does Ada's sister work?")
    assert shown.startswith("Paths\n  Bea → sister_of → Ada; Bea → works_at → Initech\n")
