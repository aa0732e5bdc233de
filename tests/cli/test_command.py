"""The command line: usage, names, inspect, and what it prints."""

import os
import pty
import resource
import subprocess

from harness import TOOL, CommandCase, c_package, main, ptx, tree, weight


class Usage(CommandCase):
    def test_help_and_version(self):
        text = self.command("--help").stdout
        self.assertIn("Usage: aoti-package PACKAGE -o DIR", text)
        passes = "fold (or hoist), schedule (or overlap), pdl (or early-launch), tf32"
        self.assertIn(passes, " ".join(text.split()))
        self.assertLessEqual(max(map(len, text.splitlines())), 80)
        self.assertEqual(self.command("inspect", "-h").stdout, text)
        self.assertRegex(self.command("--version").stdout, r"^aoti-package \d+\.\d+\.\d+\n$")

    def test_wrong_usage(self):
        self.folder("net", c_package())
        for line, message in {
            "": "give a PACKAGE",
            "inspect": "give a PACKAGE",
            "net": "give -o DIR",
            "net other -o out": "give one PACKAGE",
            "net -o": "-o needs a value",
            "net -o out --name=": "--name needs a value",
            "net -o out --colour": "no option --colour",
            "net -o out -x": "no option -x",
            "net -o out --force=yes": "--force takes no value",
            "net -o out --weights both": "'embed' or 'file'",
            "net -o out --arch orin": "orin",
            "net -o out --disable hoist,speed": "does not know 'speed'",
            "net -o out --disable plan": "does not know 'plan'",
            "inspect net --ir=fuse": "select, fold, schedule, plan, pdl",
            "inspect net --ir --json": "--ir goes with",
            "net -o out --ir": "--ir goes with",
            "net -o out --json": "--json goes with",
            "inspect net -o out": "inspect writes no project",
        }.items():
            with self.subTest(line):
                result = self.command(*line.split(), status=2)
                self.assertIn(message, result.stderr)
                self.assertEqual(result.stdout, "")
        self.assertEqual(os.listdir(self.root), ["net"])

    def test_architecture_spellings_give_one_project(self):
        self.folder("net", c_package())
        self.command("net", "-o", "default")
        self.command("net", "-o", "a", "--arch", "80,87")
        self.command("--arch=SM_87; 8.0", "--output=b", "net")
        self.command("net", "-o", "c", "--arch", "87", "--arch", "80")
        self.assertEqual(tree(self.root / "a"), tree(self.root / "b"))
        self.assertEqual(tree(self.root / "a"), tree(self.root / "c"))
        self.assertNotEqual(tree(self.root / "a"), tree(self.root / "default"))

    def test_impossible_options_are_refused(self):
        self.folder("net", c_package(kernels={"copy": {"shared_bytes": 200000}}))
        self.assert_refused("net", "copy", "shared memory", args=["--arch", "87"])
        self.assert_refused("net", "no model 'other'", args=["--model", "other"])
        self.assert_refused("net", "main", args=["--executable", "--arch", "90"])

    def test_closed_output_is_a_failure(self):
        with open("/dev/full", "w") as full:
            self.assertIn("standard output", self.command("-h", status=1, stdout=full).stderr)


class Names(CommandCase):
    def library(self, *args):
        return self.inspect(*args)[0]["library"]

    def test_from_the_file(self):
        for file, name in {
            "Net.PT2": "Net",
            "my net-v1.5.zip": "my_net_v1_5",
            "3d.pt2": "model_3d",
            "int.pt2": "model_int",
            "math.pt2": "model_math",
            "net.tar.gz": "net",
            "x" * 200 + ".pt2": "x" * 96,
        }.items():
            with self.subTest(file):
                self.assertEqual(self.library(self.zip(file, c_package())), name)

    def test_from_the_folder(self):
        folder = self.folder("net.v2", c_package())
        for spelling in [f"{folder}/", "net.v2/.", "net.v2/data/.."]:
            self.assertEqual(self.library(spelling), "net_v2")

    def test_the_option_beats_the_manifest(self):
        self.folder("net", c_package(name="my model"))
        self.assertEqual(self.library("net"), "my_model")
        self.assertEqual(self.library("net", "--name", "mine"), "mine")
        self.assertIn("'model_2x'", self.command("net", "-o", "out", "--name", "2x").stderr)
        self.assertTrue((self.root / "out/include/model_2x.h").exists())


class Inspect(CommandCase):
    def test_json(self):
        self.folder(
            "net", c_package(workspace_bytes=512, kernels={"copy": {"shared_bytes": 10**5 + 3000}})
        )
        (model,) = self.inspect("net")
        self.assertEqual(model["inputs"][0]["shape"], [2, 3])
        self.assertEqual(model["inputs"][0]["strides_text"], "[3, 1]")
        self.assertEqual([port["name"] for port in model["outputs"]], ["y"])
        self.assertEqual((model["weights_bytes"], model["workspace_bytes"]), (300, 512))
        (kernel,) = model["kernels"]
        self.assertEqual((kernel["name"], kernel["target"]), ("copy", "sm_80"))
        self.assertEqual(kernel["architectures"]["90"], {"fit": "as-is"})
        self.assertEqual(kernel["architectures"]["86"]["cause"], "shared memory")

    def test_text(self):
        self.folder("net", c_package(workspace_bytes=3 << 20))
        text = self.command("inspect", "net").stdout
        self.assertIn("  input0  float32  [2, 3]  strides [3, 1]\n", text)
        self.assertIn("  table  uint8  [300]  300 bytes\n", text)
        self.assertIn("Workspace: 3.0 MiB\n", text)
        self.assertRegex(text, r"sm_80 +\+[ +]* copy\n")
        self.assertEqual(os.listdir(self.root), ["net"])

    def test_marks_stay_under_their_architectures(self):
        self.folder("net", {"kernels.ptx": ptx("short", "long" * 25)})
        lines = self.command("inspect", "net").stdout.splitlines()
        (column,) = [line.index("75") for line in lines if line.startswith("  target")]
        self.assertEqual([line.index("+") for line in lines if "sm_80" in line], [column] * 2)

    def test_a_refusal_is_in_the_json(self):
        self.folder("net", {**c_package(), "kernels/copy.ptx": ptx("copy")[:-4]})
        (model,) = self.inspect("net", status=1)
        self.assertEqual(model["error"]["file"], "kernels/copy.ptx")

    def test_names_stay_text(self):
        name = 'a"\\ \x1b[2J */ é'
        self.folder("net", c_package(weights=[weight(name, 300, "data/table.bin")]))
        self.assertEqual(self.inspect("net")[0]["weights"][0]["name"], name)
        self.assertIn(" ?[2J */ é", self.command("inspect", "net").stdout)


class LargeWeights(CommandCase):
    def package(self, size):
        self.folder("net", c_package(weights=[weight("table", size, "data/table.bin")]))
        os.truncate(self.root / "net/data/table.bin", size)

    def keeps_a_file(self, *args):
        self.command("net", "-o", "out", *args)
        return "WEIGHTS FILE" in (self.root / "out/CMakeLists.txt").read_text()

    def test_a_file_is_the_default_above_16_mib(self):
        self.package(16 << 20)
        self.assertFalse(self.keeps_a_file())
        self.assertTrue(self.keeps_a_file("--weights", "file"))
        self.package((16 << 20) + 1)
        self.assertTrue(self.keeps_a_file())
        self.assertFalse(self.keeps_a_file("--weights", "embed"))

    def test_progress_is_drawn_on_a_terminal_only(self):
        self.package(16 << 20)
        self.assertEqual(self.command("net", "-o", "out").stderr, "")
        screen, terminal = pty.openpty()
        streams = {"stdout": subprocess.DEVNULL, "stderr": terminal}
        with subprocess.Popen([TOOL, "net", "-o", "out"], cwd=self.root, **streams):
            os.close(terminal)
            drawn = b""
            while b"\x1b[K" not in drawn:
                drawn += os.read(screen, 4096)
        os.close(screen)
        self.assertIn(b" 50% of 16 MiB", drawn)
        self.assertIn(b"=] 100%", drawn)

    def test_a_limit_on_file_size_keeps_the_old_project(self):
        self.package(300)
        self.command("net", "-o", "out")
        old = tree(self.root / "out")
        self.package(2 << 20)

        def cap():
            resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

        self.assertIn(
            "net.weights", self.command("net", "-o", "out", status=1, preexec_fn=cap).stderr
        )
        self.assertEqual(tree(self.root / "out"), old)
        self.assertEqual(sorted(os.listdir(self.root)), ["net", "out"])


main()
