"""A run as text, JSON and JUnit XML."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from xml.etree import ElementTree

from .check import Check
from .messages import Message, dig
from .runner import NO_CONNECTION, NOT_OFFERED, Outcome, Run, Status
from .spec import REVISIONS, locate

LONGEST_QUOTE = 600


def quote(text: str, run: Run) -> str:
    """Make a server's words fit for a terminal or XML, without the token, and not too long."""
    if token := run.target.bearer:
        # Anywhere else, a short token could be part of an ordinary word.
        text = text.replace(f"earer {token}", "earer <token>")
        text = text.replace(token, "<token>") if len(token) >= 8 else text
    if (excess := len(text) - LONGEST_QUOTE) > 0:
        text = f"{text[:LONGEST_QUOTE]}… ({excess:,} more characters)"
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def evidence(outcome: Outcome, run: Run) -> dict[str, str]:
    if failure := outcome.failure:
        parts = {"sent": failure.sent, "expected": failure.expected, "received": failure.received}
    else:
        parts = {"reason": outcome.reason} if outcome.reason else {}
    return {label: quote(text, run) for label, text in parts.items()}


def describe(outcome: Outcome, run: Run) -> str:
    check = outcome.check
    heading = f"{outcome.status.upper()}  {check.name}"
    parts = evidence(outcome, run)
    if not outcome.failure:
        return heading + (f": {parts['reason']}" if parts else "")
    lines = [f"      {label:<10}{text}" for label, text in ({"rule": check.rule} | parts).items()]
    return "\n".join(
        [f"{heading}  ({check.level}, {locate(check.place, outcome.revision)})", *lines]
    )


def tally(outcomes: Sequence[Outcome]) -> str:
    words = {
        Status.PASS: "passed",
        Status.FAIL: "failed",
        Status.WARN: "warned",
        Status.SKIP: "skipped",
    }
    return ", ".join(
        f"{sum(outcome.status is status for outcome in outcomes)} {word}"
        for status, word in words.items()
    )


def as_text(run: Run, *, verbose: bool) -> Iterator[str]:
    """The failures and the verdict come last, where a terminal leaves them in view."""
    for revision in dict.fromkeys(outcome.revision for outcome in run.outcomes):
        if revision in run.not_offered:
            yield f"== {revision}: not offered ({quote(run.not_offered[revision], run)})"
            continue
        outcomes = [outcome for outcome in run.outcomes if outcome.revision == revision]
        yield f"== {revision}: {tally(outcomes)}"
        if verbose:
            yield from (describe(outcome, run) for outcome in outcomes)
    if not verbose:
        yield from _skips(run)
    for status in (Status.WARN, Status.FAIL):
        by_check: dict[str, list[Outcome]] = {}
        for outcome in run.having(status):
            by_check.setdefault(outcome.check.name, []).append(outcome)
        for same in by_check.values():
            yield f"\n{describe(same[0], run)}"
            yield f"      {'in':<10}{', '.join(outcome.revision for outcome in same)}"
    for revision, obstacle in run.obstacles.items():
        yield f"\nSTOP  {revision}: {quote(obstacle, run)}"
    yield f"\n{summary(run)}"


def _skips(run: Run) -> Iterator[str]:
    """The checks that ran in no revision, with one line for each reason."""
    ran = run.checks_run
    reasons = {
        outcome.check.name: evidence(outcome, run)["reason"]
        for outcome in run.having(Status.SKIP)
        if outcome.check.name not in ran and outcome.reason not in (NO_CONNECTION, NOT_OFFERED)
    }
    for reason, count in Counter(reasons.values()).most_common():
        first = next(name for name in reasons if reasons[name] == reason)
        yield f"SKIP  {first}{f' and {count - 1} more' if count > 1 else ''}: {reason}"


def identity(run: Run) -> dict[str, str]:
    parts = {key: dig(run.server, key) for key in ("name", "version")}
    return {key: quote(str(part), run) for key, part in parts.items() if part}


def summary(run: Run) -> str:
    if not (count := len(run.checks_run)):
        return "No check ran."
    server = " ".join(identity(run).values())
    offered = [outcome for outcome in run.outcomes if outcome.revision not in run.not_offered]
    return (
        f"{server or 'The server'} on {run.target.transport}: "
        f"{count} {'check' if count == 1 else 'checks'} ran; in all revisions, {tally(offered)}."
        + (" The run is incomplete." if run.obstacles else "")
        + {0: " PASSED.", 1: " FAILED."}.get(run.exit_status, "")
    )


def catalogue(checks: Sequence[Check]) -> Iterator[str]:
    for check in checks:
        first, last = check.revisions[0], check.revisions[-1]
        span = first if first == last else f"{first} to {last}"
        revisions = "all revisions" if check.revisions == REVISIONS else span
        places = dict.fromkeys(locate(check.place, revision) for revision in check.revisions)
        yield f"{check.name}  ({check.level}; {revisions}; {', '.join(check.transports)})"
        yield f"    {check.rule}"
        yield f"    {', later '.join(places)}"


def as_json(run: Run) -> bytes:
    def entry(outcome: Outcome) -> Message:
        return {
            "name": outcome.check.name,
            "revision": outcome.revision,
            "level": outcome.check.level,
            "place": locate(outcome.check.place, outcome.revision),
            "rule": outcome.check.rule,
            "status": outcome.status,
        } | evidence(outcome, run)

    document = {
        "server": identity(run),
        "transport": run.target.transport,
        "exitStatus": run.exit_status,
        "notOffered": {revision: quote(why, run) for revision, why in run.not_offered.items()},
        "obstacles": {revision: quote(why, run) for revision, why in run.obstacles.items()},
        "results": [entry(outcome) for outcome in run.outcomes],
    }
    return json.dumps(document, indent=2).encode() + b"\n"


def as_junit(run: Run) -> bytes:
    root = ElementTree.Element("testsuites", name="conformance")
    for revision in dict.fromkeys(outcome.revision for outcome in run.outcomes):
        suite = ElementTree.SubElement(root, "testsuite", name=revision)
        if obstacle := run.obstacles.get(revision):
            case = ElementTree.SubElement(suite, "testcase", classname=revision, name="run")
            ElementTree.SubElement(case, "error", message=quote(obstacle, run))
        suite.extend([_junit_case(o, run) for o in run.outcomes if o.revision == revision])
        counted = {
            "tests": "testcase",
            "failures": "*/failure",
            "errors": "*/error",
            "skipped": "*/skipped",
        }
        for attribute, path in counted.items():
            suite.set(attribute, str(len(suite.findall(path))))
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True))


def _junit_case(outcome: Outcome, run: Run) -> ElementTree.Element:
    case = ElementTree.Element(
        "testcase",
        classname=outcome.revision,
        name=outcome.check.name,
        time=f"{outcome.seconds:.3f}",
    )
    if outcome.status is Status.SKIP:
        ElementTree.SubElement(case, "skipped", message=evidence(outcome, run)["reason"])
    elif outcome.status is Status.FAIL:
        ElementTree.SubElement(case, "failure", message=outcome.check.rule).text = describe(
            outcome, run
        )
    elif outcome.status is Status.WARN:
        # JUnit has no warnings, and a failure here would disagree with the exit status.
        ElementTree.SubElement(case, "system-out").text = describe(outcome, run)
    return case
