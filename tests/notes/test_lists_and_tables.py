"""Plain lists, CSV, and other tools' JSON."""

import io
import json

import pytest

from mms import times
from mms.errors import StorageError
from mms.store.transfer.import_paths import STANDARD_INPUT
from tests.files.support import graph, serve
from tests.support.process import run_mms


def dated(entity):
    return [(text, times.local_day(it.created_at)) for text, it in entity.facts()]


def test_a_list_is_about_the_owner_and_a_leading_date_dates_a_fact(memory):
    memory.take_text("me.csv", "Name,Type\nAsh,user")
    memory.take_text(
        "saved",
        """
        ```
        [2025-03-04] - Rows, daily.
        • 5 June 2025: Has a cat,
            named Pil
        2025年7月8日：猫が好き
        [unknown] - Is left-handed
        01/02/2025 - Moved
        2025-03-04 was a good day
        Plans:
        1. 2999-01-01: Retire
        ```
        """,
    )
    today = times.local_day(times.now())
    assert dated(memory.entities["Ash"]) == [
        ("Rows, daily.", "2025-03-04"),
        ("Has a cat, named Pil", "2025-06-05"),
        ("猫が好き", "2025-07-08"),
        ("Is left-handed", today),
        ("01/02/2025 - Moved", today),
        ("2025-03-04 was a good day", today),
        ("Plans › 2999-01-01: Retire", today),
    ]


async def test_a_pasted_list_ends_nothing_and_revives_nothing(memory):
    words = "import", "-", "--entity", "Bo", "--memory", memory.path
    assert "1 entity, 2 observations" in run_mms(*words, input="Rows\nSmokes\n").stdout
    async with serve(memory.path) as tools:
        await tools.delete_observations(
            deletions=[{"entityName": "Bo", "observations": ["Smokes"]}]
        )
    run_mms(*words, input="Smokes\nSings\n")
    assert memory.facts == {"Bo": ["Rows", "Sings"]}


@pytest.mark.parametrize(
    "pasted",
    [
        "Here it is:\n```\n## Work\n[2025-03-04] - Nurse\n[unknown] - Nights\n```",
        "## Work\n- Nights",
    ],
)
def test_a_paste_with_headings_but_no_title_is_about_the_owner(memory, monkeypatch, pasted):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(pasted.encode())))
    memory.take(STANDARD_INPUT)
    assert memory.facts["user"][-1] == "Work › Nights"


def test_a_note_can_be_given_to_an_entity(memory):
    memory.take_text("cv.md", "# Career\n- Nurse", entity="Bo")
    assert memory.facts == {"Bo": ["Career › Nurse"]}


TABLE = 'Name,Type,Berth,Crew\nMarten,boat,14,"Ash, Bo"\nTern,boat,,Cy\n'


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", TABLE),
        ("a.txt", TABLE),
        ("a.csv", TABLE.replace("Tern", "\x1b[1mTern\x1b[0m\0\0")),
        ("a.csv", "\ufeff" + TABLE.replace("\n", "\r\n")),
        ("a.csv", "sep=;\nName;Type;Berth;Crew\nMarten;boat;14;Ash, Bo\n;;;\nTern;boat;;Cy"),
        ("a.tsv", "Berth\tNAME \tCrew\ttype\n14\tMarten\tAsh, Bo\tboat\n\tTern\tCy\tboat"),
        ("a.csv", f"Boats, by name\nExported,2025-01-02,,\n\n{TABLE}"),
        ("a.csv", f"```csv\n{TABLE}Name,Type,Berth,Crew\n```"),
        ("a.csv", TABLE.replace("Name", "Hull")),
    ],
)
def test_a_row_is_an_entity_however_the_table_was_saved(memory, name, text):
    memory.take_text(name, text)
    assert graph(memory.path)[0] == {
        "Marten": ("boat", ["Berth: 14", "Crew: Ash, Bo"]),
        "Tern": ("boat", ["Crew: Cy"]),
    }


def test_headers_can_make_a_row_a_fact_or_a_relation(memory):
    facts = (
        "entity;fact;tags;date;confidence\nAsh;Rows;a,b;2025-03-04;0,5\nAsh;Sings;;1/2/2025;\n;x"
    )
    assert memory.take_text("f.csv", facts).remarks() == [
        "skipped, f.csv, line 4: a row without a name"
    ]
    memory.take_text("r.csv", "from,to,relation,since\nAsh,Bo,knows,2019")
    memory.take_text("flights.csv", "Flight,From,To\nSK1,Oslo,Rome")
    assert memory.facts == {
        "Ash": ["Rows", "Sings (date: 1/2/2025)", "knows Bo (since: 2019)"],
        "Bo": [],
        "SK1": ["From: Oslo", "To: Rome"],
    }
    assert memory.relations == {("Ash", "knows", "Bo")}
    details = memory.entities["Ash"].details["Rows"]
    assert (details.confidence, list(details.tags)) == (0.5, ["a", "b"])


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "Name,City\r\nZoë,東京"),
        ("a.txt", "Name\tCity\r\nZoë\t東京\r\n"),
        ("a.md", "# Zoë\r\nCity: 東京"),
        ("a.md", "# Memory\r\n\r\n## Zoë\r\n\r\nType: person\r\n\r\n- City: 東京\r\n"),
    ],
)
def test_utf_16_reads_as_utf_8_does(memory, name, text, encoding):
    memory.take_text(name, f"\ufeff{text}".encode(encoding))
    assert memory.facts == {"Zoë": ["City: 東京"]}


@pytest.mark.parametrize(("head", "cell"), [("2025-03-04", "helm"), ("Age", "34"), ("City", "Ely")])
def test_a_header_is_known_by_a_usual_word_or_by_being_unlike_its_column(memory, head, cell):
    memory.take_text("rota.csv", f"Crew,{head}\nAsh,{cell}")
    assert memory.facts == {"Ash": [f"{head}: {cell}"]}


@pytest.mark.parametrize("header", ["Services,Runs on", "Host name,Runs on", "Nom,Runs on"])
def test_a_header_is_known_by_what_its_first_column_is_called(memory, header):
    memory.take_text("hosts.csv", f"{header}\nHeron,Debian")
    assert memory.facts == {"Heron": ["Runs on: Debian"]}


def test_a_changed_cell_ends_its_fact_but_an_empty_file_ends_none(memory):
    memory.take_text("a.csv", TABLE)
    assert memory.take_text("a.csv", "").ended == 0
    memory.take_text("a.csv", TABLE)
    memory.take_text("a.csv", TABLE.replace("14", "9"))
    assert memory.past("Marten") == ["Berth: 14"]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", 'Name,Crew\nMarten,"Ash\nTern,Cy', "line 2: a quotation mark"),
        ("a.csv", "Name\nZoë".encode("cp1252"), r"line 2\): save it as UTF-8"),
        ("a.json", '{"memory": "16 GB", "cores": 4}', "not a memory file"),
        ("a.csv", "Ash,ash@example.com\nBo,bo@example.com", "line 1: .* Add a header"),
        ("a.csv", "Ash,1988-06-02\nBo,1992-11-30", "line 1: .* Add a header"),
        ("a.csv", "Ash,Leeds,nurse\nBo,York,vet", "line 1: .* may hold values. Add a header"),
        ("a.csv", "Ash,owner\nBo,guest\nCy,owner", "line 1: .* Add a header"),
        ("a.csv", "Ash,34\nBo,29", "line 1: .* Add a header"),
        ("a.csv", "Ash\nBo\nCy", "line 1: .* Add a header"),
        ("a.tsv", "Ash\tLeeds", "line 1: .* Add a header"),
        ("a.json", "Rows\nSings", "not a memory file"),
        ("a.txt", "<html>\n<body>", "not a memory file"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(memory, name, text, cause):
    with pytest.raises(StorageError, match=cause):
        memory.take_text(name, text)
    assert not memory.path.exists()


def test_engrams_observations_arrive_without_its_logs(memory):
    kept = {
        "session_id": "s",
        "type": "bugfix",
        "title": "Slow pump",
        "content": "**What**: a clogged strainer\n**Where**: the bilge",
        "project": "marten",
        "created_at": "2025-03-04 12:00:00",
    }
    export = {
        "sessions": [{"id": "s"}],
        "prompts": [{"content": "Why?"}, {"content": "How?"}],
        "observations": [kept, kept | {"title": "Old", "deleted_at": "2025-03-05 12:00:00"}],
    }
    assert memory.take_text("e.json", json.dumps(export)).remarks() == [
        "skipped, e.json: 1 session log",
        "skipped, e.json: 2 prompts",
        "skipped, e.json, record 2: deleted in the other tool",
    ]
    entity = memory.entities["Slow pump (marten)"]
    assert (entity.type, entity.created_at) == ("bugfix", times.from_iso("2025-03-04T12:00"))
    assert entity.observations == ["What: a clogged strainer", "Where: the bilge"]
    assert memory.relations == {("Slow pump (marten)", "part_of", "marten")}


@pytest.mark.parametrize("as_lines", [False, True])
def test_mem0_and_subject_records_keep_their_dates_and_categories(memory, as_lines):
    items = [
        {"memory": "Rows", "user_id": "bo", "categories": ["sport"], "created_at": 1_741_089_600},
        {"subject": "Knots", "fact": "Use a bowline", "reason": "it unties", "category": "rope"},
        {"id": "3", "memory": "Sings"},
    ]
    text = "\n".join(map(json.dumps, items)) if as_lines else json.dumps({"results": items})
    memory.take_text("export", text)
    assert memory.facts == {
        "bo": ["Rows"],
        "Knots": ["Use a bowline (reason: it unties)"],
        "user": ["Sings"],
    }
    ((_, details),) = memory.entities["bo"].facts()
    assert (details.created_at, list(details.tags)) == (1_741_089_600_000, ["sport"])
