import json
import sys

import pytest

from scripts import recall


def person(name, *facts):
    return {"name": name, "entityType": "person", "observations": list(facts)}


def scores(tmp_path, capsys, store, *arguments):
    (tmp_path / "tiny.jsonl").write_text(json.dumps(store))
    recall.main([str(tmp_path), *arguments])
    return [line.split()[1:5] for line in capsys.readouterr().out.splitlines()[1:]]


@pytest.mark.parametrize("command", [[], ["--", sys.executable, "-m", "mms"]])
def test_each_part_of_a_set_is_scored(tmp_path, capsys, command):
    if command and sys.platform == "win32":
        pytest.skip("the benchmark's client needs POSIX pipes")
    queries = ["does Ash like tea?", "zzqxv", "qqq"]
    questions = [{"query": it, "answers": ["Likes tea"], "entities": ["Ash"]} for it in queries]
    assert [recall.part_of(it) for it in questions] == ["tuning", "held-out", "tuning"]
    store = {"entities": [person("Ash", "Likes tea")], "questions": questions}
    assert scores(tmp_path, capsys, store, "--filler", "5", *command) == [
        ["tuning", "hit@10", "2", "50.0"],
        ["tuning", "hit@1", "2", "50.0"],
        ["held-out", "hit@10", "1", "0.0"],
        ["held-out", "hit@1", "1", "0.0"],
    ]


def test_writes_are_loaded_once_for_two_runs_with_a_cache(tmp_path, capsys):
    questions = [{"query": "Likes tea", "answers": ["TEA"]}]
    store = {"writes": [["Ash", "Likes tea"]], "questions": questions}
    for _ in range(2):
        printed = scores(tmp_path, capsys, store, "--cache", str(tmp_path / "cache"))
        assert [row[1:] for row in printed] == [["current", "1", "100.0"]]
    assert len(list((tmp_path / "cache").iterdir())) == 1


@pytest.mark.parametrize(
    ("reply", "is_hit"),
    [
        ({"paths": [[{"from": "Ash", "to": "Bo"}, {"from": "Acme", "to": "Bo"}]]}, True),
        ({"relatedEntities": [{"name": "Acme", "relatedTo": "Bo"}]}, True),
        ({"paths": [[{"from": "Ash", "to": "Acme"}]]}, False),
        ({"paths": [[{"from": "Bo", "to": "Acme"}]], "padding": "x" * 2_500}, False),
    ],
)
def test_a_path_counts_if_a_short_reply_joins_the_right_two(reply, is_hit):
    question = {"via": "Bo", "answers": ["Acme"]}
    assert recall.judge({}, question, json.dumps(reply).encode()) == {"path": is_hit}


@pytest.mark.parametrize(("place", "is_hit"), [(4, True), (5, False)])
def test_a_preference_counts_among_the_first_five(place, is_hit):
    reply = {"entities": [{"name": "User", "snippets": ["Other"] * place + ["…likes tea"]}]}
    question = {"answers": ["Ash likes tea"]}
    assert recall.judge({}, question, json.dumps(reply).encode()) == {"hit@5": is_hit}
