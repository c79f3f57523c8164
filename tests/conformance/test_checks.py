"""Every check passes a correct server, and fails one that is broken in just its way."""

import pytest

from conformance.checks import CHECKS
from conformance.runner import Status, run_checks
from conformance.spec import V2025_03, V2025_11, V2026_07
from conformance.target import Transport
from tests.conformance.running import PATIENT, complaints, names, run, small_target

# These show on stdio alone, or only on a stream that requests share.
ON_STDIO = (
    "jsonrpc/notification",
    "cancellation/",
    "modern/any-request-first",
    "modern/same-lists",
    "traffic/one-response",
    "progress/",
    "tools/name-required",
    "resources/uri-required",
)
# These fail by waiting, so their tests have to sit out the time-out.
WAITING = ("stdio/joined", "stdio/only", "stdio/exits", "http/stream-ends", "memory/announces")


@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.name)
async def test_a_server_broken_in_that_way_fails(check, tmp_path):
    on_http = Transport.HTTP in check.transports and not check.name.startswith(ON_STDIO)
    with small_target(
        Transport.HTTP if on_http else check.transports[0],
        tmp_path,
        check.name,
        protected=check.name.startswith(("auth/", "oauth/")),
        timeout=1 if check.name.startswith(WAITING) else PATIENT,
    ) as target:
        revision = V2025_11 if check.name == "auth/every-request" else check.revisions[-1]
        result = await run_checks(target, [check], [revision])

    [outcome] = result.outcomes
    assert outcome.status is (Status.WARN if check.level == "SHOULD" else Status.FAIL), outcome
    assert result.exit_status == (0 if check.level == "SHOULD" else 1)


async def test_a_correct_server_passes_every_check(tmp_path):
    passed = set()
    for transport in Transport:
        with small_target(transport, tmp_path) as target:
            result = await run(target, revisions=[V2026_07, V2025_11, V2025_03])
        assert not complaints(result)
        passed |= names(result, Status.PASS)
    for options, groups in [
        ({"protected": True}, ("auth/", "oauth/")),
        ({"contrary": True}, ("http/",)),
    ]:
        with small_target(Transport.HTTP, tmp_path, **options) as target:
            result = await run(target, *groups)
        assert not complaints(result)
        passed |= names(result, Status.PASS)

    assert {check.name for check in CHECKS} - passed == set()


@pytest.mark.parametrize("transport", [Transport.STDIO, Transport.HTTP])
async def test_a_server_that_chooses_otherwise_is_not_blamed(transport, tmp_path):
    """It ignores malformed messages, refuses GET and DELETE, resumes streams, varies a list."""
    groups = ("malformed/not-json", "batch/") if transport is Transport.STDIO else ()
    with small_target(
        transport, tmp_path, contrary=True, timeout=3 if groups else PATIENT
    ) as target:
        result = await run(
            target, *groups, revisions=[V2025_03] if groups else [V2026_07, V2025_11]
        )

    assert not complaints(result)
    assert "malformed/not-json" in names(result, Status.SKIP)


async def test_another_event_may_come_before_the_endpoint(tmp_path):
    with small_target(Transport.SSE, tmp_path, contrary=True) as target:
        assert (await run(target, "sse/endpoint-event")).exit_status == 0


async def test_a_log_line_in_json_fails_only_the_check_of_stdout(tmp_path):
    with small_target(Transport.STDIO, tmp_path, "logs") as target:
        groups = ("jsonrpc/", "cancellation/", "stdio/clean", "traffic/")
        result = await run(target, *groups, revisions=[V2025_11])
    assert names(result, Status.FAIL, Status.WARN) == {"stdio/clean-stdout"}


def test_each_check_has_a_name_and_a_rule_of_its_own():
    assert len({check.name for check in CHECKS}) == len(CHECKS)
    assert len({check.rule for check in CHECKS} - {""}) == len(CHECKS)
