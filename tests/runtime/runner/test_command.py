"""Drives toy-run, the runner built on the toy model of tests/runtime, as a user would."""

import io
import json
import os
import re
import struct
import subprocess
import sys
import tempfile
import unittest
import zipfile
from pathlib import Path
from unittest import mock

try:
    import numpy
except ImportError:
    numpy = None

RUNNER = sys.argv.pop(1)
X = [float(i + 1) for i in range(8)]


def answer(nth):
    return [x + 1100 + nth * (x + i) for i, x in enumerate(X)]


class RunnerCase(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.x = self.save(input0=X)

    def save(self, dtype="F32", **tensors):
        header, data = {}, b""
        for name, values in tensors.items():
            offsets = [len(data), len(data) + 4 * len(values)]
            header[name] = {"dtype": dtype, "shape": [len(values) // 4, 4], "data_offsets": offsets}
            data += struct.pack(f"<{len(values)}f", *values)
        text = json.dumps(header).encode()
        return self.file(struct.pack("<Q", len(text)) + text + data)

    def file(self, data):
        path = self.folder / f"{len(os.listdir(self.folder))}.safetensors"
        path.write_bytes(data)
        return path

    def check(self, status, pattern, *args, **env):
        env = {**os.environ, "FAKE_CUDA_STRICT": "1", **env}
        done = subprocess.run([RUNNER, *args], env=env, capture_output=True, text=True)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        self.assertRegex(done.stdout + done.stderr, pattern)
        return done.stdout


class Runner(RunnerCase):
    def two_runs(self):
        first, second = self.save(output0=answer(1)), self.save(output0=answer(2))
        return ["--input", self.x, "--expect", first, "--input", self.x, "--expect", second]

    def test_runs_share_one_instance_and_repeat_from_fresh_state(self):
        pattern = r"run 1 output0 F32\[2, 4\]: ok, error 0,.*\n3 passes gave the same bits"
        self.check(0, pattern, *self.two_runs(), "--repeat", "3", "--tolerance", "0")

    def test_other_bits_fail_a_repeat(self):
        self.check(1, "other bits in pass 2", "--input", self.x, "--repeat", "2", TOY="unsteady")

    def test_a_wrong_answer_fails_and_is_not_timed(self):
        args = ["--input", self.x, "--expect", self.save(output0=answer(2))]
        self.assertNotIn("run_us", self.check(1, "FAILED, error 0.008", *args, "--bench"))
        self.check(0, "ok", *args, "--tolerance", "0.01")

    def test_a_run_may_have_its_own_tolerance(self):
        wrong = ["--input", self.x, "--expect", self.save(output0=answer(3))]
        loose = [*wrong, "--max-error", "0.1"]
        self.check(1, r"ok, .*tolerance 0.1 \(y\)\n.*FAILED, .*tolerance 0.0001", *loose, *wrong)
        self.check(0, r"tolerance 0.1 .*\n.*tolerance 0.2", *loose, *wrong, "--tolerance", "0.2")
        self.check(1, "FAILED", "--tolerance", "1", *wrong, "--max-error", "0")

    def test_only_a_missing_gpu_is_skipped_and_only_on_request(self):
        args = ["--input", self.x, "--skip-without-gpu"]
        self.check(1, "NO_DEVICE", *args[:2], FAKE_CUDA_DEVICES="0")
        self.check(77, "NO_DEVICE", *args, FAKE_CUDA_DEVICES="0")
        self.check(1, r"\(sm_87\)", *args, FAKE_CUDA_ARCH="87")
        self.check(1, "cuInit failed", *args, FAKE_CUDA_FAIL="cuInit")
        self.check(1, "no weights file", *args, "--weights", self.x)
        self.check(0, "output0", *args)

    def test_the_expected_file_must_match_the_outputs(self):
        for cause, tensors in {
            "no tensor named 'output0' or 'y', only 'other' ": {"other": X},
            "only 'a', 'b', '[?]', 'c' and more": dict.fromkeys("ab\x1bcd", X),
            "it has output1": {"output0": answer(1), "output1": X},
            r"F32\[1, 4\] was expected": {"output0": X[:4]},
        }.items():
            self.check(1, cause, "--input", self.x, "--expect", self.save(**tensors))

    def test_kept_outputs_are_not_compared(self):
        args = ["--input", self.x, "--expect", self.save()]
        self.check(0, r"run 1 output0 F32\[2, 4\] \(y\)", "--kept", "1", *args, *args)
        self.check(1, "more than the model's 1 outputs", "--kept", "2", *args)

    def test_outputs_are_written(self):
        path = self.folder / "out"
        self.check(0, "output0", "--input", self.save(x=X), "--output", path)
        data = path.read_bytes()
        start = 8 + struct.unpack_from("<Q", data)[0]
        entry = {"dtype": "F32", "shape": [2, 4], "data_offsets": [0, 32]}
        self.assertEqual(json.loads(data[8:start]), {"output0": entry})
        self.assertEqual(list(struct.unpack("<8f", data[start:])), answer(1))
        self.check(0, "output0", "--input", self.x, "--output", path, "--named")
        self.assertIn(b'{"y":{"dtype"', path.read_bytes())
        self.check(0, "ok", "--input", self.x, "--expect", path)
        self.check(1, "No space left", "--input", self.x, "--output", "/dev/full")

    def test_a_long_input_may_come_through_a_pipe(self):
        data = self.save(padding=X * 9000, input0=X).read_bytes()
        command = [RUNNER, "--input", "/dev/stdin", "--expect", self.save(output0=answer(1))]
        done = subprocess.run(command, input=data, capture_output=True)
        self.assertEqual(done.returncode, 0, done.stderr)

    def test_an_empty_batch_passes(self):
        args = ["--input", self.save(input0=[]), "--expect", self.save(output0=[])]
        self.check(0, r"F32\[0, 4\]: ok", *args)

    def test_files_are_row_major_whatever_the_model_uses(self):
        args = ["--input", self.x, "--expect", self.save(output0=[x + 100 for x in X])]
        doubled = self.save(input0=[2 * x for x in X])
        more = ["--written", doubled, "--repeat", "2", "--profile"]
        self.check(0, "input0 afterwards: ok", *args, *more, TOY="transposed")
        self.check(1, "input0 afterwards: FAILED", *args, "--written", self.x, TOY="transposed")

    def test_complex128_is_kept_as_pairs_of_float64(self):
        entry = {"dtype": "F64", "shape": [1, 4, 2], "data_offsets": [0, 64]}
        text = json.dumps({"input0": entry}).encode()
        given, out = self.file(struct.pack("<Q", len(text)) + text + bytes(64)), self.folder / "out"
        self.check(0, r"C128\[1, 4\]", "--input", given, "--output", out, TOY="complex")
        self.assertIn(b'"dtype":"F64","shape":[1, 4, 2]', out.read_bytes())
        self.check(0, "ok", "--input", given, "--expect", out, TOY="complex")

    def test_a_broadcast_input_must_repeat(self):
        self.check(0, "output0", "--input", self.save(input0=X[:4] * 2), TOY="broadcast")
        self.check(1, "values must repeat", "--input", self.x, TOY="broadcast")

    def test_bench_prints_its_figures_and_keeps_the_answers(self):
        pattern = r"first_output_ms=[\d.]+\nrun_us=[\d.]+\nruns_per_second=\d+\n"
        self.check(0, pattern, "--bench", "--threads", "2", *self.two_runs())

    def test_profile_names_the_operators(self):
        pattern = r"3 +1\.00 +25\.0% .* memory +aten\.add_ \[add_waiting\]"
        self.check(0, pattern, "--input", self.x, "--profile")

    def both_methods(self):
        total = self.save(output0=[2 * (1000 + x + i) for i, x in enumerate(X[:4])])
        peek = ["--input", self.save(), "--expect", total]
        return ["--input", self.x, "--method", "peek", *peek, *peek]

    def test_a_method_holds_for_the_inputs_after_it_and_shares_the_state(self):
        again = ["--method", "add", "--input", self.x, "--expect", self.save(output0=answer(2))]
        args = [*self.both_methods(), *again, "--repeat", "2", "--bench"]
        said = self.check(0, r"run 2 output0 F32\[1, 4\]: ok", *args, TOY="methods")
        self.assertEqual(re.findall("run_us(.*)=", said), ["", "[peek]", "[add]"])
        self.check(2, "no method 'poke', only add, peek", "--method", "poke", TOY="methods")
        self.check(0, "--method peek\n  output0.*\nMetadata:\n  version: 3", "-h", TOY="methods")
        self.check(0, "output0", "--method", "forward", "--input", self.x)

    def test_state_is_saved_and_restored(self):
        state = self.folder / "state"
        second = ["--restore-state", state, *self.two_runs()[4:]]
        self.check(0, "ok", "--input", self.x, "--save-state", state, *second, *second)
        self.check(0, "2 passes", *second, "--repeat", "2", "--bench")
        for cause, path in {
            "No such file": self.folder / "missing",
            "Is a directory": self.folder,
            "state": self.file(state.read_bytes()[:-1]),
        }.items():
            self.check(1, f"{path}: .*{cause}", "--restore-state", path, "--input", self.x)
        self.check(1, "No space left", "--input", self.x, "--save-state", "/dev/full")

    def test_weights_change_between_runs_and_the_state_stays(self):
        other = self.folder / "other"
        want = self.save(output0=[y - i for i, y in enumerate(answer(2))])
        args = [*self.two_runs()[:4], "--update-weights", other, "--input", self.x]
        self.check(0, "2 passes", *args, "--expect", want, "--repeat=2", TOY_WEIGHTS=other)
        self.check(1, "no weights file", "--update-weights", self.x, "--input", self.x)

    def test_profile_and_trace_give_shares_of_the_limits(self):
        path = self.folder / "trace"
        args = [*self.both_methods(), "--profile", "--trace", path]
        said = self.check(0, r'535\.00 .* 50% half +a "peek"', *args, TOY="methods")
        self.assertRegex(said, r"\nroofline_us=0.50 arithmetic_us=0.50 memory_us=.* distance=\d")
        events = json.loads(path.read_text())["traceEvents"]
        steps = [(e["tid"], round(e["ts"]), e["dur"]) for e in events if e["ph"] == "X"]
        self.assertEqual(steps, [(1, 0, 1), (1, 1, 1), (1, 2, 1), (1, 3, 1), (2, 0, 1)])
        self.assertEqual((events[-1]["name"], events[-1]["args"]["limit"]), ('a "peek"', "half"))
        self.check(0, r"10% memory", "--input", self.x, "--profile", "--bandwidth", "10.88")
        self.check(1, "No space left", "--input", self.x, "--trace", "/dev/full")

    def test_fewer_multiprocessors_lower_the_arithmetic_limit(self):
        args = [*self.both_methods(), "--multiprocessors", "12", "--profile"]
        self.check(0, r"(?s)multiprocessors=16\n.*arithmetic_us=4.12", *args, TOY="methods")
        self.check(1, "132", "--input", self.x, "--multiprocessors", "133")

    def test_memory_meets_the_prediction_at_the_bounds(self):
        for values, held in (X, 4672), (X * 32, 8192):
            args = ["--input", self.save(x=values), "--memory"]
            pattern = rf"gpu_bytes={held}\ndriver_bytes=\d+\npredicted_bytes=8192"
            self.check(0, pattern, *args, TOY="methods")

    def test_tuning_finds_the_fastest_variant_for_each_size(self):
        path = self.folder / "tuning"
        args = ["--input", self.x, "--input", self.save(x=X[:4]), "--input", self.x, "--tune", path]
        self.check(1, "FAILED", *args, "--expect", self.save(y=X), TOY="tunable")
        self.assertFalse(path.exists())
        pattern = r"(?s)untuned_us=9900.00 tuned_us=8000.00.*\nrun_us=8000.00"
        self.check(0, pattern, *args, "--bench", TOY="tunable")
        self.assertEqual(
            path.read_text().splitlines(),
            [
                "aoti-package tuning 1 0000000000746f79",
                "# A run is 1900.0 us faster than with add/1.",
                "sm_90/132 add 8 = add/2",
                "sm_90/132 add 4 = add/1",
            ],
        )
        self.check(0, "No step of these runs has variants", *args)
        self.check(1, "No space left", "--input", self.x, "--tune", "/dev/full")

    def test_optimisations_turn_off(self):
        log = self.folder / "log"
        for option, absent in {"overlap,early-launch": "AddDependencies", "graph": "Graph"}.items():
            self.check(0, "output0", "--input", self.x, "--disable", option, FAKE_CUDA_LOG=log)
            self.assertEqual(len(re.findall("launch add", log.read_text())), 5)
            self.assertNotIn(absent, log.read_text())

    def test_bad_inputs_are_refused_before_the_gpu_is_opened(self):
        for cause, path in {
            "No such file": self.folder / "missing",
            "Is a directory": self.folder,
            "no safetensors, .npy or .npz file": __file__,
            "is empty": "/dev/null",
            "Git LFS": self.file(b"version https://git-lfs.github.com/spec/v1\n"),
            "or is cut short": "/dev/zero",
            "has type I32, where it must be F32": self.save("I32", input0=X),
            "size 80 in dimension 0, where 0 to 64": self.save(input0=X * 40),
            "it has input1": self.save(input0=X, input1=X),
        }.items():
            pattern = f"toy-run: {re.escape(str(path))}: .*{cause}"
            self.check(1, pattern, "--input", path, FAKE_CUDA_DEVICES="0")

    def test_load_and_run_errors_are_shown(self):
        self.check(1, "for device 3", "--input", self.x, "--device", "3")
        self.check(1, "it is no weights file", "--input", self.x, "--weights", self.x)
        self.check(1, r"\(sm_87\)", "--input", self.x, FAKE_CUDA_ARCH="87")
        for call in ("1", "2"):  # In the run that gives the answer, and in the benchmark.
            env = {"FAKE_CUDA_FAIL": "cuGraphLaunch", "FAKE_CUDA_FAIL_AT": call}
            self.check(1, "cuGraphLaunch failed", "--input", self.x, "--bench", **env)

    def test_usage(self):
        self.check(0, r"(?s)Usage: toy-run.*input0: F32\[0 to 64, 4\]", "--help")
        for args in (
            "",
            "--expect a --input b",
            "--input a --output b --output c",
            "--input a b",
            "--input a --tolerance nan",
            "--max-error 1 --input a",
            "--input a --max-error 1 --max-error 2",
            "--input a --max-error -1",
            "--input a --repeat 0",
            "--input a --seed -1",
            "--input a --seed 18446744073709551616",
            "--input a --threads 2",
            "--input a --disable speed",
            "--input a --method forward",
            "--input a --restore-state b",
            "--update-weights a --update-weights b --input c",
            "--save-state a --input b",
            "--input a --multiprocessors 0",
            "--input a --fast",
        ):
            self.check(2, "toy-run: .*\nTry 'toy-run --help'", *args.split())


@unittest.skipUnless(numpy, "needs NumPy")
class NumPyFiles(RunnerCase):
    def saved(self, how, *arrays, **named):
        how(data := io.BytesIO(), *arrays, **named)
        return self.file(data.getvalue())

    def test_every_order_and_container_gives_the_same_answer(self):
        x, y = (numpy.float32(values).reshape(2, 4) for values in (X, answer(1)))
        for change in numpy.asarray, numpy.asfortranarray, lambda a: a.astype(">f4", order="F"):
            for save in numpy.save, numpy.savez, numpy.savez_compressed:
                files = [self.saved(save, change(array)) for array in (x, y)]
                self.check(0, "ok, error 0,", "--input", files[0], "--expect", files[1])
        for names in ("x", "y"), ("input0", "output0"):
            both = self.saved(numpy.savez, note=["text"], **dict(zip(names, (x, y), strict=True)))
            self.check(0, "ok, error 0,", "--input", both, "--expect", both)

    def test_later_versions_and_complex_numbers(self):
        x = (numpy.arange(8) * 1j).reshape(2, 4).astype(">c16")
        for version in (2, 0), (3, 0):
            given = self.saved(numpy.lib.format.write_array, x, version)
            self.check(0, r"C128\[2, 4\]", "--input", given, TOY="complex")

    def test_every_kind_of_block_inflates(self):
        """The archive's checksum tells if a byte is wrong."""
        random = numpy.random.default_rng(0)
        noise = random.integers(0, 256, 70_000, "uint8")
        skewed = random.geometric(0.3, 70_000).astype("uint8")
        far = numpy.concatenate([noise[:size] for size in range(1, 32_000, 997)])
        arrays = {"noise": noise, "skewed": skewed, "far": far, "zeros": 0 * noise, "few": [1]}
        given = self.saved(numpy.savez_compressed, x=numpy.ones((2, 4), "float32"), **arrays)
        self.check(0, "output0", "--input", given)

    def test_an_archive_of_the_large_kind(self):
        with mock.patch("zipfile.ZIP64_LIMIT", 8):
            given = self.saved(numpy.savez, pad=X, x=numpy.ones((2, 4), "float32"))
        self.assertIn(b"PK\6\6", given.read_bytes())
        self.check(0, "output0", "--input", given)

    def test_refusals_name_the_cause(self):
        x = numpy.ones((2, 4), "float32")
        one, archive = (self.saved(how, x).read_bytes() for how in (numpy.save, numpy.savez))
        with zipfile.ZipFile(pickled := io.BytesIO(), "w") as members:
            members.writestr("archive/data.pkl", b"")
        for cause, path in {
            "x has type F64, where it must be F32": self.saved(numpy.save, x.astype(float)),
            "unknown type, such as text or objects": self.saved(numpy.save, {"x": x}),
            "unknown type": self.saved(numpy.save, numpy.zeros(2, [("shape", "f4")])),
            "it has arr_1, and the model does not": self.saved(numpy.savez, x, x),
            "named 'input0' or 'x', only 'image'": self.saved(numpy.savez, image=x),
            r"F32\[2, 4\] takes 32 bytes, and it holds 31": self.file(one[:-1]),
            "header is damaged": self.file(one[:40]),
            "zip archive that is cut short": self.file(archive[:-30]),
            "arr_0.npy: it is damaged": self.file(archive.replace(x.tobytes(), bytes(32))),
            "no .npy file, as from torch.save": self.file(pickled.getvalue()),
        }.items():
            self.check(1, cause, "--input", path)


if __name__ == "__main__":
    unittest.main()
