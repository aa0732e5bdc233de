#!/bin/bash
# Builds everything and runs the tests. Those that need a GPU or the corpus say so when skipped.
#   tools/test.sh [--preset release|debug|sanitize] [CTEST OPTION...]
set -euo pipefail
cd "$(dirname "$0")/.."
. tools/dependencies.sh

preset=release
if [[ ${1-} == --preset ]]; then
  preset=${2:?--preset needs a name}
  shift 2
fi
command -v cmake >/dev/null || die "cmake is missing; run tools/setup.sh first"
cmake --preset "$preset"
cmake --build --preset "$preset"
ctest --preset "$preset" --parallel "$(nproc)" "$@"
