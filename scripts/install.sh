#!/bin/sh
# Installs the mms command, in an environment of its own. Run it again to upgrade.
set -eu

usage() {
    cat <<'END'
Usage: install.sh [-d DIR] [-v VERSION] [-s URL] [-e EXTRA]
  -d DIR      where the mms command goes (default: ~/.local/bin)
  -v VERSION  a tag, branch or commit, such as v0.1.0 (default: the source as it is)
  -s URL      the git repository to install from (default: the checkout that holds this script)
  -e EXTRA    an optional part to include, such as semantic
END
}

fail() {
    echo "install.sh: $1" >&2
    exit "${2:-1}"
}

dir="${HOME:-}/.local/bin" version='' source='' extra=run
while getopts :d:v:s:e:h option; do
    case $option in
        d) dir=$OPTARG ;;
        v) version=$OPTARG ;;
        s) source=$OPTARG ;;
        e) extra=$OPTARG ;;
        h) usage && exit ;;
        :) fail "-$OPTARG needs a value." 2 ;;
        *) usage >&2 && exit 2 ;;
    esac
done
[ "$OPTIND" -gt $# ] || { usage >&2 && exit 2; }

clone='' unfinished=''
trap 'rm -rf ${clone:+"$clone"} ${unfinished:+"$unfinished"}' EXIT
trap 'exit 130' INT TERM HUP

tree=$(CDPATH='' cd -- "$(dirname "$0")/.." && pwd)
[ -n "$source" ] || [ -f "$tree/mms/version.py" ] ||
    fail "This script is not in a checkout of mms, so name a repository with -s URL." 2
if [ -n "$source$version" ]; then
    source=${source:-$tree}
    clone=$(mktemp -d)
    git clone --quiet -- "$source" "$clone" || fail "Could not clone $source."
    tree=$clone
fi
if [ -n "$version" ]; then
    for name in "$version" "v$version" "origin/$version"; do
        commit=$(git -C "$clone" rev-parse --quiet --verify "$name^{commit}") && break
    done
    [ -n "$commit" ] || fail "$source has no version $version."
    git -C "$clone" checkout --quiet "$commit"
fi
[ -f "$tree/scripts/make_venv.py" ] || fail "$source does not hold mms."
# shellcheck source=scripts/environment.sh
. "$tree/scripts/environment.sh"
python=$(find_python)

if ! mkdir -p -- "$dir" 2>/dev/null || [ ! -w "$dir" ]; then
    fail "Cannot write to $dir. Choose another folder with -d, or use sudo."
fi
dir=$(CDPATH='' cd -- "$dir" && pwd)
case $dir in
    */bin) environments=${dir%/bin}/lib/mms ;;
    *) environments=$dir/mms-lib ;;
esac

# An environment cannot be moved, so each is built in its place, and the command changes over only
# when the new one runs.
environment=$environments/env-$(date +%Y%m%d-%H%M%S)-$$
unfinished=$environment
"$python" "$tree/scripts/make_venv.py" "$extra" "$environment" </dev/null
installed=$("$environment/bin/mms" --version)
previous=$(readlink "$dir/mms" || true)
if [ -f "$dir/mms" ] && [ ! -L "$dir/mms" ]; then
    mv "$dir/mms" "$dir/mms.old"
    echo "Kept the mms that was there as $dir/mms.old"
fi
ln -sfn "$environment/bin/mms" "$dir/mms"
[ ! -e "$environment/bin/mms-conformance" ] || ln -sfn "$environment/bin/mms-conformance" "$dir/mms-conformance"
unfinished=''

# The previous environment stays, since servers may still be running from it.
for old in "$environments"/env-*; do
    [ "$old" = "$environment" ] || [ "$old/bin/mms" = "$previous" ] || rm -rf "$old"
done

echo "Installed $installed as $dir/mms"
found=$(command -v mms || true)
if [ "$found" != "$dir/mms" ]; then
    echo "Put $dir ${found:+ahead of ${found%/*} }in your PATH to run it as mms."
fi
echo "To connect an assistant, see: mms setup --help"
