"""Finds a GPU of this machine to tune on.

The driver is asked from a process of its own, which runs this file: it reads CUDA_VISIBLE_DEVICES
only once, and a process that has opened it can no longer fork workers that use it.
"""

import ctypes
import os
import subprocess
import sys

CAPABILITY_MAJOR, CAPABILITY_MINOR = 75, 76  # Of CUdevice_attribute.


def find_device(number: int) -> str | None:
    """The CUDA_VISIBLE_DEVICES that leaves just one GPU of that compute capability, if any."""
    done = subprocess.run([sys.executable, "-I", __file__], capture_output=True, text=True)
    numbers = done.stdout.split()
    if str(number) not in numbers:
        return None
    index, visible = numbers.index(str(number)), os.environ.get("CUDA_VISIBLE_DEVICES")
    return visible.split(",")[index] if visible else str(index)


def _print_capabilities() -> None:
    driver = ctypes.CDLL("libcuda.so.1")
    count, device, major, minor = (ctypes.c_int() for _ in range(4))
    if driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count)):
        return
    for index in range(count.value):
        driver.cuDeviceGet(ctypes.byref(device), index)
        driver.cuDeviceGetAttribute(ctypes.byref(major), CAPABILITY_MAJOR, device)
        driver.cuDeviceGetAttribute(ctypes.byref(minor), CAPABILITY_MINOR, device)
        print(10 * major.value + minor.value)


if __name__ == "__main__":
    _print_capabilities()
