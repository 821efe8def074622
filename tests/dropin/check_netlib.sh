#!/bin/sh
# usage: check_netlib.sh DROPIN FOLDER LETTER DTYPE
# Runs the GEMM parts of netlib's two level-3 testers in FOLDER, for the type of that letter.
set -eu
dropin=$1 folder=$2 letter=$3 dtype=$4
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
cd "$scratch"

# usage: check TESTER INPUT PASSES, where PASSES counts the error exits and each order
check() {
    # 65 is the most that the testers have room for.
    sed -E -e 's/^.*(NUMBER OF VALUES OF N)$/6 \1/' \
        -e '/NUMBER/!s/^.*(VALUES OF N)$/0 1 2 7 17 65 \1/' \
        -e '/gemm /I!s/ T PUT F/ F PUT F/' "$folder/$2" >input
    rm -f calls.log ./*.out
    # The testers need their own BLAS, whichever the system prefers.
    LD_LIBRARY_PATH=$folder LD_PRELOAD=$dropin GEMMEX_LOG=calls.log "$folder/$1" <input >printed.out
    cat ./*.out >report
    cat report
    if grep -qE '\*\*\*\*|FAIL|SUSPECT' report; then exit 1; fi
    test "$(grep -ci 'gemm  *PASSED' report)" = "$3"

    # Of the 6^3 sizes, 5^2 * 6 have a C, each in 9 layouts and with 9 pairs of scalars. Beta is 1
    # in 3 of those, which return at once if k is 0, as does the one with an alpha of 0.
    expected=$((($3 - 1) * 25 * 9 * (5 * 8 + 6)))
    served=$(grep -c "^gemm a=$dtype" calls.log)
    echo "gemmex served $served calls of $expected"
    test "$served" = "$expected"
}

check "xblat3$letter" "${letter}blat3.in" 2
check "x${letter}cblat3" "${letter}in3" 3
