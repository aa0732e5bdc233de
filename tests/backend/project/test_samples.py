"""A project checks itself: by ctest, and by the script of its install component."""

import json
import os
import subprocess
from pathlib import Path

import harness as h
from harness import safetensors

CTEST = Path(h.CMAKE).with_name("ctest")
NO_GPU = {**h.FAKE, "FAKE_CUDA_DEVICES": "0"}


def write_project(folder, last_tolerance=1):
    """The fake driver runs no kernel, so an output is zeros, and its error against ones is 1."""
    package = h.write_package(folder / "package")
    (package / "in").write_bytes(safetensors(input0=([4], 2)))
    (package / "zeros").write_bytes(safetensors(output0=([4], 0)))
    (package / "ones").write_bytes(safetensors(y=([4], 1)))
    manifest = json.loads((package / "manifest.json").read_text())
    manifest["samples"] = [
        {"input": "in", "expect": "zeros", "written": "in", "tolerance": 0},
        {"input": "in", "expect": "ones", "tolerance": last_tolerance},
    ]
    (package / "manifest.json").write_text(json.dumps(manifest))
    return h.package(package, folder / "project", "net", "--weights", "file")


def ctest(build, env=None, fails=False):
    return h.run(CTEST, "--test-dir", build, "--output-on-failure", env=env, fails=fails)


def assert_skipped(case, said, why):
    case.assertRegex(said, rf"(?s)\*Skipped.*net.samples was skipped: [^\n]*{why}")


class Built(h.ProjectCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.folder = cls.work / "mod\u00e8le 1"
        cls.build = cls.folder / "build"
        h.configure(write_project(cls.folder), cls.build, "-DCMAKE_C_FLAGS=-O0")
        h.make(cls.build)

    def test_right_answers_pass(self):
        log = self.work / "log"
        self.assertIn("Passed", ctest(self.build, {**h.FAKE, "FAKE_CUDA_LOG": str(log)}))
        self.assertEqual(log.read_text().count("launch scale"), 2)
        self.assertEqual(log.read_text().count("cuInit"), 1)

    def test_a_wrong_answer_fails(self):
        self.addCleanup(lambda: write_project(self.folder) and h.make(self.build))
        write_project(self.folder, last_tolerance=0.5)
        h.make(self.build)
        said = ctest(self.build, h.FAKE, fails=True)
        self.assertRegex(said, r"(?s)input0 afterwards: ok.*run 1 output0 .*FAILED, error 1")

    def test_it_is_skipped_with_no_gpu_or_no_driver(self):
        assert_skipped(self, ctest(self.build, NO_GPU), "NO_DEVICE")
        (self.work / "libcuda.so.1").write_bytes(b"")
        said = ctest(self.build, {"LD_LIBRARY_PATH": str(self.work)})
        assert_skipped(self, said, "driver cannot be loaded")
        self.assertNotIn("skipped", ctest(self.build, h.FAKE))

    def test_any_other_load_error_fails(self):
        self.assertIn("sm_75", ctest(self.build, {**h.FAKE, "FAKE_CUDA_ARCH": "75"}, fails=True))

    def test_the_component_is_whole_relocatable_and_optional(self):
        h.run(h.CMAKE, "--install", self.build, "--prefix", self.work / "default")
        self.assertEqual(
            [*self.work.glob("default/**/*-test"), *self.work.glob("default/**/samples")], []
        )
        prefix = self.work / "first place"
        h.run(h.CMAKE, "--install", self.build, "--component", "self-test", "--prefix", prefix)
        moved = prefix.rename(self.work / "moved here")
        script = self.work / "link"
        script.symlink_to(moved / "bin/net-test")
        self.assertIn("2 passes", h.run(script, "--repeat", "2", env=h.FAKE))
        done = subprocess.run([script], env={**os.environ, **NO_GPU}, capture_output=True)
        self.assertEqual(done.returncode, 77)
        (moved / "share/net/samples/0.out.safetensors").write_bytes(safetensors(y=([4], 1)))
        self.assertIn("FAILED", h.run(script, env=h.FAKE, fails=True))


class OtherBuilds(h.ProjectCase):
    def configured(self, name, *options):
        build = self.work / name / "build"
        h.configure(write_project(self.work / name), build, "-DCMAKE_C_FLAGS=-O0", *options)
        return build

    def test_a_build_that_was_not_made_fails(self):
        self.assertIn("net-run", ctest(self.configured("unmade"), h.FAKE, fails=True))

    def test_it_is_skipped_with_no_runner(self):
        build = self.configured("no-runner", "-DAOTP_BUILD_RUNNER=OFF")
        assert_skipped(self, ctest(build), "AOTP_BUILD_RUNNER")

    def test_a_cross_build_needs_an_emulator(self):
        build = self.configured("cross", "-DCMAKE_SYSTEM_NAME=Linux", "-DBUILD_SHARED_LIBS=OFF")
        assert_skipped(self, ctest(build), "self-test")
        emulator = f"env;LD_LIBRARY_PATH={h.FAKE['LD_LIBRARY_PATH']}"
        h.run(h.CMAKE, build, f"-DCMAKE_CROSSCOMPILING_EMULATOR={emulator}")
        h.make(build)
        self.assertIn("Passed", ctest(build))

    def test_a_part_of_another_project_is_tested_once_it_is_built(self):
        write_project(self.work / "app")
        (self.work / "app/CMakeLists.txt").write_text("""
            cmake_minimum_required(VERSION 3.22)
            project(app C)
            enable_testing()
            add_subdirectory(project EXCLUDE_FROM_ALL)""")
        build = self.work / "app/build"
        h.configure(self.work / "app", build, "-DCMAKE_C_FLAGS=-O0")
        self.assertIn("*Skipped", ctest(build, h.FAKE))
        self.assertFalse((build / "CTestCustom.cmake").exists())
        h.make(build, "--target", "net-run")
        self.assertIn("Passed", ctest(build, h.FAKE))
