#!/bin/sh
# usage: with-nvrtc.sh [--always] FOLDER COMMAND...
# Runs COMMAND with NVRTC on its library path. If NVRTC is missing, it is first installed into
# FOLDER from NVIDIA's wheel: on a machine with an NVIDIA driver, or on any with --always.
set -eu

always=false
if [ "$1" = --always ]; then
    always=true
    shift
fi
folder=$(realpath -m "$1")
shift

# usage: loadable NAME, for a library whose file name starts with NAME
loadable() {
    PATH=$PATH:/sbin:/usr/sbin ldconfig -p | grep -qF "$1" && return
    for place in $(echo "${LD_LIBRARY_PATH:-}" | tr : ' ') /usr/local/cuda/lib64; do
        for file in "$place/$1"*; do
            [ -e "$file" ] && return
        done
    done
    return 1
}

fetched() { find "$folder" -name 'libnvrtc.so.*' -printf '%h\n' -quit 2>/dev/null || true; }

if ! loadable libnvrtc.so.1 && { $always || loadable libcuda.so.1; }; then
    if [ -z "$(fetched)" ]; then
        wheel=nvidia-cuda-nvrtc
        # A driver cannot load code from a later major version.
        if nvidia-smi 2>/dev/null | grep -q 'CUDA Version: 12'; then wheel=$wheel-cu12; fi
        "$(dirname "$0")/install-missing.sh" pip
        echo "Installing $wheel into $folder" >&2
        python3 -m pip install --quiet --upgrade --only-binary :all: --target "$folder" "$wheel" >&2
    fi
    LD_LIBRARY_PATH=$(fetched)${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
    export LD_LIBRARY_PATH
fi
exec "$@"
