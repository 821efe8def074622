#!/bin/sh
# usage: fetch-peers.sh PREFIX
# Gets the benchmark's CPU peers. oneDNN comes from CMAKE_PREFIX_PATH, else from conda-forge into
# PREFIX, else from the system, whose version may be years older. A peer that cannot be had is left
# out, and the benchmark prints the versions that it uses.
set -eu
prefix=$1
install_missing=$(dirname "$0")/install-missing.sh

onednn_is_at_hand() {
    for place in "$prefix" $(echo "${CMAKE_PREFIX_PATH:-}" | tr : ' '); do
        [ -e "$place/include/dnnl.h" ] && return
    done
    return 1
}

onednn_from_conda() {
    conda=$(command -v micromamba || command -v mamba || command -v conda) || return 1
    echo "Installing oneDNN from conda-forge into $prefix" >&2
    # The OpenMP build, so that the benchmark can set its threads.
    "$conda" create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge \
        'onednn=3.*=omp*' >&2
}

onednn_is_at_hand || onednn_from_conda || "$install_missing" onednn ||
    echo "Going on without oneDNN" >&2
"$install_missing" libxsmm || echo "Going on without LIBXSMM" >&2
