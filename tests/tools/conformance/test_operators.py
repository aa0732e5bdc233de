"""A few operators through every stage, on the fake driver, where a kernel writes only zeros."""

import importlib.util
import sys
import unittest

import harness as h
from results import read_results


class Operators(h.CommandCase):
    def stage(self, name, *options):
        words = [h.ROOT / "tools/conformance/conform.py", name, self.root, "--tool", h.TOOL]
        h.run(sys.executable, "-B", *words, "--jobs", "1", *options, env=h.FAKE)
        return {result.name: result.verdict for result in read_results(self.root)}

    def test_each_gets_its_verdict(self):
        self.stage("export", "--only", "cos,zeros_like,equal")
        waiting = {"cos": "packaged", "zeros_like": "packaged", "equal": "not exportable"}
        self.assertEqual(self.stage("package"), waiting)
        self.assertEqual(self.stage("run"), waiting | {"cos": "wrong", "zeros_like": "right"})


if __name__ == "__main__":
    if importlib.util.find_spec("expecttest") is None:
        print("PyTorch's OpInfo list needs the Python package expecttest")
        sys.exit(77)
    unittest.main()
