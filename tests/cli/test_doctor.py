import json
import shutil
from contextlib import closing

import pytest

from tests.cli.running import call, mms, unix_only
from tests.support.files import connect

ENTITIES = [
    {"name": f"Person {n}", "entityType": "person", "observations": [f"Likes tea number {n}"]}
    for n in range(300)
]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    path = tmp_path_factory.mktemp("doctor") / "memory.db"
    call(path, "create_entities", entities=ENTITIES)
    return path


@pytest.fixture
def memory(original, tmp_path):
    return shutil.copy(original, tmp_path / "memory.db")


def test_it_says_which_file_why_and_what_it_holds(memory):
    before = memory.read_bytes()
    report = mms("doctor", MEMORY_FILE_PATH=memory).stdout
    assert str(memory) in report
    assert "$MEMORY_FILE_PATH is set" in report
    assert "300 entities, 300 observations, 0 relations, 1 change in history" in report
    assert memory.read_bytes() == before


@pytest.mark.parametrize(
    ("damage", "check"),
    [
        ("INSERT INTO posting (posting) VALUES ('delete-all')", "Indexes"),
        ("UPDATE posting_data SET block = x'ffffffffffff' WHERE id > 10", "Indexes"),
        ("UPDATE posting_data SET block = x'ffffffffffff' WHERE id = 10", "Indexes"),
        ("DELETE FROM posting_data", "Indexes"),
        ("UPDATE state SET entity_count = 7", "Counts"),
    ],
)
def test_it_notices_damage_and_repair_mends_it(memory, damage, check):
    with closing(connect(memory)) as db, db:
        db.execute(damage)
    done = mms("doctor", "-m", memory, status=1)
    [verdict] = [line for line in done.stdout.splitlines() if line.startswith(check)]
    assert verdict.split() != [check, "ok"]
    assert "--repair" in done.stderr
    assert mms("doctor", "--repair", "-m", memory).stdout.split()[-4:] == [
        *("Counts", "ok"),
        *("Indexes", "ok"),
    ]
    assert call(memory, "search_nodes", query="tea 123")["entities"][0]["name"] == "Person 123"


def test_repair_leaves_a_damaged_file_untouched(memory):
    with closing(connect(memory)) as db:
        [(page,)] = db.execute("SELECT rootpage FROM sqlite_schema WHERE name = 'observation'")
        [(size,)] = db.execute("PRAGMA page_size")
    with memory.open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(b"\xff" * size)
    before = memory.read_bytes()
    assert "mms restore" in mms("doctor", "--repair", "-m", memory, status=1).stderr
    assert memory.read_bytes() == before


@unix_only
def test_it_warns_of_a_file_that_others_can_read(memory):
    memory.chmod(0o644)
    assert f"chmod 600 {memory}" in mms("doctor", "-m", memory).stdout


def test_it_passes_on_notices(tmp_path):
    source = tmp_path / "memory.jsonl"
    source.write_text(json.dumps({"type": "entity"} | ENTITIES[0]) + "\n")
    call(source, "create_entities", entities=ENTITIES[1:2])
    source.write_text(json.dumps({"type": "entity"} | ENTITIES[100]) + "\n")
    assert "has changed since it was migrated" in mms("doctor", "-m", source).stdout
