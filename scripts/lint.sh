#!/bin/sh
# usage: lint.sh BUILD JOBS        checks everything
#        lint.sh BUILD --reformat  rewrites the sources in the project's format
# BUILD/venv has ruff and mypy, and BUILD/lint the compile commands for clang-tidy.
set -eu
cd "$(dirname "$0")/.."

sources() {
    find include src cli dropin python bench examples tests -type f | grep -E "\.($1)\$" | sort
}

tools=$1/venv
export RUFF_NO_CACHE=true

formatted='c|h|cpp|cu|cuh'
if [ "$2" = --reformat ]; then
    sources "$formatted" | xargs clang-format -i
    sources 'py|pyi' | xargs "$tools/bin/ruff" format --quiet
    exit
fi
status=0
sources "$formatted" | xargs clang-format --dry-run --Werror || status=1
sources 'py|pyi' | xargs "$tools/bin/ruff" format --quiet --diff || status=1
sources 'py|pyi' | xargs "$tools/bin/ruff" check --quiet || status=1
sources 'py|pyi' | grep -v ^tests/ | xargs "$tools/bin/mypy" --cache-dir "$1/lint/mypy" || status=1

# A file for another processor, or for a peer that was not found, has no compile command.
sources c | while read -r file; do
    if grep -qF "/$file\"" "$1/lint/compile_commands.json"; then
        echo "$file"
    else
        echo "not built on this machine, so not analysed: $file" >&2
    fi
done | xargs -n 1 -P "$2" sh -c \
    'findings=$(clang-tidy --quiet -p "$0" "$1" 2>&1) || { echo "$findings"; exit 1; }' "$1/lint" ||
    status=1
exit $status
