"""A team's memory in git: `mms setup git`, and the merge driver that it registers."""

import re
import shlex
import subprocess
from pathlib import Path

from mms import times
from mms.cli.arguments import command, operand
from mms.cli.memory import memory_options
from mms.cli.settings import Settings
from mms.cli.terminal import remark, say
from mms.errors import MmsError, UsageError
from mms.store.atomic_files import make_private_file
from mms.store.errors import explained
from mms.store.paths import locate
from mms.store.user_files import git_attributes_line

_KEPT_COPIES = ("replaced", "rescued", "displaced")


@command(
    "mms merge base.jsonl ours.jsonl theirs.jsonl",
    base=operand("BASE"),
    ours=operand("OURS"),
    theirs=operand("THEIRS"),
)
def merge(settings: Settings, base: str, ours: str, theirs: str) -> None:
    from mms.formats.merge import merge_files
    from mms.store.atomic_files import atomic_write

    def read(name: str) -> bytes:
        with explained(Path(name)):
            return Path(name).read_bytes()

    merged = merge_files(read(base), read(ours), read(theirs), times.now())
    with atomic_write(Path(ours).resolve(), keep_mode=True) as draft:
        draft.write_bytes(merged)


def setup_git(settings: Settings, *, write: bool, remove: bool) -> None:
    from mms.cli.setup.launch import own_program

    if not settings.memory:
        raise UsageError("Name the team's file: mms setup git --write --memory memory.jsonl")
    file = locate(memory_options(settings.replace(storage="jsonl"))).path
    folder = next(it for it in file.parents if it.is_dir())
    if _git(folder, "rev-parse", "--is-inside-work-tree", check=False) != "true":
        raise MmsError(f"{file} is not in a git repository. Run `git init` first.")
    # git gives this to a shell, after it has replaced each % sequence.
    driver = f"{shlex.join(own_program()).replace('%', '%%')} merge %O %A %B"
    wanted = {
        file.with_name(".gitattributes"): [git_attributes_line(file)],
        file.with_name(".gitignore"): _side_files(file),
    }
    if remove:
        _git(folder, "config", "--local", "--remove-section", "merge.mms", check=False)
        print("This clone no longer merges with mms. .gitattributes and .gitignore are untouched.")
    elif not write:
        remark("Do this, or add --write to have it done:")
        say(f"git config merge.mms.driver {shlex.quote(driver)}")
        for path, lines in wanted.items():
            say(f"# Add to {path}:", *lines)
    else:
        with explained(file):
            make_private_file(file)
            changed = [path for path, lines in wanted.items() if _add_lines(path, lines)]
        _git(folder, "config", "--local", "merge.mms.name", "mms, fact by fact")
        _git(folder, "config", "--local", "merge.mms.driver", driver)
        say(f"git now merges {file} fact by fact, in this clone.")
        if changed:
            names = " and ".join(path.name for path in changed)
            print(f"Commit {names} with it. Each teammate runs this command once.")
    if not remove and (database := file.with_suffix(".db")).exists():
        remark(
            f"{database} is used in its place unless --storage jsonl is given. To share what it "
            f"holds, run `mms import {database.name} --memory {file.name} --storage jsonl`, then "
            "move it away."
        )


def _side_files(file: Path) -> list[str]:
    """Locks, drafts, kept copies, credentials, and a database with its snapshots."""
    name, stem = (_ignore_pattern(it) for it in (file.name, file.stem))
    return [
        f"/{name}.lock",
        f"/{name}.tokens*",
        f"/.{stem}.*.tmp",
        *(f"/{stem}.{label}-*" for label in _KEPT_COPIES),
        f"/{stem}.oauth.db*",
        f"/{stem}.db*",
    ]


def _ignore_pattern(name: str) -> str:
    return re.sub(r"[\\*?[]", r"\\\g<0>", name)


def _add_lines(path: Path, lines: list[str]) -> bool:
    """Returns whether any was missing."""
    content = path.read_bytes() if path.exists() else b""
    end = b"\r\n" if b"\r\n" in content else b"\n"
    missing = [line.encode() + end for line in lines if line.encode() not in content.splitlines()]
    if missing:
        with path.open("ab") as file:
            file.writelines([end * (not content.endswith(b"\n") and bool(content)), *missing])
    return bool(missing)


def _git(folder: Path, *words: str, check: bool = True) -> str:
    try:
        done = subprocess.run(
            ["git", *words], cwd=folder, capture_output=True, encoding="utf-8", errors="replace"
        )
    except FileNotFoundError:
        raise MmsError("git is not installed, or not on the PATH.") from None
    if check and done.returncode:
        raise MmsError(f"git {words[0]} failed: {done.stderr.strip()}")
    return done.stdout.strip()
