#!/bin/sh
# usage: check_exports.sh LIBRARY NAME...
# Whatever else a preloaded library exported would take the place of a program's own.
set -eu
library=$1
shift
exported=$(nm --dynamic --defined-only "$library" | awk '$2 != "A" { print $3 }' | sort)
echo "$exported"
test "$exported" = "$(printf '%s\n' "$@" | sort)"
