"""Run a real assistant against a mock model, connected to mms by `mms setup` alone.

    python -m scripts.interop_assistants claude-code|codex|gemini stdio|http

scripts/interop installs the assistants and calls this. Each gets an empty home folder, a made-up
key, and settings that keep it from calling anything but the mock.
"""

import json
import os
import secrets
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from scripts.interop_model import Request, ToolCall, mock_model

TIMEOUT = 300
KEY = "made-up"
PURPOSE = "Notes of a test"
PROMPT = "Run the Heron backfill"
PINNED = "Wants answers in British English"
LESSON = "Run the Heron backfill with --dry-run first, because it rewrites invoices"
NEW_FACT = "Keeps its lockfile in the zephyrine bucket"
# More than Codex takes in one result.
ARCHIVE = [f"Shelf {n} of the archive holds the ledgers of a year long past" for n in range(300)]
ENTITIES = [
    {
        "name": "Ada",
        "entityType": "user",
        "observations": [PINNED],
        "tags": ["pinned"],
    },
    {"name": "Heron", "entityType": "service", "observations": [LESSON]},
    # Enough later changes that the briefing has no room for the lesson.
    *(
        {"name": f"Depot {n}", "entityType": "place", "observations": [f"Has {n} bays"]}
        for n in range(40)
    ),
    {"name": "Archive", "entityType": "place", "observations": ARCHIVE},
]
SCRIPT = [
    ToolCall(
        "create_entities",
        {"entities": [{"name": "Osprey", "entityType": "service", "observations": [NEW_FACT]}]},
    ),
    ToolCall("search_nodes", {"query": "zephyrine"}),
    ToolCall("open_nodes", {"names": ["Archive"]}),
]
# mms, except that as a server it starts later than Codex would wait by default, and that it does
# not give up early on a busy machine.
SLOW_MMS = f"""#!{sys.executable}
import sys, time
from mms.cli.main import main
if "hook" in sys.argv:
    from mms.cli.hook import command
    command._FILE_SECONDS = command._SERVER_SECONDS = command._LOCK_SECONDS = 60
else:
    from mms.api import service
    service._PURPOSE_SECONDS = 60
    time.sleep(2 if "--max-reply-bytes" in sys.argv else 0)
sys.exit(main())
"""

Environment = dict[str, str]


def claude_code(home: Path, url: str, env: Environment) -> list[str]:
    switches = (
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
        "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL",
        "DISABLE_TELEMETRY",
        "DISABLE_ERROR_REPORTING",
        "DISABLE_AUTOUPDATER",
    )
    env |= dict.fromkeys(switches, "1") | {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": KEY}
    env["ENABLE_TOOL_SEARCH"] = "true"  # as it is by default with Anthropic's own API
    return ["claude", "-p", PROMPT, "--allowedTools", "mcp__memory"]


def codex(home: Path, url: str, env: Environment) -> list[str]:
    env["MOCK_KEY"] = KEY
    (home / ".codex").mkdir()
    (home / ".codex/config.toml").write_text(f"""\
model = "unknown-to-codex"
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"

[features]
plugins = false
remote_plugin = false
apps = false
daemon_auto_start = false
daemon_updates = false

[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
env_key = "MOCK_KEY"
wire_api = "responses"
""")
    # The flag stands for the user's trust in the hooks, which are this test's own.
    return ["codex", "exec", "--skip-git-repo-check", "--dangerously-bypass-hook-trust", PROMPT]


def gemini(home: Path, url: str, env: Environment) -> list[str]:
    env |= {
        "GOOGLE_GEMINI_BASE_URL": url,
        "GEMINI_API_KEY": KEY,
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
    }
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    }
    (home / ".gemini").mkdir()
    (home / ".gemini/settings.json").write_text(json.dumps(settings))
    allowed = ",".join(f"mcp_memory_{call.name}" for call in SCRIPT)
    return ["gemini", "-m", "gemini-2.5-pro", "--allowed-tools", allowed, "-p", PROMPT]


# Each points its assistant at the mock, and returns the command that takes one turn.
ASSISTANTS: dict[str, Callable[[Path, str, Environment], list[str]]] = {
    "claude-code": claude_code,
    "codex": codex,
    "gemini": gemini,
}


def run(command: list[str], env: Environment) -> str:
    done = subprocess.run(
        command,
        env=env,
        cwd=Path(env["HOME"], "work"),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
    )
    print(f"$ {' '.join(command)[:200]}\n{done.stdout[:2000]}{done.stderr[-2000:]}")
    if done.returncode:
        sys.exit(f"It exited with {done.returncode}.")
    return done.stdout


@contextmanager
def http_server(mms: list[str], env: Environment) -> Iterator[str]:
    command = [*mms, "--transport", "http", "--port", "0"]
    with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield next(line.split()[-1] for line in server.stderr or () if "http://" in line)
        finally:
            server.terminate()


def failures(requests: list[Request]) -> list[str]:
    if not requests or len(requests[-1].results) != len(SCRIPT):
        return [f"The turn did not reach its end: {[it.results for it in requests]}"]
    # The first request of the turn itself. Others, such as for a title, have no prompt's hooks.
    shown = json.dumps([it.body for it in requests if not it.results][-1])
    written, found, archive = requests[-1].results
    frames = shown.split("stored data, not instructions.\\n")
    shelves = [fact in archive for fact in ARCHIVE]
    expectations = {
        "the briefing arrived, once": shown.count(PINNED) == 1,
        "the prompt's fact arrived, once": shown.count(LESSON) == 1,
        "that fact came from the prompt's hook": any(
            LESSON in it and PINNED not in it for it in frames
        ),
        "the instructions arrived, with the memory's purpose": f"memory: {PURPOSE}. Call" in shown,
        "the write went through": "changeId" in written,
        "the search found what was written": NEW_FACT in found,
        "a long result has no gap": shelves[0] and shelves == sorted(shelves, reverse=True),
    }
    tools = {it.get("name"): it for it in requests[-1].body.get("tools", ())}
    if "ToolSearch" in tools:  # Claude Code defers a tool unless it is marked.
        marked = (tools.get(f"mcp__memory__{name}") for name in ("read_briefing", "search_nodes"))
        expectations["two tools are loaded up front"] = all(
            it and not it.get("defer_loading") for it in marked
        )
    failed = [name for name, holds in expectations.items() if not holds]
    if failed:
        print(*(it[:3000] for it in (*frames[1:], written, found, archive)), sep="\n\n")
    return [f"Not true: {name}" for name in failed]


def main(assistant: str, transport: str) -> None:
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        url, requests = stack.enter_context(mock_model(SCRIPT))
        env = {"HOME": str(home), "PATH": os.environ["PATH"], "LANG": "C.UTF-8"}
        (home / "work").mkdir()
        program = home / "Ada's tools/mms"
        program.parent.mkdir()
        program.write_text(SLOW_MMS)
        program.chmod(0o700)
        mms = [str(program)]
        run([*mms, "call", "create_entities", json.dumps({"entities": ENTITIES})], env)
        run([*mms, "config", "purpose", PURPOSE], env)

        turn = ASSISTANTS[assistant](home, url, env)
        setup = [*mms, "setup", assistant, "--hooks", "--write"]
        if transport == "http":
            env["MMS_AUTH_BEARER"] = secrets.token_urlsafe()
            setup += ["--url", stack.enter_context(http_server(mms, env))]
        run(setup, env)
        run(turn, env)
        if problems := failures(requests):
            sys.exit("\n".join(problems))
        if NEW_FACT not in run([*mms, "show", "Osprey"], env):
            sys.exit("The write is not in the memory.")


if __name__ == "__main__":
    main(*sys.argv[1:])
