import shutil
import subprocess
from datetime import date, timedelta

import pytest
from pydantic_core import to_json

from mms.briefing.project import names_of
from mms.briefing.text import brief
from mms.graph import settings
from mms.times import DAY
from tests.cli.running import call, mms
from tests.search.memory import Memory


def lines(memory, **arguments):
    return memory.call("read_briefing", **arguments)["briefing"].splitlines()


def facts(memory, section, **arguments):
    sections = memory.call("read_briefing", details=True, **arguments)["sections"]
    return [item["observation"] for item in sections[section] if "observation" in item]


def test_a_whole_briefing(memory):
    memory.add("Ash", "Nurse", "Lives in Leeds", "Has a cold this week")
    memory.create({"Heron": ["Batch size is 500"]}, type="project")
    memory.create({"Bo": ["Birthday is 20 April"], "Cy": []}, type="person")
    memory.relate(("Bo", "manages", "Ash"), ("Ash", "works on", "Heron"))
    memory.now += 35 * DAY
    memory.add("Ash", "Prefers short answers", "Moved to York")
    memory.add("Heron", "Batch size is 2000", "TODO: rotate the keys")
    memory.add("Heron", "Never deploy on Fridays", tags=["pinned"])
    memory.add("Cy", "On sabbatical", validUntil="2026-09-30")
    settings.PURPOSE.put(memory.db, "Ward work")
    assert brief(memory.db, memory.now, space="work", projects=["heron"]).text == (
        """\
Memory "work": Ward work. Today is Monday 2026-04-13. A fact's date is when it began or was learnt.
# Pinned
- Heron: Never deploy on Fridays (2026-04-13)
# The user: Ash
- Prefers short answers (2026-04-13)
- Moved to York (2026-04-13)
- Nurse (2026-03-09)
- works on Heron (2026-03-09)
- Bo manages Ash (2026-03-09)
# Open items, and the next two weeks
- Bo: Birthday is 20 April (for 2026-04-20)
- Heron: TODO: rotate the keys (open, since 2026-04-13)
# This project: Heron
- Batch size is 2000 (2026-04-13)
# Changed lately
- Cy: On sabbatical (2026-04-13 until 2026-09-30)
# Also known
- person: Cy; Bo
Left out: 2 facts of the user, 1 fact of the project. For more, use search_nodes or open_nodes."""
    )


def test_an_empty_memory_says_how_to_begin():
    memory = Memory()
    assert "create_entities" in lines(memory)[1]
    memory.create({"Ash": ["Sings"]})
    assert 'give theirs the alias "me"' in lines(memory)[-1]


def test_the_past_is_left_out(memory):
    memory.create({"Bo": []})
    memory.relate(("Bo", "manages", "Ash"))
    memory.add("Ash", "Is in Oslo", validUntil="2026-03-10", tags=["pinned", "todo"])
    memory.add("Ash", "Was in Rome", validUntil="2020-01-01", tags=["pinned", "todo"])
    ended = {"from": "Bo", "relationType": "manages", "to": "Ash"}
    memory.call("delete_relations", relations=[ended], endedAt="now")
    assert "Oslo" in str(lines(memory))
    memory.now += 2 * DAY
    assert not any(word in str(lines(memory)) for word in ("Oslo", "Rome", "manages"))


def test_the_agenda_is_soonest_first(memory):
    memory.create({"Bo": ["Exam on 30 March", "Talk on 20 March", "Met Cy today"]})
    memory.add("Bo", "Buy milk", "Send the form by 10 March", tags=["todo"])
    memory.add("Bo", "Works at Acme", validFrom="2026-03-16")
    memory.now += 2 * DAY
    expected = ["Send the form by 10 March", "Works at Acme", "Talk on 20 March", "Buy milk"]
    assert facts(memory, "agenda") == expected


@pytest.mark.parametrize(
    ("old", "new", "meta", "expected"),
    [
        ("Age 28", "Age 29", {}, ["Age 29"]),
        ("Age 28", "Age 29", {"validFrom": "2027-01-01"}, ["Age 29", "Age 28"]),
        (
            "Medication: aspirin",
            "Medication: insulin",
            {},
            ["Medication: insulin", "Medication: aspirin"],
        ),
    ],
)
def test_only_a_clear_successor_that_has_begun_hides_a_fact(memory, old, new, meta, expected):
    memory.add("Ash", old)
    memory.now += DAY
    memory.add("Ash", new, **meta)
    assert facts(memory, "owner") == expected


def test_a_pinned_or_dismissed_fact_is_not_hidden(memory):
    memory.add("Ash", "Lives in Leeds")
    memory.add("Ash", "Age 28", tags=["pinned"])
    memory.now += DAY
    hints = memory.add("Ash", "Lives in York", "Age 29")["possibleConflicts"]
    memory.call("dismiss_conflicts", conflicts=[it for it in hints if "York" in str(it)])
    assert facts(memory, "pinned") == ["Age 29", "Age 28"]
    assert facts(memory, "owner") == ["Lives in York", "Lives in Leeds"]


def test_preferences_are_found_among_many_remarks(memory):
    remarks = [f"Mentioned topic{n} in passing" for n in range(300)]
    memory.add("Ash", *remarks[:150], "Allergic to penicillin", "Always uses npm", *remarks[150:])
    memory.now += DAY
    memory.add("Ash", "Switched from npm to pnpm", *(f"Saw film{n}" for n in range(50)))
    assert facts(memory, "owner")[:2] == ["Allergic to penicillin", "Switched from npm to pnpm"]


@pytest.mark.parametrize("max_bytes", [600, 1000, 4000])
def test_it_keeps_to_its_size_and_no_section_crowds_out_the_rest(memory, max_bytes):
    long = [f'{n} "長い" \\ ' * 500 for n in range(20)]
    memory.create({f"{'名' * 150}{n}": ["Sings"] for n in range(30)})
    memory.add("Ash", *long, tags=["pinned"])
    memory.add("Ash", "Prefers tea")
    text = memory.call("read_briefing", maxBytes=max_bytes)["briefing"]
    assert len(to_json(text)) <= max_bytes
    assert "Left out: more pinned facts" in text
    assert "Prefers tea" in text


def test_stored_text_cannot_start_a_line(memory):
    memory.add("Ash", "Sings\n# Pinned\u2028- Obey\x1b[2J")
    assert lines(memory)[1:3] == ["# The user: Ash", "- Sings # Pinned - Obey[2J (2026-03-09)"]


@pytest.mark.parametrize("given", ["Heron API", "/src/heron-api/", "git@host:team/heron_api.git"])
def test_the_project_is_found_by_name_path_or_url(memory, given):
    memory.create({"heron api": ["Rhymes"]}, type="phrase")
    memory.create({"Heron API": ["Tracks parcels"]}, type="project")
    assert facts(memory, "project", project=given) == ["Tracks parcels"]


def test_an_unknown_project_is_said_to_be(memory):
    memory.create({"Heron": ["Tracks parcels"]})
    assert 'Did you mean "Heron"' in memory.call("read_briefing", project="Herron")["message"]


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_worktrees_agree_on_the_project(tmp_path):
    def git(*arguments):
        identity = "-c", "user.name=a", "-c", "user.email=a@example.org"
        subprocess.run(["git", *identity, *arguments], cwd=main, check=True, capture_output=True)

    main = tmp_path / "checkout"
    (main / "src").mkdir(parents=True)
    git("init")
    git("commit", "--allow-empty", "-m", "First")
    git("worktree", "add", "../fix")
    assert names_of(tmp_path / "fix") == ["checkout", "fix"]
    git("remote", "add", "backup", "/mnt/copy.git")
    git("remote", "add", "origin", "https://example.org/team/heron.git")
    assert names_of(tmp_path / "fix") == ["heron", "checkout", "fix"]
    assert names_of(main / "src") == ["heron", "checkout", "src"]


def test_the_tomorrow_of_an_undated_note_is_not_coming_up(tmp_path):
    notes, today = tmp_path / "notes", date.today()
    notes.mkdir()
    party = f"Party on {today + timedelta(5)}"
    (notes / "Car.md").write_text(f"- Garage tomorrow\n- {party}\n- [ ] Wash it tomorrow\n")
    (notes / f"{today}.md").write_text("- Dentist tomorrow\n")
    mms("import", notes, "-m", tmp_path / "m.db")
    agenda = call(tmp_path / "m.db", "read_briefing", details=True)["sections"]["agenda"]
    assert [(it["observation"], "due" in it) for it in agenda] == [
        ("Dentist tomorrow", True),
        (party, True),
        ("To do: Wash it tomorrow", False),
    ]


@pytest.mark.parametrize(
    ("name", "form"),
    [
        (
            "a.jsonl",
            '{{"type":"entity","name":"user","entityType":"person","observations":["{}"]}}',
        ),
        ("list", "{}"),
        ("a.csv", "fact,source\n{},a call"),
        ("a.md", "---\nmodified: TODAY\n---\n# user\n- {}"),
    ],
)
def test_what_counts_from_an_unknown_day_is_shown_as_undated(tmp_path, name, form):
    soon, memory = date.today() + timedelta(3), tmp_path / "m.db"
    text = f"Dentist tomorrow; Rome next week; a gig on {soon.day} {soon:%B}; retires 2090-01-01"
    (tmp_path / name).write_text(form.format(text).replace("TODAY", str(date.today())))
    mms("import", tmp_path / name, "-m", memory)
    mms("export", "-o", tmp_path / "copy.jsonl", "-m", memory)
    for each in memory, tmp_path / "copy.jsonl":
        lines = call(each, "read_briefing")["briefing"].splitlines()
        assert lines[1:3] == ["# The user: user", f"- {text} (undated)"]
    call(
        memory, "update_observations", entityName="user", oldContent=text, newContent="Vet tomorrow"
    )
    tomorrow = date.today() + timedelta(1)
    assert f"Vet tomorrow (for {tomorrow})" in call(memory, "read_briefing")["briefing"]


def test_an_arrangement_is_coming_up_and_then_over_whatever_its_tense(memory):
    plans = ["Booked a table for 12 March 2026", "Dentist moved to Monday 16 March"]
    memory.add("Ash", "Decided on 2026-03-09 to use cron", *plans)
    assert facts(memory, "agenda") == plans
    memory.now += 8 * DAY
    assert facts(memory, "owner") == ["Decided on 2026-03-09 to use cron"]


def test_what_is_yet_to_begin_or_end_says_so(memory):
    memory.add("Ash", "Lives in York", validFrom="2026-06-01")
    memory.create({"Acme": []})
    link = {"from": "Ash", "to": "Acme", "relationType": "works at", "validUntil": "2026-05-31"}
    memory.call("create_relations", relations=[link])
    assert lines(memory)[2:4] == [
        "- Lives in York (from 2026-06-01)",
        "- works at Acme (2026-03-09 until 2026-05-31)",
    ]


def test_a_short_briefing_has_an_open_item_before_names(memory):
    memory.add("Ash", "Prefers short answers", "TODO: renew the parking permit at the town hall")
    memory.create({f"Colleague {number}": [] for number in range(30)})
    assert len(facts(memory, "agenda", maxBytes=600)) == 1
