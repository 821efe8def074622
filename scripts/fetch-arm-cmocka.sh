#!/bin/sh
# usage: fetch-arm-cmocka.sh FOLDER
# Unpacks Debian's arm64 cmocka there. Installing it would add an architecture to the whole system.
set -eu
[ ! -e "$1/usr/include/cmocka.h" ] || exit 0
mkdir -p "$1/lists/partial"
cd "$1"
apt() {
    apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)" \
        -o Dir::State::Lists="$PWD/lists" -o Dir::Cache="$PWD/lists" "$@"
}
apt update
apt download libcmocka0 libcmocka-dev
for package in libcmocka0_*.deb libcmocka-dev_*.deb; do
    dpkg -x "$package" .
done
