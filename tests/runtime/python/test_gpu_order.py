"""Order across libraries, on a GPU. Each scene holds one stream up, and says whether the data was
right all the same. It must be with the module as it is, and must not with one wait cut out."""

import importlib.util
import sys
import unittest

from gpu_rig import BUILT, cupy, torch
from prepare_gpu import WAITS

SLOW_CYCLES = 200_000_000
ROUNDS = 3


def load_probe(folder, alias):
    spec = importlib.util.spec_from_file_location(alias, folder / "probe/__init__.py")
    module = sys.modules[alias] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


class Scene:
    """The probe adds 1 to x. Nothing here allocates device memory or loads a kernel once warm."""

    def __init__(self, module):
        self.model = module.Model()
        self.side, self.other = torch.cuda.Stream(), torch.cuda.Stream()
        self.x, self.seen = torch.zeros(2, 2, 3, 4, device="cuda")
        self.tally = torch.zeros(2, 3, dtype=torch.int16, device="cuda")
        self.cupy_x, self.cupy_tally = cupy.from_dlpack(self.x), cupy.from_dlpack(self.tally)
        self.cycles = self.value = 0

    def play(self, scene, cycles):
        self.cycles = cycles
        self.value += 10  # So that no earlier round's result can pass for this one's.
        self.x.zero_()
        torch.cuda.synchronize()
        right = scene(self)
        torch.cuda.synchronize()
        return right

    def finished_call(self, x, tally=None):
        y, _ = self.model(x, self.tally if tally is None else tally)
        return y

    def late_fill(self, tensor):
        with torch.cuda.stream(self.side):
            torch.cuda._sleep(self.cycles)
            tensor.fill_(self.value)

    def holds(self, tensor, value):
        torch.cuda.synchronize()
        return bool((torch.from_dlpack(tensor) == value).all())

    def result_written_late(self):
        """Through a view that was asked for on another stream than the one that writes."""
        y = self.finished_call(self.x)
        self.late_fill(torch.from_dlpack(y))
        return y


def input_from_torch(s):
    s.late_fill(s.x)
    with torch.cuda.stream(s.side):
        y = s.finished_call(s.x)
    return s.holds(y, s.value + 1)


def input_from_cupy(s):
    s.late_fill(s.x)
    with cupy.cuda.ExternalStream(s.side.cuda_stream):
        y = s.finished_call(s.cupy_x, s.cupy_tally)
    return s.holds(y, s.value + 1)


def inputs_from_both(s):
    s.late_fill(s.x)
    with cupy.cuda.ExternalStream(s.side.cuda_stream), torch.cuda.stream(s.other):
        y = s.finished_call(s.cupy_x)
    return s.holds(y, s.value + 1)


def result_read_at_once(s):
    s.late_fill(s.x)
    with torch.cuda.stream(s.side):
        y = s.finished_call(s.x)
    with torch.cuda.stream(s.other):
        s.seen.copy_(torch.from_dlpack(y))
    return s.holds(s.seen, s.value + 1)


def input_overwritten_at_once(s):
    with torch.cuda.stream(s.side):
        torch.cuda._sleep(s.cycles)
        y = s.finished_call(s.x)
    with torch.cuda.stream(s.other):
        s.x.fill_(s.value)
    return s.holds(y, 1)


def written_result_passed_back(s):
    y = s.result_written_late()
    return s.holds(s.finished_call(y), s.value + 1)


def second_view_passed_back(s):
    y = s.finished_call(s.x)
    first, second = torch.from_dlpack(y), cupy.from_dlpack(y)
    del y
    s.late_fill(first)
    return s.holds(s.finished_call(second[::-1]), s.value + 1)


def dropped_result_still_read(s):
    view = torch.from_dlpack(s.finished_call(s.x))
    address = view.data_ptr()
    with torch.cuda.stream(s.side):
        torch.cuda._sleep(s.cycles)
        s.seen.copy_(view)
    del view
    s.x.fill_(s.value)
    again = s.model(s.x, s.tally)
    assert address == torch.from_dlpack(again[0]).data_ptr(), "the memory was not used again"
    return s.holds(s.seen, 1)


def dropped_result_read_on_a_destroyed_stream(s):
    stream = cupy.cuda.runtime.streamCreateWithFlags(1)
    with torch.cuda.stream(torch.cuda.ExternalStream(stream)):
        view = torch.from_dlpack(s.finished_call(s.x))
        torch.cuda._sleep(s.cycles)
        s.seen.copy_(view)
    cupy.cuda.runtime.streamDestroy(stream)
    del view
    s.x.fill_(s.value)
    s.finished_call(s.x)
    return s.holds(s.seen, 1)


def written_result_copied_to_host(s):
    return s.result_written_late().to_host().tolist()[1][2][3] == s.value


def written_result_exported_again(s):
    y = s.result_written_late()
    with torch.cuda.stream(s.other):
        s.seen.copy_(torch.from_dlpack(y))
    return s.holds(s.seen, s.value)


SCENES = {
    input_from_torch: "asked_stream",
    input_from_cupy: "told_stream",
    inputs_from_both: "told_stream",
    result_read_at_once: "end_of_call",
    input_overwritten_at_once: "end_of_call",
    written_result_passed_back: "exported_input",
    second_view_passed_back: "exported_input",
    dropped_result_still_read: "reused_block",
    dropped_result_read_on_a_destroyed_stream: "reused_block",
    written_result_copied_to_host: "copy",
    written_result_exported_again: "second_export",
}


def right_rounds(module, scene):
    """Each round has a model, and so a pool, of its own: one wait must not stand in for another."""
    right = 0
    for _ in range(ROUNDS):
        stage = Scene(module)
        stage.play(scene, 0)
        stage.model = None
        stage.model = module.Model()
        for _ in range(2):  # Blocks that were never exported, and a graph.
            stage.finished_call(stage.finished_call(stage.cupy_x[::-1]))
        right += stage.play(scene, SLOW_CYCLES)
        del stage
    return right


class Order(unittest.TestCase):
    def test_each_scene_needs_its_wait(self):
        whole = load_probe(BUILT / "site", "whole")
        cut = {wait: load_probe(BUILT / "without" / wait, f"no_{wait}") for wait in WAITS}
        for scene, wait in SCENES.items():
            with self.subTest(scene.__name__):
                with_it, without = right_rounds(whole, scene), right_rounds(cut[wait], scene)
                print(f"{scene.__name__}: {with_it} of {ROUNDS} right; {without} without {wait}")
                self.assertEqual(with_it, ROUNDS)
                self.assertLess(without, ROUNDS)
