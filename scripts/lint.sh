#!/bin/sh
# usage: lint.sh BUILD JOBS   checks formatting, and runs clang-tidy with BUILD's compile commands
#        lint.sh --reformat   rewrites the sources in the project's format
set -eu
cd "$(dirname "$0")/.."

sources() {
    find include src cli bench examples tests -type f | grep -E "\.($1)\$" | sort
}

formatted='c|h|cpp|cu|cuh'
if [ "$1" = --reformat ]; then
    sources "$formatted" | xargs clang-format -i
    exit
fi
status=0
sources "$formatted" | xargs clang-format --dry-run --Werror || status=1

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
