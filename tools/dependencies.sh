# shellcheck shell=bash
# Sourced by the other scripts, from the repository's root. It puts .tools on the search paths, and
# defines how to install what is missing on Debian and Ubuntu.

tools=$PWD/.tools
# shellcheck disable=SC2034 # For the scripts that source this one.
build_packages=(gcc g++ libc6-dev cmake ninja-build pkg-config python3 libarchive-dev libjansson-dev
  libelf-dev liblz4-dev libzstd-dev zlib1g-dev nettle-dev libcmocka-dev zstd xz-utils)
# NVIDIA's own wheels of CUDA 13.0, for a machine with no toolkit.
cuda_wheels=(nvidia-cuda-nvcc==13.0.88 nvidia-nvvm==13.0.88 nvidia-cuda-crt==13.0.88
  nvidia-cuda-runtime==13.0.96 nvidia-cuda-cccl==13.0.85)

die() {
  echo "$0: $*" >&2
  exit 1
}

use_local_tools() {
  local usr=$tools/debian/usr lib
  if [[ -d $usr ]]; then
    lib=$usr/lib/$(gcc -print-multiarch)
    export PATH=$usr/bin:$PATH PYTHONPATH=$usr/lib/python3/dist-packages${PYTHONPATH:+:$PYTHONPATH}
    export PKG_CONFIG_PATH=$lib/pkgconfig:$usr/share/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}
    export LD_LIBRARY_PATH=$lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
    # So that the tool finds them, and they each other, outside these scripts too.
    export LDFLAGS="-Wl,--disable-new-dtags,-rpath,'$lib'"
  fi
  if [[ -d $tools/cuda ]]; then
    export PATH=$tools/cuda/bin:$PATH CUDA_HOME=$tools/cuda
  elif ! command -v nvcc >/dev/null; then
    export PATH=$PATH:${CUDA_HOME:-${CUDA_PATH:-/usr/local/cuda}}/bin
  fi
}

is_installed() {
  dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null | grep -qx installed ||
    grep -qsx "$1" "$tools/debian/packages"
}

# Without root: apt only downloads, and the packages are unpacked under .tools/debian.
unpack_packages() {
  local root=$tools/debian apt=$tools/apt file target
  if ! command -v g++ >/dev/null || ! command -v python3 >/dev/null; then
    die "only root can install a compiler and Python; ask for: apt-get install g++ python3"
  fi
  local options=(-q -o Debug::NoLocking=1 -o "Dir::State::Lists=$apt/lists" -o "Dir::Cache=$apt")
  mkdir -p "$apt/lists/partial" "$apt/archives/partial" "$root"
  apt-get "${options[@]}" update
  apt-get "${options[@]}" install -y --download-only --no-install-recommends "$@"
  for file in "$apt"/archives/*.deb; do
    dpkg -x "$file" "$root"
  done
  if [[ -d $root/lib ]]; then # Some packages still keep their libraries there.
    cp -a "$root/lib" "$root/usr" && rm -r "${root:?}/lib"
  fi
  # A libfoo.so may point at a library that is here under another name, or in the system.
  find "$root/usr/lib" -name '*.so' -xtype l | while read -r file; do
    target=$(basename "$(readlink "$file")")
    [[ -e ${file%/*}/$target ]] || target=$(dirname "${file#"$root"}")/$target
    ln -sf "$target" "$file"
  done
  find "$root" -name '*.pc' -type f -exec sed -i "s|=/usr|=${root// /\\\\ }/usr|" {} +
  printf '%s\n' "$@" >>"$root/packages"
  rm -r "$apt"
  use_local_tools
}

install_packages() {
  local missing=() name sudo=()
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu. Going on as if it had what those call: $*" >&2
    return
  fi
  for name in "$@"; do
    is_installed "$name" || missing+=("$name")
  done
  ((${#missing[@]})) || return 0
  echo "Installing ${missing[*]}"
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null || ! { sudo -n true 2>/dev/null || sudo -v; }; then
      unpack_packages "${missing[@]}"
      return
    fi
    sudo=(sudo)
  fi
  "${sudo[@]}" apt-get -qq update
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get -qq install -y --no-install-recommends "${missing[@]}"
}

# install_wheels FOLDER REQUIREMENT...
install_wheels() {
  python3 -m pip --version >/dev/null 2>&1 || install_packages python3-pip
  python3 -m pip install -q --disable-pip-version-check --upgrade --target "$@"
}

install_cuda() {
  local tenths
  tenths=$(nvcc --version 2>/dev/null | sed -n 's/.*release \([0-9]*\)\.\([0-9]\).*/\1\2/p') || true
  ((${tenths:-0} < 121)) || return 0
  echo "No CUDA toolkit of version 12.1 or later is here; putting NVIDIA's compiler in .tools/cuda"
  install_wheels "$tools/cuda-wheels" "${cuda_wheels[@]}"
  ln -sfn cuda-wheels/nvidia/cu13 "$tools/cuda"
  use_local_tools
}

use_local_tools
