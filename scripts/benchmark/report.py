"""Saved results as Markdown tables, printed or put into a page with the chart beside it."""

import argparse
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from scripts.benchmark.chart import chart
from scripts.benchmark.commands import BARE_INSERT, MIGRATE
from scripts.benchmark.contention import BESIDE_READ, BESIDE_WRITE, CROWD, CROWD_ECHO, IDLE
from scripts.benchmark.results import TIMED_OUT, Figure, Results
from scripts.benchmark.servers import HTTP, JSONL, MMS, NO_HISTORY, OAUTH, OFFICIAL, OURS
from scripts.benchmark.targets import Target, targets
from scripts.benchmark.units import amount, duration, number

START, END = "<!-- results -->\n", "<!-- end of results -->\n"
SAMPLES_FOR_P95 = 20
CONTENTION = (CROWD, CROWD_ECHO, IDLE, BESIDE_READ, BESIDE_WRITE)


def report(results: Results, picture: str = "") -> str:
    about = results.about
    parts = [
        f"Measured on {about['machine']}, with seed {about['seed']} and a budget of "
        f"{about['budget']:g} s.",
        picture and f"![Median time of four operations by the number of entities]({picture})",
        _table("Targets", ["Target", "Bound", "Worst case", ""], map(_target, targets(results))),
        *(_calls(results, size) for size in results.sizes),
        _variant(results, "Live JSONL, against the official server", JSONL, OFFICIAL),
        _variant(results, "With history, against `--history-days 0`", MMS, NO_HISTORY),
        _variant(results, "With an OAuth token, against none", OAUTH, HTTP),
        _contention(results),
        _commands(results),
        _table(
            "Failures",
            ["Entities", "Server", "Operation", "Problem"],
            (
                [f"{f.size:,}", f.server, f.operation, " ".join(f.problem.split())]
                for f in results.figures
                if f.problem
            ),
        ),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _target(target: Target) -> list[str]:
    shown = target.misses or target.measured[:1]
    named = len(target.measured) > 1
    cases = [f"{number(value)}{target.unit}" + f" ({name})" * named for name, value in shown]
    bound = f"{'≥' if target.at_least else '≤'} {target.bound:g}{target.unit}"
    verdict = "**missed**" if target.misses else target.verdict
    return [target.text, bound, "; ".join(cases), verdict]


def _calls(results: Results, size: int) -> str:
    figures = [f for f in results.figures if f.size == size and not _is_command(f.operation)]
    peers = list(dict.fromkeys(f.server for f in figures if f.server not in OURS))
    ours = [server for server in (MMS, HTTP) if any(f.server == server for f in figures)]
    shown = [f for f in figures if f.server in ours and f.operation not in CONTENTION]

    def rows() -> Iterator[list[str]]:
        for operation in dict.fromkeys(f.operation for f in sorted(shown, key=_times_first)):
            row = [operation, *(_cell(results.get(size, server, operation)) for server in ours)]
            for peer in peers:
                row += [
                    _cell(results.get(size, peer, operation)),
                    _lead(results, size, operation, peer),
                ]
            replies = [results.get(size, server, operation) for server in (ours[0], *peers)]
            sizes = [amount(f.reply_bytes) if f and f.reply_bytes else "–" for f in replies]
            yield [*row, " / ".join(sizes) if set(sizes) != {"–"} else ""]

    columns = [name for peer in peers for name in (peer, "ratio")]
    return _table(f"{size:,} entities", ["Operation", *ours, *columns, "Reply sizes"], rows())


def _variant(results: Results, title: str, server: str, baseline: str) -> str:
    special = baseline if server == MMS else server
    operations = dict.fromkeys(f.operation for f in results.figures if f.server == special)

    def cell(size: int, operation: str) -> str:
        share = results.ratio(size, operation, server, baseline)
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

    timed = (f for f in results.figures if f.unit == "s" and _is_command(f.operation))
    rows = (
        [
            f"{server} {name}" if name == MIGRATE else name,
            *(cell(size, server, name) for size in results.sizes),
        ]
        for server, name in dict.fromkeys((f.server, f.operation) for f in timed)
    )
    return _table("Commands and migration: time and peak memory", _by_size(results), rows)


def _is_command(operation: str) -> bool:
    return operation.startswith(("mms ", MIGRATE, BARE_INSERT))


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
    """Rows with no figure are left out, and so is a table with no rows."""
    filled = [row for row in rows if any(row[1:])]
    cells = ([cell.replace("|", "\\|") for cell in row] for row in (header, *filled))
    first, *rest = (f"| {' | '.join(row)} |" for row in cells)
    return "\n".join([f"### {title}", "", first, "|---" * len(header) + "|", *rest]) if rest else ""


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
    page = f"{before}{START}\n{report(results, picture.name)}\n{END}{after}"
    options.into.write_text(page, encoding="utf-8")


if __name__ == "__main__":
    main()
