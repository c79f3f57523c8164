"""Runs checks against a server, revision by revision."""

import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

import trio

from conformance.check import SHOULD, Check, Needs
from conformance.client import Client
from conformance.messages import Json, dig
from conformance.spec import SERVER_INFO_KEY
from conformance.target import Target
from conformance.verdicts import Failure, Skip

# However a server strings a check along, it ends after this many time-outs.
TIMEOUTS_PER_CHECK = 30
NO_CONNECTION = "no connection"


class Status(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    WARN = "warn"  # a SHOULD was not met
    SKIP = "skip"


@dataclass(frozen=True)
class Outcome:
    check: Check
    revision: str
    status: Status
    failure: Failure | None = None
    reason: str | None = None
    seconds: float = 0.0


@dataclass
class Run:
    target: Target
    server: Json = None
    outcomes: list[Outcome] = field(default_factory=list)
    not_offered: dict[str, str] = field(default_factory=dict)
    # What kept a revision's checks from running, or from running to the end.
    obstacles: dict[str, str] = field(default_factory=dict)

    def having(self, *statuses: Status) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.status in statuses]

    @property
    def checks_run(self) -> set[str]:
        return {o.check.name for o in self.having(Status.PASS, Status.FAIL, Status.WARN)}

    @property
    def exit_status(self) -> int:
        if self.having(Status.FAIL):
            return 1
        return 2 if self.obstacles or not self.checks_run else 0


async def run_checks(
    target: Target,
    checks: Sequence[Check],
    revisions: Sequence[str],
    after_revision: Callable[[Run, str], None] | None = None,
) -> Run:
    run = Run(target)
    settled: set[str] = set()
    for revision in sorted(set(revisions), reverse=True):
        due = [
            check
            for check in checks
            if revision in check.revisions
            and target.transport in check.transports
            and not (check.once and check.name in settled)
        ]
        if not due:
            continue
        async with trio.open_nursery() as nursery:
            client = Client(target, revision, nursery)
            try:
                settled |= await _run_revision(run, client, due)
            finally:
                await client.close()
                nursery.cancel_scope.cancel()
        if after_revision:
            after_revision(run, revision)
    return run


async def _run_revision(run: Run, client: Client, checks: list[Check]) -> set[str]:
    """Add the revision's outcomes to the run, and return the names of the checks attempted."""
    revision = client.revision
    attempted = set()
    lost: Failure | Skip | None = None
    try:
        await client.connect()
        greeting = client.greeting.message.get("result")
        run.server = (
            run.server or dig(greeting, "serverInfo") or dig(greeting, "_meta", SERVER_INFO_KEY)
        )
    except Skip as skip:
        run.not_offered[revision] = str(skip)
        lost = skip
    except Failure as failure:
        lost = failure

    for check in checks:
        if check.needs is Needs.CONNECTION and not lost:
            try:
                await client.ensure_connected()
            except (Failure, Skip) as verdict:
                lost = verdict
        # A server that refused the handshake over HTTP can still be judged on how it did so.
        refused = isinstance(lost, Failure) and lost.status in (200, 401, 403)
        if not lost or (refused and check.needs is Needs.RESPONSE):
            run.outcomes.append(await _run_check(run, client, check))
            attempted.add(check.name)
        elif revision in run.not_offered:
            run.outcomes.append(
                Outcome(check, revision, Status.SKIP, reason="revision not offered")
            )
        else:
            run.obstacles[revision] = _explain(lost, client.target)
            run.outcomes.append(Outcome(check, revision, Status.SKIP, reason=NO_CONNECTION))
    return attempted


def _explain(lost: Failure | Skip, target: Target) -> str:
    if isinstance(lost, Failure) and lost.status == 401:
        return (
            "the server refused the token"
            if target.bearer
            else "the server wants a token: pass --bearer"
        )
    return f"could not connect: {lost}"


async def _run_check(run: Run, client: Client, check: Check) -> Outcome:
    started = trio.current_time()
    limit = TIMEOUTS_PER_CHECK * client.target.timeout
    status, failure, reason = Status.PASS, None, None
    try:
        with trio.move_on_after(limit) as scope:
            await check.run(client)
        if scope.cancelled_caught:
            await client.close()
            raise Failure("the check's requests", f"an end within {limit:g} s", "no end")
    except Failure as error:
        status, failure = Status.WARN if check.level is SHOULD else Status.FAIL, error
    except Skip as skip:
        status, reason = Status.SKIP, str(skip)
    except Exception as error:
        # The fault is ours, so it must neither blame the server nor let the run pass.
        where = traceback.extract_tb(error.__traceback__)[-1]
        status, reason = Status.SKIP, f"the suite failed in {where.name}: {error!r}"
        run.obstacles[client.revision] = f"{check.name}: {reason}"
    return Outcome(check, client.revision, status, failure, reason, trio.current_time() - started)
