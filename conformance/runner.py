"""Runs checks against a server, revision by revision."""

import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

import trio

from .check import SHOULD, Check, Needs
from .client import Client
from .messages import Json, dig
from .spec import SERVER_INFO_KEY
from .target import Target
from .verdicts import Failure, Skip

# However a server strings a check along, it ends after this many time-outs.
TIMEOUTS_PER_CHECK = 30
SILENCES_IN_A_ROW = 5
NO_CONNECTION = "no connection"
NOT_OFFERED = "revision not offered"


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
    on_check: Callable[[str, Check], None] = lambda revision, check: None  # called as each begins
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
    on_check: Callable[[str, Check], None] = lambda revision, check: None,
    interruption: trio.CancelScope | None = None,
) -> Run:
    """Cancelling `interruption` ends the run, but leaves the connections up for cleaning up."""
    run = Run(target, on_check)
    settled: set[str] = set()
    async with trio.open_nursery() as connections:
        with interruption or trio.CancelScope():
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
                client = Client(target, revision, connections)
                try:
                    settled |= await _run_revision(run, client, due)
                finally:
                    await client.close()
        connections.cancel_scope.cancel()
    return run


async def _run_revision(run: Run, client: Client, checks: list[Check]) -> set[str]:
    """Add the revision's outcomes to the run, and return the names of the checks attempted."""
    revision = client.revision
    try:
        await client.connect()
    except Skip as skip:
        run.not_offered[revision] = str(skip)
        run.outcomes += [
            Outcome(check, revision, Status.SKIP, reason=NOT_OFFERED) for check in checks
        ]
        return set()
    except Failure as failure:
        obstacle = _explain(failure, client.target)
        # A server that refused the handshake over HTTP can still be judged on how it did so.
        spoke = failure.status in (200, 401, 403)
        possible = [check for check in checks if spoke and check.needs is Needs.RESPONSE]
        outcomes = [await _run_check(run, client, check) for check in possible]
    else:
        result = client.greeting.message.get("result")
        run.server = (
            run.server or dig(result, "serverInfo") or dig(result, "_meta", SERVER_INFO_KEY)
        )
        outcomes, obstacle = await _run_while_answered(run, client, checks)

    attempted = {outcome.check.name for outcome in outcomes}
    left = [check for check in checks if check.name not in attempted]
    run.outcomes += outcomes + [
        Outcome(c, revision, Status.SKIP, reason=NO_CONNECTION) for c in left
    ]
    if left:
        run.obstacles[revision] = obstacle
    return attempted


async def _run_while_answered(
    run: Run, client: Client, checks: list[Check]
) -> tuple[list[Outcome], str]:
    """Return the outcomes and, if some checks could not be run, why not."""
    outcomes: list[Outcome] = []
    silences = 0
    for check in checks:
        if silences == SILENCES_IN_A_ROW:
            return outcomes, f"the server let {silences} checks in a row time out"
        if check.needs is Needs.CONNECTION:
            try:
                await client.ensure_connected()
            except (Failure, Skip) as verdict:
                return outcomes, _explain(verdict, client.target)
        outcomes.append(outcome := await _run_check(run, client, check))
        if outcome.status is Status.PASS:
            silences = 0
        elif outcome.failure and outcome.seconds >= client.target.timeout:
            silences += 1
    return outcomes, ""


def _explain(lost: Failure | Skip, target: Target) -> str:
    if isinstance(lost, Failure) and lost.status == 401:
        return (
            "the server refused the token"
            if target.bearer
            else "the server wants a token: pass --bearer"
        )
    return f"could not connect: {lost}"


async def _run_check(run: Run, client: Client, check: Check) -> Outcome:
    run.on_check(client.revision, check)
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
