#!/bin/sh
# usage: lint.sh BUILD JOBS        checks everything; clang-tidy takes BUILD's compile commands
#        lint.sh BUILD --reformat  rewrites the sources in the project's format
# ruff and mypy are installed into BUILD.
set -eu
cd "$(dirname "$0")/.."

sources() {
    find include src cli bench examples tests -type f | grep -E "\.($1)\$" | sort
}

tools=$(realpath -m "$1/python-tools")
if [ ! -e "$tools/bin/ruff" ]; then
    echo "Installing ruff and mypy into $tools" >&2
    python3 -m pip install --quiet --upgrade --only-binary :all: --target "$tools" \
        'ruff==0.17.8' 'mypy==2.5.0' >&2
fi
export RUFF_NO_CACHE=true PYTHONPATH="$tools"

formatted='c|h|cpp|cu|cuh'
if [ "$2" = --reformat ]; then
    sources "$formatted" | xargs clang-format -i
    sources py | xargs "$tools/bin/ruff" format --quiet
    exit
fi
status=0
sources "$formatted" | xargs clang-format --dry-run --Werror || status=1
sources py | xargs "$tools/bin/ruff" format --quiet --diff || status=1
sources py | xargs "$tools/bin/ruff" check --quiet || status=1
sources py | grep -v ^tests/ | xargs python3 -m mypy --cache-dir "$1/mypy" || status=1

# A file for another processor, or for a peer that was not found, has no compile command.
sources c | while read -r file; do
    if grep -qF "/$file\"" "$1/compile_commands.json"; then
        echo "$file"
    else
        echo "not built on this machine, so not analysed: $file" >&2
    fi
done | xargs -n 1 -P "$2" sh -c \
    'findings=$(clang-tidy --quiet -p "$0" "$1" 2>&1) || { echo "$findings"; exit 1; }' "$1" ||
    status=1
exit $status
