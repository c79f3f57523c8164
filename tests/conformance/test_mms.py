"""mms passes every check, in every transport and mode."""

import httpx2
import pytest

from conformance.runner import Status
from conformance.spec import REVISIONS, V2024_11, V2025_03, V2025_11, V2026_07
from conformance.target import Target, Transport
from tests.conformance.running import PATIENT, command_line, complaints, names, run
from tests.oauth.flows import PASSWORD, USER, Flows
from tests.support.process import MMS, http_server

# Plain stdio and HTTP take all five revisions. The other modes take one from each era, and
# any in which they have rules of their own.
BOTH_ERAS = (V2025_11, V2026_07)


async def passed_checks(transport, address, bearer=None, revisions=REVISIONS):
    result = await run(
        Target(transport, address, bearer, PATIENT, allow_writes=True), revisions=revisions
    )
    assert not complaints(result)
    assert not result.not_offered
    return names(result, Status.PASS)


def count(passed, group):
    return sum(name.startswith(f"{group}/") for name in passed)


def command(path, *flags):
    return command_line([*MMS, "--memory", str(path), *flags])


async def test_stdio(tmp_path):
    passed = await passed_checks(Transport.STDIO, command(tmp_path / "memory.db"))
    assert len(passed) >= 135
    assert count(passed, "memory") == 21


async def test_stdio_on_a_live_jsonl_file(tmp_path):
    line = command(tmp_path / "memory.jsonl", "--storage", "jsonl")
    assert count(await passed_checks(Transport.STDIO, line, revisions=BOTH_ERAS), "memory") == 21
    assert "conformance" not in (tmp_path / "memory.jsonl").read_text()


async def test_read_only(tmp_path):
    path = tmp_path / "memory.jsonl"
    path.write_text('{"type":"entity","name":"Ada","entityType":"person","observations":["Hi"]}')
    with http_server(path, "-t", "http", "--read-only") as url:
        passed = await passed_checks(Transport.HTTP, url, revisions=BOTH_ERAS)
    assert count(passed, "memory") == 0
    assert count(passed, "tools") >= 10


@pytest.mark.parametrize(
    ("transport", "flags", "revisions", "least", "sessions"),
    [
        (Transport.HTTP, [], REVISIONS, 165, 9),
        (Transport.HTTP, ["--http-stateless"], (V2025_03, *BOTH_ERAS), 155, 0),
        (Transport.SSE, [], (V2024_11, V2025_03, *BOTH_ERAS), 135, 0),
    ],
)
async def test_open_server(transport, flags, revisions, least, sessions, tmp_path):
    with http_server(tmp_path / "memory.db", "-t", transport, *flags) as url:
        passed = await passed_checks(transport, url, revisions=revisions)
    assert len(passed) >= least
    assert count(passed, "session") == sessions
    assert count(passed, "memory") == 19


@pytest.mark.parametrize(("transport", "auth"), [(Transport.HTTP, 8), (Transport.SSE, 7)])
async def test_bearer_token(transport, auth, tmp_path):
    with http_server(
        tmp_path / "memory.db", "-t", transport, "--auth-bearer", "open-sesame"
    ) as url:
        passed = await passed_checks(transport, url, "open-sesame", BOTH_ERAS)
    assert (count(passed, "auth"), count(passed, "oauth")) == (auth, 0)


@pytest.mark.parametrize(("transport", "auth"), [(Transport.HTTP, 8), (Transport.SSE, 7)])
async def test_oauth(transport, auth, tmp_path):
    login = ("--oauth-user", USER, "--oauth-pass", PASSWORD)
    with http_server(tmp_path / "memory.db", "-t", transport, *login) as url:
        async with httpx2.AsyncClient(
            base_url=url.rpartition("/")[0], trust_env=False, timeout=PATIENT
        ) as http:
            flows = Flows(http)
            tokens = await flows.sign_in(await flows.register())
        passed = await passed_checks(transport, url, tokens["access_token"], BOTH_ERAS)
    assert (count(passed, "auth"), count(passed, "oauth")) == (auth, 11)
