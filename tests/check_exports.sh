#!/bin/sh
# usage: check_exports.sh LIBRARY HEADERS, a folder
# The library must export exactly the functions that the headers declare.
set -eu
exported=$(nm --dynamic --defined-only "$1" | awk '{ print $3 }' | sort)
declared=$(sed -n 's/^GX_API .*[ *]\(gx_[a-z0-9_]*\)(.*/\1/p' "$2"/*.h | sort)
if [ -z "$declared" ] || [ "$exported" != "$declared" ]; then
    echo "exported but not declared, or declared but not exported:"
    printf '%s\n' "$exported" "$declared" | sort | uniq -u
    exit 1
fi
