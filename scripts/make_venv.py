"""Install this checkout into .venv, for environment.sh: make_venv.py ROOT run|EXTRA."""

import fcntl
import shutil
import subprocess
import sys
from pathlib import Path


def install(root: Path, extra: str) -> None:
    venv = root / ".venv"
    python = venv / "bin" / "python"
    target = str(root) if extra == "run" else f"{root}[{extra}]"
    # A venv holds absolute paths, so one that has moved with its checkout is made afresh.
    if not python.exists() or any(
        stamp.read_text() != f"{root}\n" for stamp in venv.glob("installed-*")
    ):
        shutil.rmtree(venv, ignore_errors=True)
    if not python.exists():
        run(sys.executable, "-m", "venv", "--without-pip", venv)
    if uv := shutil.which("uv"):
        run(uv, "pip", "install", "-q", "--compile-bytecode", "--python", python, "-e", target)
    else:
        run(python, "-m", "ensurepip")
        run(python, "-m", "pip", "install", "-q", "--disable-pip-version-check", "-e", target)
    (venv / f"installed-{extra}").write_text(f"{root}\n")


def run(*command: str | Path) -> None:
    if subprocess.run(command).returncode != 0:
        sys.exit(f"mms: installing failed at: {' '.join(map(str, command))}")


def main() -> None:
    root, extra = Path(sys.argv[1]), sys.argv[2]
    print(f"mms: installing into {root / '.venv'}", flush=True)
    # Some clients start a server twice at once.
    with (root / ".venv.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        install(root, extra)


if __name__ == "__main__":
    main()
