#!/bin/sh
# usage: check_install.sh BUILD JOBS
# Installs a finished build, and builds and runs a project outside the checkout against it: by
# find_package, by pkg-config, and by FetchContent from a git URL.
set -eu
root=$(realpath "$(dirname "$0")/..")
build=$(realpath "$1")
jobs=$2
cc=${CC:-cc}
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"
cp -R "$root/tests/install" user
unset LD_LIBRARY_PATH

fail() {
    echo "check_install.sh: $*" >&2
    exit 1
}
quietly() { "$@" >log 2>&1 || { cat log && fail "this failed: $*"; }; }
files_in() { (cd "$1" && find . ! -type d | sort); }
needs_gemmex() { readelf --dynamic "$1" | grep -q 'NEEDED.*\[libgemmex\.so\.[0-9]*\]'; }

# usage: run_both SHARED STATIC, two programs
run_both() {
    needs_gemmex "$1" || fail "$1 does not ask for gemmex by its soname"
    ! needs_gemmex "$2" || fail "$2 needs the shared library"
    quietly "$1"
    quietly "$2"
}

# usage: build_user FOLDER OPTION...
build_user() {
    quietly cmake -S user -B "$@"
    quietly cmake --build "$1" --parallel "$jobs"
    run_both "$1/with_gemmex" "$1/with_gemmex_static"
}

# The archive stands in for the installed tree from here on, so nothing can depend on the prefix.
quietly cmake --install "$build" --prefix installed
quietly cpack --config "$build/CPackConfig.cmake" -B archive
mkdir moved
tar -xzf archive/gemmex-*.tar.gz -C moved --strip-components 1
[ "$(files_in installed)" = "$(files_in moved)" ] || fail "the archive differs from the installation"
rm -r installed
prefix=$folder/moved
libraries=$(dirname "$(find "$prefix" -name libgemmex.a)")
! files_in moved | grep -Ev '^\./(bin/gemmex$|include/gemmex/|lib|share/doc/gemmex/)' ||
    fail "these files should not be installed"
! grep -rIF -e "$root" -e "$build" moved || fail "these lines name the checkout or the build"
quietly moved/bin/gemmex info --device cpu

! nm --extern-only --defined-only "$libraries/libgemmex.a" | grep -E '^[0-9a-f]+ . [A-Za-z_]' |
    grep -Ev ' gxi?_' || fail "these symbols of the static library could clash with a program's"

for header in "$root"/include/gemmex/*.h; do
    echo "#include <gemmex/${header##*/}>" >alone.c
    strict="-pedantic-errors -Wall -Wextra -Werror -fsyntax-only -Imoved/include alone.c"
    quietly $cc -std=c99 $strict
    quietly ${CXX:-c++} -std=c++11 -x c++ $strict
done

build_user found -DCMAKE_PREFIX_PATH="$prefix"

flags() { PKG_CONFIG_LIBDIR=$libraries/pkgconfig pkg-config --cflags --libs "$@" gemmex; }
quietly $cc -std=c99 user/user.c -o shared $(flags) -Wl,-rpath,"$libraries"
quietly $cc -std=c99 user/user.c -o static $(flags --static | sed 's/-lgemmex/-l:libgemmex.a/')
run_both ./shared ./static
if flags --static | grep -q -e -lgomp; then # LLVM's OpenMP has no static library
    quietly $cc -std=c99 user/user.c -o all_static -static $(flags --static)
    quietly ./all_static
fi

# A repository of the working tree, so that what is not yet committed is tested too.
quietly git init --bare --initial-branch main gemmex.git
snapshot() { git --git-dir gemmex.git --work-tree "$root" -c user.name=test -c user.email= "$@"; }
quietly snapshot add --all
quietly snapshot commit --no-gpg-sign --no-verify --message snapshot
url=-DGEMMEX_URL=file://$folder/gemmex.git
build_user fetched "$url" -DCMAKE_C_FLAGS=-O0
quietly cmake --install fetched --prefix parents
[ ! -e parents ] || fail "gemmex adds files to its parent's installation"

# With no word on optimisation from the parent, gemmex optimises itself and nothing else.
quietly cmake fetched -DCMAKE_C_FLAGS= -DCMAKE_EXPORT_COMPILE_COMMANDS=ON
optimises() { grep -q -e "-O3 .*/$1\"" fetched/compile_commands.json; }
optimises gemm_run.c || fail "gemmex is not optimised in a project with no build type"
! optimises user.c || fail "gemmex changes its parent's flags"

echo "The installed package works by find_package and pkg-config, and the sources by FetchContent."
