#!/bin/bash
# Builds the wheel, installs it beside the oldest PyTorch that it takes and beside the newest there
# is, and exports models with each. It downloads both, and needs the fake driver from tools/test.sh.
set -euo pipefail
cd "$(dirname "$0")/.."
. tools/dependencies.sh

work=$PWD/build/wheel
rm -rf "$work"
install_wheels "$tools/uv" uv
uv() {
  UV_SYSTEM_CERTS=1 "$tools/uv/bin/uv" --quiet "$@"
}

# check NAME 'REQUIREMENT...' TEST...
check() {
  local environment=$work/$1 requirements test
  read -ra requirements <<<"$2"
  shift 2
  uv venv --python python3 "$environment"
  uv pip install --python "$environment" --upgrade "${requirements[@]}" "${wheel}[torch,build]"
  "$environment/bin/python" -c 'import torch; print("PyTorch", torch.__version__)'
  for test in "$@"; do
    PYTHONPATH=$PWD/tests/lib "$environment/bin/python" "tests/tools/python/test_$test.py"
  done
}

uv build --wheel --python python3 --out-dir "$work"
wheel=$(echo "$work"/*.whl)
du -h "$wheel"
check oldest 'torch==2.10.*' export wheel &
oldest=$!
# Not pinned, so that a release whose host code or private names have changed fails here.
check newest 'torch transformers' export models generation comparing examples
wait $oldest
