import shlex
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from scripts.benchmark import report
from scripts.benchmark.__main__ import main
from scripts.benchmark.client import StdioClient
from scripts.benchmark.commands import MIGRATE
from scripts.benchmark.data import Graph
from scripts.benchmark.features import IMPORT_NOTES, MERGE, OPEN_AS_OF, REMOTE_SEARCH
from scripts.benchmark.reads import OUTSIDE_EDIT
from scripts.benchmark.results import TIMED_OUT, Figure, Results
from scripts.benchmark.scenario import Scenario, measure
from scripts.benchmark.servers import Stores, mms_variants
from scripts.benchmark.session import Session
from scripts.benchmark.writes import IDLE_ADD
from tests.support.process import MMS

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the benchmark needs POSIX pipes")

FAULTY = shlex.join([sys.executable, str(Path(__file__).with_name("faulty_server.py"))])
TOOLS = """create_entities create_relations add_observations delete_entities delete_observations
    delete_relations search_nodes open_nodes read_graph merge_entities update_entities
    update_observations detect_conflicts read_history undo_change"""
RESOURCES = "graph/summary graph/recent graph/types entities/{name} knowledge-graph"


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    return tmp_path_factory.mktemp("work")


def run(work, flags, *more):
    saved = work / "results.json"
    common = ["--sizes", "20", "--budget", "0", "--work", str(work), "--json", str(saved)]
    return main([*common, *flags.split(), *more]), Results.load(saved)


def test_every_tool_and_resource_is_timed_over_stdio_and_http(work):
    status, results = run(work, "--sections calls http")

    assert [figure for figure in results.figures if figure.problem] == []
    assert status == 0
    wanted = {*TOOLS.split(), *(f"memory://{path}" for path in RESOURCES.split())}
    for server in ("mms", "mms HTTP"):
        timed = [f.operation for f in results.figures if f.server == server and f.samples]
        assert wanted <= {operation.partition(",")[0] for operation in timed}


def test_time_hooks_and_files_are_timed(work):
    status, results = run(work, "--sections idle past features remote migration --pause 0.01")

    assert [figure for figure in results.figures if figure.problem] == []
    assert status == 0
    wanted = {*report.AROUND_A_CONVERSATION, IMPORT_NOTES, MERGE, MIGRATE, REMOTE_SEARCH, IDLE_ADD}
    assert wanted <= {figure.operation for figure in results.figures if figure.samples}
    assert results.ratio(20, OPEN_AS_OF, "mms with a past", "mms")


def test_a_baseline_plays_beside_mms(work):
    flags = "--sections jsonl --operations outside_edit"
    _, results = run(work, flags, "--baseline", shlex.join(MMS))

    assert results.ratio(20, OUTSIDE_EDIT, "mms JSONL", "mms JSONL, baseline")


@pytest.mark.parametrize(
    ("fault", "scenario", "operation", "problem"),
    [
        ("lies", "open_entity", "open_nodes", "wrong: the entities differ from those stored"),
        ("forgets", "entities", "delete_entities", "wrong: the entity is still there"),
    ],
)
def test_a_wrong_answer_gets_no_time(work, capsys, fault, scenario, operation, problem):
    flags = f"--sections calls --operations {scenario}"
    _, results = run(work, flags, "--peer", "faulty", f"{FAULTY} {fault}")

    assert results.get(20, "faulty", operation).problem == problem
    assert results.ratio(20, operation, "faulty", "mms") is None
    assert results.get(20, "mms", operation).problem == ""
    assert problem in capsys.readouterr().out


def test_a_silent_server_is_given_up_and_ended():
    silent = [sys.executable, "-c", "import time; time.sleep(600)"]
    with StdioClient(silent, timeout=0.05) as client, pytest.raises(TimeoutError):
        client.initialize()
    assert client.process.returncode is not None


@pytest.mark.parametrize(
    ("answered", "is_timed", "least"), [(0, True, 15), (3, True, 1), (0, False, 0), (3, False, 0)]
)
def test_a_time_out_counts_as_one_sample_and_only_if_timed(tmp_path, answered, is_timed, least):
    rounds = iter(range(answered + 1))

    def stall(session, _):
        session.begin("open_nodes", session.timeout)
        is_last = next(rounds) == answered
        if not (is_last and is_timed):
            session.record("open_nodes", 1)
        if is_last:
            raise TimeoutError

    session = Session(mms_variants(MMS)[0], Stores(Graph(20, 1), tmp_path), tmp_path / "0", 15)
    [figure] = measure(Scenario(stall), [session], budget=60)
    assert (figure.problem, figure.median) == (TIMED_OUT, least)


def test_the_graph_follows_its_seed():
    first, again, other = (list(Graph(20, seed).jsonl()) for seed in (1, 1, 2))
    assert first == again != other


def test_median_and_p95():
    figure = Figure(1, "mms", "open_nodes").of(range(100, 0, -1))
    assert (figure.samples, figure.median, figure.p95, figure.worst) == (100, 50.5, 95, 100)


@pytest.fixture
def invented():
    figures = [
        Figure(100, "mms", "search_nodes").of([0.002]),
        Figure(100, "official", "search_nodes").of([0.001]),
        Figure(1_000, "mms", "search_nodes").of([0.002]),
        Figure(1_000, "official", "search_nodes", median=15, problem=TIMED_OUT),
        Figure(10_000, "mms", "search_nodes", problem="wrong: nothing was found"),
        Figure(10_000, "official", "search_nodes").of([1]),
        Figure(100, "mms", "open_nodes").of([0.001]),
        Figure(100, "official", "open_nodes").of([0.002]),
        Figure(100, "mms, baseline", "open_nodes").of([0.002]),
        Figure(100, "mms, baseline", "search_nodes").of([0.0016]),
        Figure(1_000, "mms, baseline", "search_nodes").of([0.002]),
        Figure(10_000, "mms, baseline", "search_nodes").of([0.002]),
    ]
    return Results({"machine": "paper", "seed": 1, "budget": 1, "pause": 5}, figures)


def test_the_report_marks_losses_and_gives_no_ratio_for_a_wrong_answer(invented):
    text = report.report(invented)

    assert "| search_nodes | 2.00 ms (n=1) | 1.00 ms (n=1) | **0.50** |" in text
    assert "| search_nodes | 2.00 ms (n=1) | over 15 s | over 7,500 |" in text
    assert "| search_nodes | wrong | 1.00 s (n=1) |\n" in text
    assert text.partition("baseline")[2].splitlines()[4:6] == [
        "| search_nodes | **1.25** | 1.00 |",
        "| open_nodes | 0.50 |  |",
    ]


def test_the_report_replaces_only_the_results_of_the_page(invented, tmp_path):
    manual = (Path(__file__).parents[2] / "docs/performance.md").read_text(encoding="utf-8")
    page, saved = tmp_path / "performance.md", tmp_path / "results.json"
    page.write_text(manual, encoding="utf-8")
    invented.save(saved)

    report.main([str(saved), "--into", str(page)])

    text = page.read_text(encoding="utf-8")
    assert text.startswith(manual.partition(report.START)[0])
    assert text.endswith(manual.partition(report.END)[2])
    assert "| search_nodes | 2.00 ms (**0.50**) | 2.00 ms (over 7,500) | wrong |" in text
    assert ElementTree.parse(page.with_suffix(".svg")).findall("{*}circle")
