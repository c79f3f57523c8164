"""Install mms as a newcomer would, with a clean HOME and no uv, and use it from another folder."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from scripts.benchmark.client import ServerError, StdioClient
from scripts.benchmark.http_client import HOST, HttpClient, listening
from scripts.benchmark.login import sign_in

ROOT = Path(__file__).resolve().parent.parent
VERSION = (ROOT / "VERSION").read_text().strip()


def run(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def expect(holds: object, otherwise: str) -> None:
    if not holds:
        raise ServerError(otherwise)


def clone() -> Path:
    source = Path("my projects", "mms").absolute()
    run("git", "clone", "--quiet", "--config", "advice.detachedHead=false", ROOT, source)
    return source


def pip_environment() -> Path:
    run(sys.executable, "-m", "venv", "environment")
    return Path("environment", "bin").absolute()


def from_clone() -> Path:
    """Some clients start a server twice at once, and both must wait for one installation."""
    source = clone()
    with ThreadPoolExecutor() as pool:
        list(pool.map(remember, [[str(source / "scripts/run")]] * 2, ["First", "Second"]))
    moved = source.rename(source.with_name("moved"))
    remember([str(moved / "scripts/run")], "Moved")
    return moved / "scripts/run"


def from_wheel() -> Path:
    source, commands = clone(), pip_environment()
    run(commands / "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", "dist", source)
    shutil.rmtree(source)
    run(commands / "pip", "install", "--quiet", *Path("dist").glob("mms-*.whl"))
    return commands / "mms"


def from_git_url() -> Path:
    commands = pip_environment()
    run(commands / "pip", "install", "--quiet", f"git+{ROOT.as_uri()}")
    return commands / "mms"


def from_script() -> Path:
    """Over another program's `mms`, then over itself, then with a version that doesn't exist."""
    source, mms = clone(), Path.home() / ".local/bin/mms"
    script = source / "scripts/install.sh"
    mms.parent.mkdir(parents=True)
    mms.write_text("another server")
    run(script)
    expect(mms.with_suffix(".old").read_text() == "another server", "the old command was lost")
    first = mms.resolve()
    run("git", "-C", source, "tag", "v99.0")
    run(script, "-s", source.as_uri(), "-v", "99.0", "-d", mms.parent)
    expect(mms.resolve() != first, "installing again changed nothing")
    refusal = subprocess.run([script, "-v", "99.1"], capture_output=True, text=True)
    expect(refusal.returncode and "no version 99.1" in refusal.stderr, "it took any version")
    shutil.rmtree(source)
    return mms


def remember(command: list[str], name: str, env: dict[str, str] | None = None) -> None:
    with StdioClient(command, env) as client:
        client.initialize()
        entity = {"name": name, "entityType": "check", "observations": ["Was installed"]}
        client.call("create_entities", {"entities": [entity]})
        found = client.call("search_nodes", {"query": name}).data["entities"]
        expect(found[0]["name"] == name, "search missed what was just written")


def try_out(mms: str) -> None:
    expect(run(mms, "--version") == f"mms {VERSION}\n", "the version is wrong")
    remember([mms], "Ada", {"PATH": ""})
    entry = json.loads(run(mms, "setup", "cursor"))["mcpServers"]["memory"]
    remember([entry["command"], *entry["args"]], "Grace", {"PATH": ""})
    run(mms, "doctor")
    if Path(mms).name == "mms":  # a clone has no commands but scripts/run
        run(Path(mms).with_name("mms-conformance"), "--stdio", mms, "-k", "lifecycle/")
        python = Path(mms).resolve().with_name("python")
        stray = subprocess.run([python, "-c", "import conformance"], capture_output=True)
        expect(stray.returncode, "a package named conformance was installed")

    login = {"OAUTH_USER": "owner", "OAUTH_PASS": os.urandom(16).hex()}
    with (
        listening([mms, "-t", "http", "-p", "0"], login) as (_, port),
        HttpClient(port, 60, sign_in(port, *login.values())) as client,
    ):
        client.initialize()
        expect(client.call("open_nodes", {"names": ["Ada"]}).data["entities"], "Ada is missing")

    with listening([mms, "ui", "--no-browser"], {}) as (_, port):
        browser = build_opener(ProxyHandler({}))
        with browser.open(f"http://{HOST}:{port}/") as page:
            parts = re.findall(r'(?:src|href)="/?([\w./-]+\.\w+)"', page.read().decode())
        expect(parts, "the page names no script or style")
        for part in parts:
            browser.open(f"http://{HOST}:{port}/{part}").close()


WAYS: dict[str, Callable[[], Path]] = {
    "clone": from_clone,
    "wheel": from_wheel,
    "git": from_git_url,
    "script": from_script,
}


def become_newcomer(home: Path, tools: Path) -> None:
    """PATH holds this Python, and the system's own folders."""
    for name in list(os.environ):
        if name.startswith(("XDG_", "MMS_", "OAUTH_", "MEMORY_", "PYTHON", "VIRTUAL_ENV")):
            del os.environ[name]
    home.mkdir()
    os.chdir(home)
    os.environ.update(HOME=str(home), PATH=f"{tools}:{os.defpath}")
    expect(not shutil.which("uv"), "uv is installed system-wide, so pip cannot be tried")


def main(chosen: list[str]) -> str | None:
    if not set(chosen) <= WAYS.keys():
        return f"Choose among: {' '.join(WAYS)}"
    with tempfile.TemporaryDirectory() as scratch:
        tools = Path(scratch).resolve()
        (tools / "python3").symlink_to(Path(sys.executable).resolve())
        for way in chosen or WAYS:
            try:
                become_newcomer(tools / f"home-{way}", tools)
                try_out(str(WAYS[way]()))
            except (ServerError, OSError, subprocess.CalledProcessError) as error:
                return f"FAILED  {way}: {error}"
            print(f"ok  {way}", flush=True)
    return None


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
