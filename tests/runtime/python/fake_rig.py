"""What the tests of `probe` on the fake driver share. It adds 1 to x, and STEPS to tally."""

import ctypes
import gc
import importlib
import os
import sys
import unittest

import numpy
from peer import Peer, cuda

sys.path.insert(0, os.path.join(os.environ["AOTP_WORK"], "site"))
probe = importlib.import_module("probe")
play = ctypes.CDLL(os.environ["AOTP_PLAY"])
X = numpy.arange(24, dtype="float32").reshape(2, 3, 4)
STEPS = numpy.arange(6, dtype="int16").reshape(2, 3)
OUT_OF_MEMORY, ILLEGAL_ADDRESS, UNKNOWN = 2, 700, 999


def calls(entry):
    return cuda.fake_calls(entry.encode())


def fail(entry, nth, result):
    cuda.fake_fail(entry and entry.encode(), ctypes.c_size_t(nth), result)


class Case(unittest.TestCase):
    """Every test must end with no fault, no leak and no tensor still exported."""

    memory_bytes = 0

    def setUp(self):
        play.play_start(ctypes.c_size_t(self.memory_bytes))
        self.peer, self.model, self.tally = Peer(), probe.Model(), numpy.zeros_like(STEPS)

    def tearDown(self):
        self.model = None
        gc.collect()
        self.peer.close()
        self.assertEqual((cuda.fake_faults(), cuda.fake_leaks(), self.peer.exported), (0, 0, {}))

    def y(self, x):
        return self.model(x, self.tally)[0]

    def assert_holds(self, result, want):
        self.assertEqual(result.tolist(), want.tolist())
