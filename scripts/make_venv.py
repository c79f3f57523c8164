"""Install this checkout into a virtual environment, for environment.sh and install.sh.

make_venv.py run|EXTRA          into .venv, which follows edits to the checkout
make_venv.py run|EXTRA FOLDER   into a new FOLDER, which no longer needs the checkout
"""

import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def install(venv: Path, extra: str, *options: str) -> None:
    print(f"mms: installing into {venv}", flush=True)
    python = venv / "bin" / "python"
    if not python.exists():
        run(sys.executable, "-m", "venv", "--clear", "--without-pip", venv)
    wanted = (*options, "." if extra == "run" else f".[{extra}]")
    if uv := shutil.which("uv"):
        run(uv, "pip", "install", "-q", "--compile-bytecode", "--python", python, *wanted)
    else:
        advice = "On Debian and Ubuntu, install python3-venv; or install uv."
        run(python, "-m", "ensurepip", "--default-pip", advice=advice)
        run(python, "-m", "pip", "install", "-q", "--disable-pip-version-check", *wanted)


def install_in_checkout(extra: str) -> None:
    venv = ROOT / ".venv"
    # A venv holds absolute paths, so one that has moved with its checkout is made afresh.
    if any(stamp.read_text() != f"{ROOT}\n" for stamp in venv.glob("installed-*")):
        shutil.rmtree(venv)
    stamp = venv / f"installed-{extra}"
    is_whole = stamp.exists() and (venv / "bin" / "python").exists()
    # Whoever held the lock may have done the work, and be running from the result by now.
    if is_whole and stamp.stat().st_mtime_ns > (ROOT / "pyproject.toml").stat().st_mtime_ns:
        return
    install(venv, extra, "--editable")
    # Installers compile only what they copy. Without this, where PYTHONDONTWRITEBYTECODE is set or
    # the checkout is another user's, every start would compile mms again.
    run(venv / "bin" / "python", "-m", "compileall", "-q", "mms")
    for name in ("run", extra):
        (venv / f"installed-{name}").write_text(f"{ROOT}\n")


def run(*command: str | Path, advice: str = "") -> None:
    # In the checkout, so that the installer reads no settings of the caller's own project.
    if subprocess.run(command, cwd=ROOT, stdout=subprocess.DEVNULL).returncode != 0:
        sys.exit(f"mms: installing failed at: {' '.join(map(str, command))}\n{advice}".strip())


def main(extra: str, folder: str | None = None) -> None:
    if sys.platform == "win32":
        sys.exit("On Windows, install with `uv tool install .` or `pipx install .`")
    elif folder:
        install(Path(folder).absolute(), extra)
    else:
        import fcntl

        # Some clients start a server twice at once.
        with (ROOT / ".venv.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            install_in_checkout(extra)


if __name__ == "__main__":
    main(*sys.argv[1:])
