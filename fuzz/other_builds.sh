#!/usr/bin/env bash
# Builds the native code with clang, and for ARM, and checks that both give the bits of the installed build.
# It needs Debian with clang, g++-aarch64-linux-gnu and qemu-user, and a .venv of Debian's version of Python.
set -euo pipefail
cd "$(dirname "$0")/.."
python=.venv/bin/python
out=build/others
version=$($python -c 'import sys; print("%d.%d" % sys.version_info[:2])')

build_with() {
  CXX=$1 $python -m pip install --quiet --no-deps --upgrade --target "$out/$1" \
    -Cbuild-dir="$out/cmake-$1" -Cinstall.strip=false .
}

# Unpacks Debian's Python for ARM, with NumPy, into a folder. The system's own packages are left alone.
unpack_arm_python() {
  mkdir -p "$1"/apt/{lists,archives}/partial
  touch "$1/apt/status"
  apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures::=arm64 -o Debug::NoLocking=1
    -o Dir::State="$1/apt" -o Dir::State::status="$1/apt/status" -o Dir::Cache="$1/apt")
  "${apt[@]}" update
  "${apt[@]}" install --download-only --no-install-recommends "python$version" libstdc++6
  for package in "$1"/apt/archives/*.deb; do dpkg --extract "$package" "$1"; done
  $python -m pip install --quiet --only-binary :all: --platform manylinux_2_28_aarch64 --target "$1/site" numpy
}

mkdir -p $out
$python fuzz/replay.py record $out/calls

build_with clang++
$python fuzz/replay.py check $out/calls $out/clang++/hitmiss/_native*.so

# Python's headers are the same for both processors, so only the compiler changes.
build_with aarch64-linux-gnu-g++
arm=$PWD/$out/arm
test -d "$arm/site" || unpack_arm_python "$arm"
PYTHONPATH=$arm/site qemu-aarch64 -L "$arm" "$arm/usr/bin/python$version" \
  fuzz/replay.py check $out/calls $out/aarch64-linux-gnu-g++/hitmiss/_native*.so
