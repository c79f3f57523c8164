"""Measure mms beside other memory servers. docs/performance.md gives the method."""

import argparse
import compileall
import os
import platform
import shlex
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import apsw

from scripts.benchmark import servers
from scripts.benchmark.client import ServerError
from scripts.benchmark.data import SMALLEST_SIZE, Graph
from scripts.benchmark.report import report
from scripts.benchmark.results import Results
from scripts.benchmark.run import SCENARIOS, SECTIONS, plan, run_size


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m scripts.benchmark", description=__doc__)
    add = parser.add_argument
    add("--mms", type=shlex.split, metavar="COMMAND", default=[sys.executable, "-m", "mms"])
    add("--baseline", type=shlex.split, metavar="COMMAND", help="another version of mms")
    add("--official", type=shlex.split, metavar="COMMAND", help="the official server")
    add("--go", type=shlex.split, metavar="COMMAND", help="the Go server")
    add(
        "--peer",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "COMMAND"),
        help="any other stdio server; its store's path replaces {memory} and is MEMORY_FILE_PATH",
    )
    add("--sizes", nargs="+", type=int, default=[100, 1_000, 10_000], metavar="N")
    add("--seed", type=int, default=1)
    add("--sections", nargs="+", choices=SECTIONS, default=SECTIONS)
    add("--operations", nargs="+", choices=[scenario.name for scenario in SCENARIOS], default=[])
    add("--budget", type=float, default=0.3, help="seconds for each operation, server and size")
    add("--pause", type=float, default=5, help="seconds of rest before a call in the section idle")
    add("--timeout", type=float, default=15, help="seconds before a call is given up")
    add("--work", type=Path, help="a folder that keeps the filled stores for later runs")
    add("--json", type=Path, help="where to save the results")
    options = parser.parse_args(argv)
    if min(options.sizes) < SMALLEST_SIZE:
        parser.error(f"the smallest size is {SMALLEST_SIZE}")
    if options.pause <= 0:
        parser.error("a pause must be longer than 0")
    options.meetings = plan(chosen_servers(options), options.sections, options.operations)
    if not options.meetings:
        parser.error("those sections hold none of those operations")
    return options


def chosen_servers(options: argparse.Namespace) -> list[servers.Server]:
    chosen = servers.mms_variants(options.mms)
    if options.baseline:
        chosen += servers.baselines(options.baseline)
    if options.official:
        chosen.append(servers.official(options.official))
    if options.go:
        chosen.append(servers.go(options.go))
    for name, command in options.peer:
        chosen.append(servers.Server(name, tuple(shlex.split(command)), "tools"))
    return chosen


def machine() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    models = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return (
        f"{os.cpu_count()} cores of {models[0] if models else platform.machine()}, "
        f"{platform.system()}, Python {platform.python_version()}, "
        f"SQLite {apsw.sqlite_lib_version()}"
    )


def main(argv: Sequence[str] | None = None) -> int:
    """Returns 1 if mms failed, answered wrongly or timed out."""
    options = parse(argv)
    # As an installation does. With PYTHONDONTWRITEBYTECODE, each start would compile instead.
    compileall.compile_dir(servers.PACKAGE, quiet=2)
    about = {"seed": options.seed, "budget": options.budget, "pause": options.pause}
    results = Results({"machine": machine(), **about})
    with tempfile.TemporaryDirectory() as temporary:
        for size in options.sizes:
            run_size(
                Graph(size, options.seed),
                options.meetings,
                results,
                work=(options.work or Path(temporary)).resolve(),
                budget=options.budget,
                pause=options.pause,
                timeout=options.timeout,
                log=lambda line: print(line, file=sys.stderr),
            )
            if options.json:
                results.save(options.json)
    print(report(results))
    return int(any(f.problem and f.server in servers.OURS for f in results.figures))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (ServerError, OSError) as error:
        sys.exit(f"benchmark: {error}")
