# shellcheck shell=sh
# Sourced by the scripts beside it: sets $root and defines find_python and ensure_installed.
# Once .venv is ready, only the shell's own commands run, so PATH may be empty.

case $0 in
    */*) root=${0%/*} ;;
    *) root=. ;;
esac
root=$(CDPATH='' cd -P -- "$root/.." && pwd)

# Desktop apps start servers with a bare PATH, so the usual homes of Python are tried too.
find_python() {
    for folder in "" /opt/homebrew/bin/ /usr/local/bin/ /usr/bin/ "${HOME:-}/.local/bin/" "${HOME:-}/.pyenv/shims/"; do
        for name in python3 python3.14 python3.13 python3.12 python3.11; do
            if "$folder$name" -c 'import sys; sys.exit(sys.version_info < (3, 11))' >/dev/null 2>&1; then
                echo "$folder$name"
                return
            fi
        done
    done
    echo "mms needs Python 3.11 or newer, and found none." >&2
    return 1
}

# Makes .venv hold "run" or one of pyproject.toml's extras. Leaves stdin and stdout to the protocol.
ensure_installed() {
    stamp="$root/.venv/installed-$1"
    # shellcheck disable=SC3013 # Every sh in use has -nt, and POSIX has since 2024.
    if [ -x "$root/.venv/bin/python" ] && [ "$stamp" -nt "$root/pyproject.toml" ] &&
        read -r installed_at <"$stamp" && [ "$installed_at" = "$root" ]; then
        return
    fi
    python=$(find_python)
    "$python" "$root/scripts/make_venv.py" "$1" </dev/null >&2
}
