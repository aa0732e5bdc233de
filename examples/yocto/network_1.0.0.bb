# A recipe for a project written by:
#   aoti-package model.pt2 --name network --arch 87 -o files/network
# BitBake has never run it. The tests imitate what the cmake class does.
SUMMARY = "The model network, for NVIDIA GPUs"
LICENSE = "CLOSED"

SRC_URI = "file://network"
# From Yocto 5.1 on: S = "${UNPACKDIR}/network"
S = "${WORKDIR}/network"

inherit cmake

# The build host's ptxas, fatbinary and bin2c. cuda-nvcc-native and the driver's libraries below are
# recipes of the meta-tegra layer; with another layer, set CUDA_HOST_BIN to any folder with them.
DEPENDS = "cuda-nvcc-native"
CUDA_HOST_BIN ?= "${STAGING_DIR_NATIVE}/usr/local/cuda-${CUDA_VERSION}/bin"
CUDA_ARCHITECTURES ?= "87"

EXTRA_OECMAKE = " \
    -DCMAKE_CUDA_ARCHITECTURES='${CUDA_ARCHITECTURES}' \
    -DAOTP_PTXAS=${CUDA_HOST_BIN}/ptxas \
    -DAOTP_FATBINARY=${CUDA_HOST_BIN}/fatbinary \
    -DAOTP_BIN2C=${CUDA_HOST_BIN}/bin2c \
"

PACKAGES =+ "${PN}-run"
FILES:${PN}-run = "${bindir}/network-run"

# The library opens libcuda.so.1 at run time, so nothing finds this dependency by itself.
RDEPENDS:${PN} = "tegra-libraries-cuda"
