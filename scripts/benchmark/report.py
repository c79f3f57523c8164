"""Saved results as Markdown tables: all of them printed, or a selection put into a page."""

import argparse
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from scripts.benchmark import features
from scripts.benchmark.chart import chart
from scripts.benchmark.commands import MIGRATE
from scripts.benchmark.contention import BESIDE_READ, BESIDE_WRITE, CROWD, CROWD_ECHO, IDLE
from scripts.benchmark.reads import FIRST_SPAWN, IDLE_SEARCH, OUTSIDE_EDIT, SPAWN
from scripts.benchmark.results import TIMED_OUT, Figure, Results, peers
from scripts.benchmark.run import EVERYDAY_MEMORY
from scripts.benchmark.servers import (
    AGED,
    HTTP,
    JSONL,
    MMS,
    NO_HISTORY,
    OAUTH,
    OFFICIAL,
    OURS,
    baseline_name,
)
from scripts.benchmark.units import amount, duration, number
from scripts.benchmark.writes import BULK, IDLE_ADD

START, END = "<!-- results -->\n", "<!-- end of results -->\n"
SAMPLES_FOR_P95 = 20
CONTENTION = (CROWD, CROWD_ECHO, IDLE, BESIDE_READ, BESIDE_WRITE)
SLOWER = 1.1  # a time over this multiple of the baseline's is shown in bold

# The rows of the manual's tables.
EVERYDAY = (
    "open_nodes",
    "search_nodes",
    "create_entities",
    "add_observations",
    "create_relations",
    "delete_observations",
    BULK,
    IDLE_SEARCH,
    IDLE_ADD,
    SPAWN,
    EVERYDAY_MEMORY,
)
AROUND_A_CONVERSATION = (
    features.BRIEFING,
    features.LARGE_BRIEFING,
    features.PATH,
    features.HOOK_START,
    features.HOOK_PROMPT,
    features.IMPORT_TRIO,
)
COMMANDS = (
    "mms search",
    features.REMOTE_SEARCH,
    MIGRATE,
    features.IMPORT_NOTES,
    "mms export --format jsonl",
    "mms backup",
    features.MERGE,
)
LIVE = ("search_nodes", "add_observations", OUTSIDE_EDIT, SPAWN, FIRST_SPAWN)
WITH_PAST = "Ten past facts for each present one, against none"


def report(results: Results) -> str:
    """Every figure."""
    return _joined(
        _conditions(results),
        *(_calls(results, size) for size in results.sizes),
        _variant(results, "Live JSONL, against the official server", JSONL, OFFICIAL),
        _variant(results, "With history, against `--history-days 0`", MMS, NO_HISTORY),
        _variant(results, "With an OAuth token, against none", OAUTH, HTTP),
        _variant(results, WITH_PAST, AGED, MMS),
        _contention(results),
        _commands(results),
        _against_baseline(results),
        _failures(results),
    )


def selection(results: Results, picture: str) -> str:
    """One short table for each question that the manual answers."""
    past = ("open_nodes", "search_nodes", features.OPEN_AS_OF, features.SEARCH_AS_OF)
    return _joined(
        _conditions(results),
        f"![Median time of four operations by the number of entities]({picture})",
        _everyday(results),
        _times(results, "Briefings, paths and hooks", AROUND_A_CONVERSATION),
        _variant(results, WITH_PAST, AGED, MMS, past),
        _variant(results, "Live JSONL, against the official server", JSONL, OFFICIAL, LIVE),
        _times(results, "Commands", COMMANDS),
        _failures(results),
    )


def _joined(*parts: str) -> str:
    return "\n\n".join(filter(None, parts)) + "\n"


def _conditions(results: Results) -> str:
    about = results.about
    return (
        f"Measured on {about['machine']}, with seed {about['seed']}, a budget of "
        f"{about['budget']:g} s and pauses of {about['pause']:g} s."
    )


def _everyday(results: Results) -> str:
    others = peers(results.figures)

    def cell(size: int, operation: str) -> str:
        leads = [_lead(results, size, operation, peer) for peer in others]
        time = _cell(results.get(size, MMS, operation), spread=False)
        return f"{time} ({' / '.join(lead or '–' for lead in leads)})" if any(leads) else time

    title = "Everyday calls" + f" (ratios: {' / '.join(others)})" * bool(others)
    rows = ([name, *(cell(size, name) for size in results.sizes)] for name in EVERYDAY)
    return _table(title, _by_size(results), rows)


def _times(results: Results, title: str, operations: Iterable[str]) -> str:
    def cell(size: int, operation: str) -> str:
        figure = results.get(size, MMS, operation) or results.get(size, HTTP, operation)
        return _cell(figure, spread=False)

    rows = ([name, *(cell(size, name) for size in results.sizes)] for name in operations)
    return _table(title, _by_size(results), rows)


def _against_baseline(results: Results) -> str:
    def cell(size: int, server: str, operation: str) -> str:
        share = results.ratio(size, operation, server, baseline_name(server))
        return "" if not share else f"**{share:.2f}**" if share > SLOWER else f"{share:.2f}"

    ours = dict.fromkeys((f.server, f.operation) for f in results.figures if f.server in OURS)
    rows = (
        [
            name if server == MMS else f"{name} ({server})",
            *(cell(size, server, name) for size in results.sizes),
        ]
        for server, name in sorted(ours, key=lambda row: OURS.index(row[0]))
    )
    return _table("As a multiple of the baseline", _by_size(results), rows)


def _failures(results: Results) -> str:
    rows = (
        [f"{f.size:,}", f.server, f.operation, " ".join(f.problem.split())]
        for f in results.figures
        if f.problem
    )
    return _table("Failures", ["Entities", "Server", "Operation", "Problem"], rows)


def _calls(results: Results, size: int) -> str:
    figures = [f for f in results.figures if f.size == size and not _is_command(f.operation)]
    others = peers(figures)
    ours = [server for server in (MMS, HTTP) if any(f.server == server for f in figures)]
    shown = [f for f in figures if f.server in ours and f.operation not in CONTENTION]

    def rows() -> Iterator[list[str]]:
        for operation in dict.fromkeys(f.operation for f in sorted(shown, key=_times_first)):
            row = [operation, *(_cell(results.get(size, server, operation)) for server in ours)]
            for peer in others:
                row += [
                    _cell(results.get(size, peer, operation)),
                    _lead(results, size, operation, peer),
                ]
            replies = [results.get(size, server, operation) for server in (ours[0], *others)]
            sizes = [amount(f.reply_bytes) if f and f.reply_bytes else "–" for f in replies]
            yield [*row, " / ".join(sizes) if set(sizes) != {"–"} else ""]

    columns = [name for peer in others for name in (peer, "ratio")]
    return _table(f"{size:,} entities", ["Operation", *ours, *columns, "Reply sizes"], rows())


def _variant(
    results: Results, title: str, server: str, other: str, only: Sequence[str] = ()
) -> str:
    special = other if server == MMS else server
    operations = only or dict.fromkeys(f.operation for f in results.figures if f.server == special)

    def cell(size: int, operation: str) -> str:
        share = results.ratio(size, operation, server, other)
        figure = results.get(size, server, operation)
        return _cell(figure, spread=False) + (f" ({number(share * 100)}%)" if share else "")

    rows = ([name, *(cell(size, name) for size in results.sizes)] for name in operations)
    return _table(title, _by_size(results), rows)


def _contention(results: Results) -> str:
    def cell(figure: Figure | None) -> str:
        if not figure or figure.problem:
            return _cell(figure)
        if figure.operation in (CROWD, CROWD_ECHO):
            return f"{1 / figure.median:,.0f} a second"
        return f"p95 {duration(figure.p95)}, worst {duration(figure.worst)}"

    rows = (
        [name, *(cell(results.get(size, HTTP, name)) for size in results.sizes)]
        for name in CONTENTION
    )
    return _table("Several HTTP clients", _by_size(results), rows)


def _commands(results: Results) -> str:
    def cell(size: int, server: str, operation: str) -> str:
        peak = results.median(size, server, f"{operation}, peak memory")
        time = _cell(results.get(size, server, operation), spread=False)
        return time + (f", {amount(peak)}" if peak else "")

    shown = (*OURS, *peers(results.figures))
    timed = (
        f
        for f in results.figures
        if f.unit == "s" and f.server in shown and _is_command(f.operation)
    )
    rows = (
        [
            f"{server} {name}" if name == MIGRATE else name,
            *(cell(size, server, name) for size in results.sizes),
        ]
        for server, name in dict.fromkeys((f.server, f.operation) for f in timed)
    )
    return _table("Commands and migration: time and peak memory", _by_size(results), rows)


def _is_command(operation: str) -> bool:
    return operation.startswith(("mms ", MIGRATE, features.IMPORT_TRIO))


def _times_first(figure: Figure) -> bool:
    return figure.unit != "s"


def _by_size(results: Results) -> list[str]:
    return ["Operation", *(f"{size:,}" for size in results.sizes)]


def _cell(figure: Figure | None, spread: bool = True) -> str:
    if not figure:
        return ""
    if figure.problem:
        return f"over {figure.median:g} s" if figure.median else figure.problem.partition(":")[0]
    if figure.unit == "bytes":
        return amount(figure.median)
    detail = duration(figure.p95) if figure.samples >= SAMPLES_FOR_P95 else f"n={figure.samples}"
    return duration(figure.median) + f" ({detail})" * spread


def _lead(results: Results, size: int, operation: str, peer: str) -> str:
    ratio, figure = results.ratio(size, operation, peer, MMS), results.get(size, peer, operation)
    if not ratio or not figure:
        return ""
    text = "over " * (figure.problem == TIMED_OUT) + number(ratio)
    return text if ratio >= 1 else f"**{text}**"


def _table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Rows and columns with no figure are left out, and so is a table with no rows."""
    if not (filled := [row for row in rows if any(row[1:])]):
        return ""
    columns = [it for it in zip(header, *filled, strict=True) if any(it[1:])]
    cells = ([cell.replace("|", "\\|") for cell in row] for row in zip(*columns, strict=True))
    first, *rest = (f"| {' | '.join(row)} |" for row in cells)
    return "\n".join([f"### {title}", "", first, "|---" * len(columns) + "|", *rest])


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m scripts.benchmark.report", description=__doc__)
    parser.add_argument("results", nargs="+", type=Path, help="a later file's figures win")
    parser.add_argument("--into", type=Path, help="a page whose results are to be replaced")
    options = parser.parse_args(argv)
    runs = [Results.load(path) for path in options.results]
    results = Results(runs[0].about, [figure for run in runs for figure in run.figures])
    if not options.into:
        print(report(results))
        return
    before, _, rest = options.into.read_text(encoding="utf-8").partition(START)
    _, found, after = rest.partition(END)
    if not found:
        parser.error(f"{options.into} lacks the lines {START.strip()} and {END.strip()}")
    picture = options.into.with_suffix(".svg")
    picture.write_text(chart(results), encoding="utf-8")
    page = f"{before}{START}\n{selection(results, picture.name)}\n{END}{after}"
    options.into.write_text(page, encoding="utf-8")


if __name__ == "__main__":
    main()
