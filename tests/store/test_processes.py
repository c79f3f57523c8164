"""What is acknowledged is kept: under pipelining, beside other processes, and across restarts."""

import json
from concurrent.futures import ThreadPoolExecutor

from tests.support.graphs import entity, join, relation
from tests.support.process import Process, run_mms


def test_memories_are_there_after_a_restart(tmp_path):
    john, acme = entity("John Smith", "Enjoys hiking"), entity("Acme Corp", type="company")
    works_at = relation("John Smith", "works at", "Acme Corp")
    with Process(tmp_path / "m.db") as mms:
        mms.call(
            "create_entities", entities=[john, acme, entity("React.js", "UI"), entity("React")]
        )
        mms.call("create_relations", relations=[works_at])
        mms.call("merge_entities", sourceName="React.js", targetName="React")
        mms.call("open_nodes", names=["Acme Corp"])
    with Process(tmp_path / "m.db") as mms:
        assert mms.call("read_graph", mode="full") == {
            "entities": [john, acme, entity("React", "UI", aliases=["React.js"])],
            "relations": [works_at],
        }
        reply = mms.reply(mms.request("resources/read", uri="memory://graph/recent"))
        latest = json.loads(reply["result"]["contents"][0]["text"])["entities"][0]
        assert (latest["name"], latest["accessCount"]) == ("Acme Corp", 3)


def test_pipelined_calls_take_effect_in_order(tmp_path):
    facts = [f"Fact {n}" for n in range(50)]
    with Process(tmp_path / "m.db") as mms:
        mms.send("create_entities", entities=[entity("Ash")])
        for fact in facts:
            mms.send("add_observations", observations=[{"entityName": "Ash", "contents": [fact]}])
        read = mms.send("open_nodes", names=["Ash"])
        mms.send("delete_entities", entityNames=["Ash"])
        assert mms.result(read)["entities"] == [entity("Ash", *facts)]


def test_four_processes_started_together_on_a_new_path_lose_nothing(tmp_path):
    path = tmp_path / "new" / "m.db"

    def write(writer):
        with Process(path) as mms:
            calls = (
                [entity(f"{writer}-{n}"), entity("Shared", f"{writer}-{n}")] for n in range(100)
            )
            return [mms.call("create_entities", entities=call) for call in calls]

    with ThreadPoolExecutor(4) as pool:
        results = [result for results in pool.map(write, range(4)) for result in results]
    assert sorted(result["changeId"] for result in results) == list(range(1, 401))
    with Process(path) as mms:
        summary = mms.call("read_graph")
    assert (summary["totalEntities"], summary["totalObservations"]) == (401, 400)


def test_read_only_lists_and_runs_no_write_and_counts_no_use(tmp_path):
    path = tmp_path / "m.db"
    with Process(path) as mms:
        mms.call("create_entities", entities=[entity("Ash", "x")])
    before = path.read_bytes()
    with Process(path, "--read-only") as mms:
        tools = join([mms.reply(mms.request("tools/list"))["result"]], "tools")
        assert [tool["annotations"]["readOnlyHint"] for tool in tools] == [True] * 6
        assert (
            mms.reply(mms.send("delete_entities", entityNames=["Ash"]))["error"]["code"] == -32602
        )
        assert mms.call("open_nodes", names=["Ash"])["entities"] == [entity("Ash", "x")]
    assert path.read_bytes() == before


def test_a_subscriber_hears_of_another_process_changing_its_entity(tmp_path):
    with Process(tmp_path / "m.db") as watcher, Process(tmp_path / "m.db") as writer:
        for name in ("Elm", "Ash"):
            watcher.reply(watcher.request("resources/subscribe", uri=f"memory://entities/{name}"))
        writer.call("create_entities", entities=[entity("Ash")])
        assert watcher.reply(None)["params"] == {"uri": "memory://entities/Ash"}


def test_a_command_that_only_reads_loads_no_trio(tmp_path):
    with Process(tmp_path / "m.db") as mms:
        mms.call("create_entities", entities=[entity("Ash", "Sings")])
    done = run_mms("search", "sings", "-m", tmp_path / "m.db", PYTHONPROFILEIMPORTTIME=1)
    assert "Ash" in done.stdout
    assert "mms.store.open" in done.stderr
    assert "trio" not in done.stderr
