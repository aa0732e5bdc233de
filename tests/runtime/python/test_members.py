"""Names, methods, saved state, new weights, memory and mapped buffers, on the fake driver."""

import gc
import mmap
import os
import re
from pathlib import Path

import numpy
from fake_rig import Case, X, calls, probe
from harness import ROOT, TOOL, run, write_probe

WORK = Path(os.environ["AOTP_WORK"])


def setUpModule():
    source = write_probe(WORK / "retrained source", bias=5)
    run(TOOL, source, "-o", WORK / "retrained", "--name=probe", "--weights=file", "--force")


class Members(Case):
    retrained = WORK / "retrained/models/probe/probe.weights"

    def count(self, model):
        return model(X, self.tally).calls.tolist()

    def test_results_are_a_tuple_with_names(self):
        y, count = results = self.model(X, self.tally)
        self.assertEqual((results, results[1:]), ((y, count), (count,)))
        self.assertEqual([results.y, results["calls"], results["output0"]], [y, count, y])
        self.assertEqual(results._asdict(), {"y": y, "calls": count})
        self.assertRaises(KeyError, lambda: results["z"])
        self.assertRaisesRegex(AttributeError, r"'z', only \('y', 'calls'\)", lambda: results.z)

    def test_a_method_shares_the_state_and_keeps_the_model_alive(self):
        self.assertEqual((self.model.methods, self.model.metadata), (("forward",), {}))
        forward = self.model.method("forward").method("forward")
        self.assertEqual([self.count(self.model), self.count(forward)], [1, 2])
        self.model = None
        gc.collect()
        self.assertEqual(self.count(forward), 3)
        with self.assertRaisesRegex(ValueError, r"no method 'decode', only \('forward',\)"):
            forward.method("decode")
        self.assertRaises(TypeError, forward.method, 0)

    def test_state_is_saved_and_restored(self):
        self.count(self.model)
        state, other = self.model.save_state(), probe.Model()
        other.restore_state(bytearray(state))
        self.assertEqual(self.count(other), 2)
        for wrong in state[:-1], state[:-1] + bytes([state[-1] ^ 1]), b"":
            self.assertRaisesRegex(ValueError, "^probe: ", other.restore_state, wrong)
        self.assertEqual(self.count(other), 3)

    def test_weights_change_and_the_state_stays(self):
        self.count(self.model)
        self.model.update(self.retrained)
        with self.assertRaisesRegex(probe.Error, "no weights file") as caught:
            self.model.update(weights=__file__)
        self.assertEqual(caught.exception.status, "weights")
        self.assert_holds(self.y(X), X + 5)
        self.model.update()
        self.assert_holds(self.y(X), X + 1)
        self.assertEqual(self.count(self.model), 4)

    def test_memory_stays_within_the_budget(self):
        kept = self.model(X, self.tally)
        held, budget = self.model.memory(), self.model.budget
        self.assertEqual((held["weights"], held["total"]), (budget["weights"], 768))
        self.assertTrue(all(held[kind] <= budget[kind] for kind in budget), (held, budget))
        self.assertEqual((held["tensors"], held["driver"]), (256 * 2 * len(kept), 0))

    def test_a_mapped_buffer_is_not_uploaded(self):
        memory = mmap.mmap(-1, 4096)
        frame = numpy.frombuffer(memory, "float32")[:30].reshape(2, 3, 5)[:, ::-1, :4]
        tally = numpy.frombuffer(memory, "int16")[512:518].reshape(2, 3)
        frame[...] = X
        for direct, uploads in (True, 0), (False, 2), (None, 2):
            with self.model.map(memory, direct=direct):
                before = calls("cuMemcpyHtoDAsync_v2")
                self.assert_holds(self.model(frame, tally).y, X + 1)
                self.assertEqual(calls("cuMemcpyHtoDAsync_v2") - before, uploads)
        self.assertEqual(tally[1, 2], 15)

    def test_a_mapping_holds_its_buffer_and_its_model(self):
        memory = bytearray(4096)
        mapping, self.model = self.model.map(memory), None
        self.assertRaises(BufferError, memory.clear)
        mapping.close()
        mapping.close()
        memory.clear()
        for wrong in b"read-only", X[..., ::2], memory:
            self.assertRaisesRegex(BufferError, "whole, writable", probe.Model().map, wrong)

    def test_the_manuals_samples_run(self):
        text = (ROOT / "docs/python.md").read_text().split("## Names")[1]
        text = text.replace("retrained.weights", str(self.retrained))
        names = {"model": self.model, "x": X, "tally": self.tally, "numpy": numpy}
        samples = re.findall(r"(?s)```python\n(.*?)```", text)
        for sample in samples:
            exec(re.sub(r'"(prefill|decode)"', '"forward"', sample), names)
        self.assertEqual(len(samples), 4)
