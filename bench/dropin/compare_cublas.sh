#!/bin/sh
# usage: compare_cublas.sh BUILD < CASES, with lines as `BUILD/time_cublas --help` describes
# Times each case without the preload and with it. GEMMEX_CUBLAS=all shows what the rule forgoes.
set -eu
program=$1/time_cublas
dropin=$(realpath "$1/libgemmex_cublas.so")
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
cat >"$scratch/cases"

# One call of each, on all cores, compiles the kernels and shows who serves it.
split -n "l/$(nproc)" "$scratch/cases" "$scratch/part_"
for part in "$scratch"/part_*; do
    GEMMEX_LOG=1 LD_PRELOAD=$dropin "$program" --once <"$part" >"$part.log" 2>&1 &
done
wait
awk 'sub(/^gemm .*algorithm=/, "") { server = $1; next }
     /^0 0$/ { print server ? server : "cuBLAS"; server = ""; next }
     { print >"/dev/stderr" }' "$scratch"/part_*.log >"$scratch/servers"

"$program" <"$scratch/cases" >"$scratch/alone"
LD_PRELOAD=$dropin "$program" <"$scratch/cases" >"$scratch/preloaded"

cd "$scratch"
paste cases alone preloaded servers | awk '
    function cell(alone, preloaded) {
        return sprintf("%9.1f %9.1f %7s", alone, preloaded,
                       alone && preloaded ? sprintf("%.2fx", alone / preloaded) : "refused")
    }
    BEGIN { printf "%-48s %27s %27s\n", "microseconds alone and preloaded", "on a stream", "in a graph" }
    { printf "%-8s %-12s %s %6d %5d %5d %5d %s %s  %s\n", $1, $2, $3, $4, $5, $6, $7,
             cell($8, $10), cell($9, $11), $12 }
    $8 && $10 { group = $12 == "cuBLAS" ? "passed on" : "served"; ratio = $8 / $10
                count[group]++; logs[group] += log(ratio); under[group] += ratio < 0.95
                if (!worst[group] || ratio < worst[group]) worst[group] = ratio }
    END { for (group in count)
              printf "%d %s: on a stream %.2fx in geometric mean, %d under 0.95x, %.2fx at worst\n",
                     count[group], group, exp(logs[group] / count[group]), under[group], worst[group] }'
