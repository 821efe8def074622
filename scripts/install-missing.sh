#!/bin/sh
# usage: install-missing.sh GROUP...
# Installs with apt whatever these groups need and this machine lacks.
set -eu

has_command() { command -v "$1" >/dev/null; }
has_header() { echo "#include <$1>" | ${CC:-cc} -fopenmp -E -x c - >/dev/null 2>&1; }
# Other systems lay these out otherwise, and go without their tests.
has_debian_library() { ! has_command apt-get || ls /usr/lib/*/"$1" >/dev/null 2>&1; }
has_pip() { python3 -m pip --version >/dev/null 2>&1; }
has_python_headers() {
    test -e "$(python3 -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h"
}

missing=
# usage: need PACKAGE PROBE...
need() {
    package=$1
    shift
    "$@" || missing="$missing $package"
}

for group; do
    case $group in
    build)
        need cmake has_command cmake
        need libc6-dev has_header stdio.h
        need libomp-dev has_header omp.h
        ;;
    test)
        need libcmocka-dev has_header cmocka.h
        need g++ has_command "${CXX:-c++}"
        need libblas-test has_debian_library blas/xblat3d
        need liblapack-dev has_debian_library lapack/liblapack.so
        ;;
    install)
        need git has_command git
        need pkg-config has_command pkg-config
        ;;
    lint)
        need clang-format has_command clang-format
        need clang-tidy has_command clang-tidy
        # clang-tidy cannot read GCC's omp.h.
        need libomp-dev sh -c 'ls /usr/lib*/llvm*/lib/clang/*/include/omp.h >/dev/null 2>&1 ||
                               ! command -v apt-get >/dev/null'
        ;;
    fuzz)
        need clang has_command clang
        need libclang-rt-dev sh -c 'ls /usr/lib*/llvm*/lib/clang/*/lib/*/libclang_rt.fuzzer* >/dev/null 2>&1'
        need libomp-dev sh -c 'ls /usr/lib*/llvm*/lib/clang/*/include/omp.h >/dev/null 2>&1'
        ;;
    arm)
        need gcc-aarch64-linux-gnu has_command aarch64-linux-gnu-gcc
        need libc6-dev-arm64-cross test -e /usr/aarch64-linux-gnu/include/stdio.h
        need qemu-user has_command qemu-aarch64
        ;;
    onednn) need libdnnl-dev has_header dnnl.h ;;
    libxsmm) need libxsmm-dev has_header libxsmm.h ;;
    pip) need python3-pip has_pip ;;
    python)
        need python3-venv python3 -c 'import ensurepip' 2>/dev/null
        need python3-dev has_python_headers
        ;;
    *)
        echo "install-missing.sh: there is no group named $group" >&2
        exit 2
        ;;
    esac
done
[ -n "$missing" ] || exit 0

sudo=
[ "$(id -u)" = 0 ] || sudo=sudo
if ! has_command apt-get || ! has_command "${sudo:-env}"; then
    echo "Please install these Debian packages, or their equivalents:$missing" >&2
    exit 1
fi
echo "Installing with ${sudo:+sudo }apt-get:$missing" >&2
$sudo apt-get update -qq >&2 || echo "apt-get update failed; trying the lists at hand" >&2
# shellcheck disable=SC2086 # one word for each package
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends $missing >&2
