#!/bin/bash
# Installs what is missing, builds the tool, then packages and builds the example, and runs it if
# there is a GPU. Without root or sudo, everything goes into .tools.
set -euo pipefail
cd "$(dirname "$0")/.."
. tools/dependencies.sh

install_packages "${build_packages[@]}"
install_cuda
cmake --preset release
cmake --build build --target aoti-package

example=build/example
rm -rf $example
mkdir -p $example
cp -r examples/c_package/package $example/package
cc -O2 examples/c_package/train.c -lm -o $example/train
$example/train $example/package
build/aoti-package $example/package -o $example/project
cmake -S $example/project -B $example/build -G Ninja
cmake --build $example/build

run=("$example/build/spiral-run" --input "$example/package/input.safetensors"
  --expect "$example/package/expected.safetensors")
# A discrete GPU, a Jetson, or Windows' Linux subsystem.
if [[ -e /dev/nvidiactl || -e /dev/nvgpu || -e /dev/nvhost-gpu || -e /dev/dxg ]]; then
  "${run[@]}"
else
  echo "There is no GPU here, so the example was built but not run. With one: ${run[*]}"
fi
echo "The tool is build/aoti-package."
if [[ -d .tools/cuda ]]; then
  echo "To build the projects that it writes: export CUDA_HOME=\"$PWD/.tools/cuda\""
fi
