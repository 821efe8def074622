#!/bin/sh
# usage: check_package.sh PYTHON, which has the build package
# Builds the sdist and from it the wheel, which must work where nothing else is installed.
set -eu
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
# Unoptimised, to save time: the other Python tests run the same extension, optimised.
"$1" -m build --outdir "$folder" -C cmake.define.CMAKE_C_FLAGS_RELEASE=-O0 "$(dirname "$0")/.." \
    >"$folder/log" 2>&1 || { cat "$folder/log"; exit 1; }
cd "$folder"
"$1" -c 'import sys, zipfile; print(*zipfile.ZipFile(sys.argv[1]).namelist(), sep="\n")' \
    gemmex-*.whl >files
! grep -Ev '^gemmex(/|-.*\.dist-info/)' files || { echo "The wheel should not hold these."; exit 1; }
"$1" -m venv bare
bare/bin/pip install --quiet --no-index gemmex-*-cp311-abi3-*.whl
ls bare/lib/*/site-packages/gemmex/py.typed bare/lib/*/site-packages/gemmex/_native.pyi >/dev/null
bare/bin/python -c 'import gemmex; assert gemmex.algorithms()'
bare/bin/pip install --quiet numpy
bare/bin/python -c 'import gemmex, numpy; v = numpy.int8([100, 100]); assert gemmex.matmul(v, v) == 20000'
echo "The wheel works:" gemmex-*.whl
