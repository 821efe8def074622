#!/bin/sh
# usage: fetch-peers.sh PREFIX
# Gets the benchmark's CPU peers. oneDNN and OpenBLAS come from CMAKE_PREFIX_PATH, else from
# conda-forge into PREFIX, else from the system, whose versions may be years older. A peer that
# cannot be had is left out, and the benchmark prints the versions that it uses.
set -eu
prefix=$1
install_missing=$(dirname "$0")/install-missing.sh

# usage: is_at_hand HEADER FOLDER
is_at_hand() {
    for place in "$2" $(echo "${CMAKE_PREFIX_PATH:-}" | tr : ' '); do
        [ -e "$place/include/$1" ] && return
    done
    return 1
}

# usage: from_conda PACKAGE FOLDER
from_conda() {
    conda=$(command -v micromamba || command -v mamba || command -v conda) || return 1
    echo "Installing $1 from conda-forge into $2" >&2
    "$conda" create --quiet --yes --prefix "$2" --override-channels --channel conda-forge "$1" >&2
}

# The OpenMP builds, so that they share the benchmark's threads.
is_at_hand dnnl.h "$prefix" || from_conda 'onednn=3.*=omp*' "$prefix" ||
    "$install_missing" onednn || echo "Going on without oneDNN" >&2
# In a folder of its own, because its package would replace the libgomp beside oneDNN with LLVM's.
is_at_hand openblas_config.h "$prefix/openblas" ||
    from_conda 'openblas=*=openmp*' "$prefix/openblas" ||
    echo "Going on with the system's OpenBLAS, if it has one" >&2
"$install_missing" libxsmm || echo "Going on without LIBXSMM" >&2
