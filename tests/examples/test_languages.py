"""The C++ header, with its sample in the manual, and examples/rust."""

import re
import shutil
import sys
from pathlib import Path

import harness as h
from examples_rig import EXAMPLES, PLAYED, build_library


@h.needs("c++")
class Cxx(h.ProjectCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.flags = build_library(h.write_probe(cls.work / "source"), cls.work)

    def output(self, source, standard):
        h.run("c++", f"-std={standard}", source, *self.flags, "-o", self.work / "program")
        return h.run(self.work / "program", env=PLAYED)

    def test_the_wrapper(self):
        self.assertIn("passed", self.output(Path(__file__).with_name("wrapper.cpp"), "c++20"))

    def test_the_manuals_sample(self):
        sample = re.findall(r"(?s)```cpp\n(.*?)```", (h.ROOT / "docs/languages.md").read_text())[0]
        (self.work / "sample.cpp").write_text(sample)
        self.assertEqual(self.output(self.work / "sample.cpp", "c++17"), "3 " * 24)


class Rust(h.ProjectCase):
    def test_cargo_builds_the_project_and_runs_it(self):
        project = self.work / "project"
        h.package(h.write_package(self.work / "source"), project, "network", "--arch=90-virtual")
        crate = shutil.copytree(EXAMPLES / "rust", self.work / "rust")
        settings = {"MODEL_PROJECT": str(project), "CFLAGS": "-O0", "RUSTFLAGS": "-Dwarnings"}
        h.run("cargo", "build", "--offline", "--target-dir", "out", cwd=crate, env=settings)
        program = crate / "out/debug/network"
        self.assertEqual(h.run(program, "4", env=PLAYED), "[4]: [2.5, -5.0, 7.5, 0.002]\n")
        self.assertIn("x has size 5", h.run(program, "5", env=PLAYED, fails=True))
        no_gpu = {**h.FAKE, "FAKE_CUDA_DEVICES": "0"}
        self.assertIn("NO_DEVICE", h.run(program, "4", env=no_gpu, fails=True))


if "Rust" in sys.argv and not shutil.which("cargo"):
    print("skipped: there is no cargo")
    sys.exit(77)
h.main()
