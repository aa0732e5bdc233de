"""What the GPU tests share. Importing it skips them without a GPU, PyTorch and CuPy.

AOTP_PYTHON_BUILT names a folder from prepare_gpu.py; without it, AOTP_TOOL builds one.
"""

import atexit
import os
import shutil
import sys
import tempfile
import unittest
from pathlib import Path

from prepare_gpu import prepare

# Streams that share a hardware queue would hide a missing wait.
os.environ["CUDA_DEVICE_MAX_CONNECTIONS"] = "32"
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
try:
    import cupy
    import torch
except ImportError as error:
    raise unittest.SkipTest(f"needs a GPU, PyTorch and CuPy: {error}") from None
if not torch.cuda.is_available():
    raise unittest.SkipTest("needs a GPU")

__all__ = ["BUILT", "CORPUS", "cupy", "torch"]

CORPUS = Path(os.environ["AOTP_CORPUS"])
if "AOTP_PYTHON_BUILT" in os.environ:
    BUILT = Path(os.environ["AOTP_PYTHON_BUILT"])
else:
    BUILT = Path(tempfile.mkdtemp(prefix="aotp-python-"))
    atexit.register(shutil.rmtree, BUILT)
    os.environ["CUDAARCHS"] = "{}{}".format(*torch.cuda.get_device_capability())
    prepare(Path(os.environ["AOTP_TOOL"]), CORPUS, BUILT)
sys.path.insert(0, str(BUILT / "site"))
