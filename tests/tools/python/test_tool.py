"""The pip package where it needs no PyTorch: the tool, the command and the table of GPUs."""

import re
import sys
import unittest
from unittest import mock

import aoti_package
import harness as h
from aoti_package import Error, devices, targets


class Tool(h.CommandCase):
    def test_package_writes_a_project(self):
        source = h.write_package(self.root / "package")
        options = ["--weights", "file"]
        made = aoti_package.package(
            source, self.root / "p", name="n", arch=[87, 90], options=options
        )
        self.assertEqual(h.weights_payload(made)[: len(h.WEIGHTS)], h.WEIGHTS)
        self.assertTrue(any(b"87;90" in text for text in h.tree(made).values()))

    def test_a_refusal_has_the_tools_message(self):
        with self.assertRaisesRegex(Error, "absent.pt2"):
            aoti_package.package(self.root / "absent.pt2", self.root / "p")
        with self.assertRaisesRegex(Error, "absent.pt2"):
            aoti_package.inspect(self.root / "absent.pt2")
        with self.assertRaisesRegex(Error, "/no/tool is not a program"):
            aoti_package.inspect(self.root, tool="/no/tool")

    def test_a_path_is_never_an_option_or_a_word(self):
        for name in ("-o", "inspect"):
            h.write_package(self.root / name)
            code = f"import aoti_package as a; a.package({name!r}, 'p'); print(a.inspect({name!r}))"
            self.assertIn("'kind': 'c'", self.run_ok(sys.executable, "-c", code))

    def module(self, *words, status):
        return self.command("-m", "aoti_package", *words, program=sys.executable, status=status)

    def test_the_command_is_the_tool(self):
        self.assertEqual(self.module("--version", status=0).stdout, h.run(h.TOOL, "--version"))
        self.module("--no-such-option", status=2)

    def test_export_checks_its_arguments_first(self):
        self.assertIn("-o", self.module("export", "x.pt2", status=2).stderr)
        for words in (["--arch", "85"], ["--weights", "nowhere"]):
            self.assertIn(
                words[1], self.module("export", "x.pt2", "-o", "p", *words, status=2).stderr
            )
        self.folder("mine", {"notes.txt": b""})
        self.assertIn("--force", self.module("export", "x.pt2", "-o", "mine", status=1).stderr)

    def test_export_names_what_to_install(self):
        hidden = mock.patch("importlib.util.find_spec", return_value=None)
        with hidden, self.assertRaisesRegex(Error, r"package torch.*\[torch\]"):
            aoti_package.export(None, (), self.root / "p", name="n", arch=90)


class Targets(unittest.TestCase):
    def test_the_table_is_the_tools(self):
        source = (h.ROOT / "compiler/ptx/architecture.c").read_text()
        rows = {int(n): int(kib) * 1024 for n, kib in re.findall(r"\{(\d+), (\d+) \* KIB", source)}
        self.assertEqual({n: gpu.shared_bytes for n, gpu in targets.GPUS.items()}, rows)

    def test_kernels_suit_every_gpu_named(self):
        for arch, number, shared_kib in [
            ("90", 90, 227),
            ("SM_90a, 9.0-real", 90, 227),
            ("90-virtual", 89, 227),
            ("compute_90", 89, 227),
            ("90;100", 89, 227),
            ("120 90", 89, 99),
            ("100f", 89, 227),
            ("90,87", 87, 163),
            ("87,89", 87, 99),
            ("10.0", 100, 227),
            ("53", 70, 48),
            ("all", 75, 64),
            ("130", 89, 99),
        ]:
            with self.subTest(arch):
                target = targets.target_of(arch)
                self.assertEqual((target.number, target.shared_bytes), (number, shared_kib * 1024))

    def test_other_words_are_refused(self):
        for arch in ("", "native", "8", "85", "90b", "all,90"):
            with self.subTest(arch), self.assertRaises(Error):
                targets.target_of(arch)

    def test_only_a_gpu_of_the_kind_is_used(self):
        machine = {**h.FAKE, "FAKE_CUDA_ARCH": "87", "CUDA_VISIBLE_DEVICES": "3,5"}
        with mock.patch.dict("os.environ", machine):
            self.assertEqual(devices.find_device(87), "3")
            self.assertIsNone(devices.find_device(90))
        with mock.patch.dict("os.environ", {**machine, "FAKE_CUDA_DEVICES": "0"}):
            self.assertIsNone(devices.find_device(87))


if __name__ == "__main__":
    unittest.main()
