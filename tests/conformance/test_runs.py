"""What a run does to a server, and what a bad server can do to a run."""

import json
import random
import sys
from xml.etree import ElementTree

import pytest

from conformance import report
from conformance.runner import Status
from conformance.spec import V2025_06, V2025_11, V2026_07
from conformance.target import Target, Transport
from tests.conformance.faults import drop, refuse
from tests.conformance.running import PATIENT, complaints, names, run, small_target
from tests.conformance.small_http import TOKEN, serving


def http_target(server, bearer=None, **options):
    return Target(Transport.HTTP, f"{server.url}/mcp", bearer, **{"timeout": PATIENT} | options)


async def test_without_the_flag_only_read_only_tools_are_called():
    with serving() as server:
        result = await run(http_target(server), revisions=[V2025_11, V2026_07])
    assert set(server.mcp.calls) == {
        "echo",
        "clock",
        "zqxconformancezqx",
        "zqxconformancezqx:東 京",
    }
    assert {o.reason for o in result.outcomes if o.check.name.startswith("memory/")} == {
        "needs --allow-writes"
    }


@pytest.mark.parametrize("fault", ["", "memory/add-observations"])
async def test_the_memory_profile_leaves_the_graph_as_it_was(fault):
    mine = {"Ada": {"name": "Ada", "entityType": "person", "observations": ["Likes tea"]}}
    with serving(fault) as server:
        server.mcp.memory.entities = json.loads(json.dumps(mine))
        result = await run(http_target(server, allow_writes=True), "memory/", revisions=[V2025_11])
    assert result.exit_status == (1 if fault else 0)
    assert (server.mcp.memory.entities, server.mcp.memory.relations) == (mine, [])
    assert "launch" not in server.mcp.calls


async def test_entities_that_could_not_be_removed_are_named(tmp_path):
    with small_target(Transport.HTTP, tmp_path, "undeletable") as target:
        result = await run(target, "memory/unicode")
    assert "to remove the entities named conformance-" in complaints(result)


async def test_so_are_those_of_a_server_that_will_not_shake_hands_again():
    with serving() as server:
        dropping = drop("open_nodes")

        def tamper(request, sent):
            refusing = server.mcp.calls and request.get("method") == "initialize"
            return (refuse("") if refusing else dropping)(request, sent)

        server.mcp.tamper = tamper
        target = http_target(server, allow_writes=True)
        result = await run(target, "memory/unicode", revisions=[V2025_11])
    assert "to remove the entities named conformance-" in complaints(result)


async def test_a_slow_first_start_does_not_hide_the_newest_revision(tmp_path):
    with small_target(Transport.STDIO, tmp_path, "slow-at-first", timeout=3) as target:
        assert names(await run(target, "modern/discover"), Status.PASS) == {"modern/discover"}


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
async def test_a_server_that_outstays_its_input_is_asked_to_go_before_it_is_killed(tmp_path):
    with small_target(Transport.STDIO, tmp_path, "stays", timeout=3) as target:
        await run(target, "lifecycle/ping", revisions=[V2025_11])
    assert (tmp_path / "memory.json").exists()


@pytest.mark.parametrize(
    ("fault", "timeout", "received"),
    [
        ("dies", PATIENT, "the server exited with status 1 (stderr ends: out of cheese)"),
        ("hangs", 3, "nothing within 3 s"),
    ],
)
async def test_a_server_that_stops_costs_one_check(fault, timeout, received, tmp_path):
    with small_target(Transport.STDIO, tmp_path, fault, timeout=timeout) as target:
        result = await run(target, "prompts/list", "logging/set-level", revisions=[V2025_11])
    assert [outcome.status for outcome in result.outcomes] == [Status.FAIL, Status.PASS]
    assert result.outcomes[0].failure.received == received


async def test_a_server_that_only_ever_greets_is_given_up_on():
    with serving() as server:
        server.mcp.tamper = lambda request, sent: sent if request["method"] == "initialize" else []
        target = Target(Transport.SSE, f"{server.url}/sse", timeout=0.5)
        result = await run(target, "jsonrpc/", revisions=[V2025_11])
    assert [outcome.status for outcome in result.outcomes] == [Status.FAIL] * 5 + [Status.SKIP] * 3
    assert result.obstacles == {V2025_11: "the server let 5 checks in a row time out"}


async def test_a_server_that_goes_away_for_good_ends_the_run_incomplete():
    with serving() as server:
        ordinary = server.mcp.tamper

        def leave(request, sent):
            if request.get("method") == "prompts/list":
                server.mcp.tamper = lambda *_: []
            return ordinary(request, sent)

        server.mcp.tamper = leave
        result = await run(
            http_target(server), "prompts/list", "meta/", revisions=[V2025_06, V2025_11]
        )
    assert "could not connect" in result.obstacles[V2025_06]
    assert "incomplete" in report.summary(result)
    assert result.exit_status == 1


@pytest.mark.parametrize(
    ("bearer", "said"), [(None, "pass --bearer"), ("wrong", "refused the token")]
)
async def test_without_a_good_token_discovery_is_checked_but_the_run_does_not_pass(bearer, said):
    with serving(protected=True) as server:
        everything = await run(http_target(server, bearer), revisions=[V2026_07])
        discovery = await run(http_target(server, bearer), "oauth/")
    assert said in everything.obstacles[V2026_07]
    assert {"auth/challenge", "oauth/pkce"} <= names(everything, Status.PASS)
    assert (everything.exit_status, discovery.exit_status) == (2, 0)


async def test_only_the_named_origin_is_contacted():
    with serving(protected=True) as server, serving() as other:
        server.issuer = other.url
        server.endpoint = f"{other.url}/message?1"
        discovery = await run(http_target(server, TOKEN), "oauth/pkce")
        posting = await run(
            Target(Transport.SSE, f"{server.url}/sse", TOKEN, PATIENT), "lifecycle/ping"
        )
    assert other.paths == []
    assert "not on the origin under test" in discovery.outcomes[0].reason
    assert "own origin" in posting.obstacles[V2025_11]


async def test_the_json_report_is_json_whatever_the_server_calls_itself(tmp_path):
    with small_target(Transport.HTTP, tmp_path, protected=True) as target:
        result = await run(target, "lifecycle/ping", revisions=[V2025_11])
    result.server = {"name": f"for {TOKEN}", "version": json.loads("1e999")}
    assert json.loads(report.as_json(result))["server"] == {"name": "for <token>", "version": "inf"}


async def test_the_token_is_in_no_report(tmp_path):
    with small_target(Transport.HTTP, tmp_path, "jsonrpc/unknown-method", protected=True) as target:
        result = await run(target, "jsonrpc/unknown-method", revisions=[V2025_11])
    for text in (
        complaints(result),
        report.as_json(result).decode(),
        report.as_junit(result).decode(),
    ):
        assert "[Authorization: Bearer " in text
        assert TOKEN not in text


ODDITIES = [None, True, -1, 1.5, "", "x\x1b[2J\udcff", [], [None], [[]], {}, {"type": {}}]


def mangle(value, chance):
    if isinstance(value, dict | list) and chance.random() > 0.02:
        if isinstance(value, list):
            return [mangle(item, chance) for item in value]
        return {key: mangle(item, chance) for key, item in value.items() if chance.random() > 0.02}
    return (
        chance.choice(ODDITIES)
        if isinstance(value, dict | list) or chance.random() < 0.08
        else value
    )


@pytest.mark.parametrize("seed", range(4))
async def test_nonsense_from_a_server_never_breaks_the_suite(seed):
    chance = random.Random(seed)

    def tamper(request, sent):
        if request.get("method") in ("initialize", "server/discover", "subscriptions/listen"):
            return sent
        return [
            {
                key: mangle(v, chance) if key in ("result", "error", "params") else v
                for key, v in m.items()
            }
            for m in sent
        ]

    with serving() as server:
        server.mcp.tamper = tamper
        result = await run(
            http_target(server, allow_writes=True), revisions=[[V2025_11, V2026_07][seed % 2]]
        )
    assert result.exit_status == 1
    assert not [o.reason for o in result.outcomes if "the suite failed" in (o.reason or "")]
    assert all(line.isprintable() for line in complaints(result).split("\n"))
    assert ElementTree.fromstring(report.as_junit(result)).findall("*/*/failure")
