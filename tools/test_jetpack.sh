#!/bin/bash
# Builds generated projects with JetPack 6's versions of Python, pip, NumPy, CMake and CUDA, and runs
# them on the fake driver as an Orin. micromamba fetches those. It needs the build of tools/test.sh.
set -euo pipefail
cd "$(dirname "$0")/.."
. tools/dependencies.sh

if ! command -v micromamba >/dev/null; then
  echo "Skipped: JetPack 6's versions are fetched by micromamba, which is not installed."
  exit 0
fi
root=$PWD jetpack=$tools/jetpack work=$PWD/build/jetpack
[[ -d $jetpack ]] || micromamba create -q -y -p "$jetpack" --override-channels -c conda-forge \
  python=3.10 pip=22.0 numpy=1.21 cmake=3.22 cuda-nvcc-tools=12.6
rm -rf "$work"
mkdir -p "$work"
export PATH=$jetpack/bin:$PATH CUDA_HOME=$jetpack PYTHONPATH=$root/tests/lib
export FAKE_CUDA_VERSION=12060 PYTHONDONTWRITEBYTECODE=1

AOTP_WORK=$work python tests/jetpack/test_jetpack.py
cd tests/runtime/python
LD_LIBRARY_PATH=$root/build/tests/fake_driver/lib AOTP_WORK=$work \
  AOTP_PLAY=$root/build/tests/runtime/python/libpython_play.so python -m unittest test_numpy
