"""A project under the generators, folders and flags that its builder may choose."""

import platform
import re
from pathlib import Path

import harness as h


class Settings(h.ProjectCase):
    def test_weights_follow_the_library_in_each_configuration(self):
        source = h.write_package(self.work / "package")
        project = h.package(source, self.work / "multi", "net", "--weights", "file")
        build, inputs = project / "build", self.work / "in.safetensors"
        inputs.write_bytes(h.safetensors(input0=([4], 1)))
        options = ["-GNinja Multi-Config", "-DCMAKE_LIBRARY_OUTPUT_DIRECTORY_RELEASE=shipped"]
        h.run(h.CMAKE, "-S", project, "-B", build, *options)
        h.make(build, "--config", "Debug")
        h.run(build / "Debug/net-run", "--input", inputs, env=h.FAKE)
        h.make(build, "--config", "Release", "--target", "net-weights")
        self.assertTrue((build / "shipped/net.weights").is_file())

    def test_a_folder_that_cannot_be_built_in_is_named(self):
        project = h.package(h.write_package(self.work / "package"), self.work / "folders", "net")
        for mark in "<;[":
            said = h.configure(project, self.work / f"a{mark}b", fails=True)
            self.assertIn(f"holds '{mark}'", " ".join(said.split()))

    def test_commands_do_not_grow_with_the_kernels(self):
        def longest(count):
            files = {f"kernel{i:02}.ptx": h.ptx(f"k{i}") for i in range(count)}
            source = h.write_files(self.work / f"kernels{count}", files)
            project = h.package(source, self.work / f"many{count}", "net")
            h.configure(project, project / "build")
            commands = h.run("ninja", "-C", project / "build", "-t", "commands").splitlines()
            return max(len(line) for line in commands if " -c " in line)

        self.assertEqual(longest(10), longest(40))

    def test_formulas_round_twice_whatever_the_flags(self):
        """10 * 0.1 - 1 is 0, and above 0 with a fused multiply-add."""
        if platform.machine() == "x86_64" and " fma " not in Path("/proc/cpuinfo").read_text():
            self.skipTest("needs a processor with fused multiply-add")
        test = "if (std::ceil(static_cast<double>(s0) * 0.1 - 1.0) == 1.0 && s0 == 10L) throw 0;"
        text = h.wrapper("dynamic").replace("const int64_t n[]", test + "const int64_t n[]")
        source = h.write_files(self.work / "fused", h.torch_package(text))
        project = h.package(source, self.work / "fused-project", "net")
        h.configure(
            project,
            project / "build",
            "-DCMAKE_C_FLAGS=-O1 -ffast-math -march=native -fexpensive-optimizations",
        )
        h.make(project / "build")
        inputs = self.work / "fused.safetensors"
        inputs.write_bytes(h.safetensors(input0=([21, 4], 1), input1=([13], 1)))
        h.run(project / "build/net-run", "--input", inputs, env=h.FAKE)

    def test_built_in_kernels_suit_every_driver_for_cuda_12(self):
        kernels = list((h.BUILD / "runtime/kernels").glob("*.ptx"))
        self.assertGreater(len(kernels), 100)
        heads = {re.search(r"\.version .*\n\.target .*", k.read_text())[0] for k in kernels}
        # Hopper's variants are built as machine code, or else left out.
        older = {head.split()[1] for head in heads if not head.endswith("sm_90a")}
        self.assertEqual(older, {"8.0"})
