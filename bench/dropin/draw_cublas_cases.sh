#!/bin/sh
# usage: draw_cublas_cases.sh COUNT SEED [TYPE...]
# Prints cases for compare_cublas.sh: lone products, batches, and large batches of small matrices.
set -eu
count=$1 seed=$2
shift 2
awk -v count="$count" -v state="$seed" -v names="${*:-i8 i8 f16 bf16 f32 tf32 emulated f64 c64}" '
    # Each awk has another rand().
    function uniform() { state = state * 48271 % 2147483647; return state / 2147483647 }
    function between(low, high) { return int(low * exp(uniform() * log((high + 1) / low))) }
    function side(low, high) { return int((between(low, high) + step - 1) / step) * step }
    function letter() { return uniform() < 0.5 ? "N" : "T" }
    BEGIN {
        types = split(names, type)
        for (i = 0; i < count; i++) {
            do {
                step = uniform() < 0.4 ? 16 : 2 ^ int(3 * uniform())
                kind = i % 3
                batch = kind == 0 ? 1 : kind == 1 ? between(2, 512) : between(64, 65536)
                low = kind == 0 ? 32 : kind == 1 ? 16 : 2
                high = kind == 0 ? 8192 : kind == 1 ? 2048 : 96
                m = side(low, high); n = side(low, high); k = side(low, kind == 2 ? 256 : high)
            } while (batch * m * n * k > 2 ^ 35 || batch * (m * n + m * k + n * k) > 2 ^ 26)
            print kind == 0 ? "single" : uniform() < 0.25 ? "pointers" : "strided",
                  type[1 + int(i * types / count)], letter() letter(), batch, m, n, k
        }
    }'
