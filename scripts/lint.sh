#!/bin/sh
# usage: lint.sh BUILD JOBS        checks everything
#        lint.sh BUILD --reformat  rewrites the sources in the project's format
# BUILD/venv has ruff and mypy, and BUILD/lint and BUILD/lint/arm the compile commands for clang-tidy.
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

# Includes point one way. Each folder is followed by the others that it may include.
for rule in core 'cpu core' 'cuda core' 'validate core' 'tuning validate core' 'reference validate core'; do
    if grep -rnE '^#include "(core|cpu|cuda|validate|tuning|ops|reference)/' "src/${rule%% *}" |
        grep -vE "\"($(echo "$rule" | tr ' ' '|'))/"; then
        echo "src/${rule%% *} may include only: $rule" >&2
        status=1
    fi
done

# usage: analysed FOLDER FILE...
# Prints the pairs to analyse. A file for a peer that was not found has no compile command.
analysed() {
    folder=$1
    shift
    for file; do
        if grep -qF "/${file#/}\"" "$folder/compile_commands.json"; then
            echo "$folder $file"
        else
            echo "not built on this machine, so not analysed: $file" >&2
        fi
    done
}

# The sets share their rows, so one of them stands for all, and one file for each other vec.h.
lint=$(realpath "$1/lint")
{
    # shellcheck disable=SC2046 # one word for each file
    analysed "$lint" $(sources c) "$lint"/sets/avx512*.c "$lint"/sets/amx_amx.c \
        "$lint"/sets/avx2_pool_forward.c "$lint"/sets/portable_packs.c
    analysed "$lint/arm" src/cpu/machine.c "$lint"/arm/sets/i8mm_i8mm.c
} | xargs -n 2 -P "$2" sh -c \
    'findings=$(clang-tidy --quiet --config-file=.clang-tidy -p "$0" "$1" 2>&1) ||
     { echo "$findings"; exit 1; }' || status=1
exit $status
