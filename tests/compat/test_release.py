"""The release's packages, weights files, program, flags and names, with today's tool."""

import ast
import json
import shutil

import harness as h
from release import RELEASE, RELEASES, TORCH_CASES, sources

WRITTEN = RELEASE / "written"
# An optimisation may change these, so only their keys and types are promised.
ESTIMATES = {"workspace_bytes", "live_bytes"}


def build(project, *options):
    h.configure(project, project / "build", "-DCMAKE_C_FLAGS=-O0", *options)
    h.make(project / "build")
    return project / "build"


class Packages(h.ProjectCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.sources = sources(RELEASE, cls.work)

    def assert_covers(self, today, released, place):
        self.assertIs(type(today), type(released), place)
        if isinstance(released, dict):
            self.assertEqual(set(released) - set(today), set(), place)
            for key in set(released) - ESTIMATES:
                self.assert_covers(today[key], released[key], f"{place}.{key}")
        elif isinstance(released, list):
            self.assertGreaterEqual(len(today), len(released), place)
            for i, item in enumerate(released):
                self.assert_covers(today[i], item, f"{place}[{i}]")
        else:
            self.assertEqual(today, released, place)

    def test_inspect_keeps_its_keys_and_their_meaning(self):
        for name, source in self.sources.items():
            today = {**json.loads(h.run(h.TOOL, "inspect", source, "--json")), "package": name}
            self.assert_covers(today, json.loads((WRITTEN / f"{name}.json").read_text()), name)

    def test_weights_files_are_the_same(self):
        """So the identity is too, whatever is optimised."""
        for name in "c", "aliases", "at_load":
            for options in [], ["--disable", "overlap,hoist,early-launch"]:
                project = h.package(self.sources[name], self.work / name, "network", *options)
                (path,) = project.glob("models/*/*.weights")
                self.assertEqual(path.read_bytes(), (WRITTEN / f"{name}.weights").read_bytes())

    def test_a_pytorch_model_loads_a_released_weights_file(self):
        runner = build(h.package(self.sources["at_load"], self.work / "load", "n")) / "n-run"
        (self.work / "in").write_bytes(h.safetensors(input0=([64], 1)))
        command = [runner, "--input", self.work / "in", "--weights"]
        h.run(*command, WRITTEN / "at_load.weights", env=h.FAKE)
        self.assertIn("another", h.run(*command, WRITTEN / "c.weights", env=h.FAKE, fails=True))

    def test_the_command_keeps_its_flags(self):
        (self.work / "taken").mkdir()
        (self.work / "taken/mine").touch()
        flags = [
            "--force",
            "--name",
            "n",
            "--model",
            "model",
            "--arch=sm_80,8.7;90a",
            "--weights",
            "embed",
        ]
        h.run(h.TOOL, self.sources[TORCH_CASES[0]], "--output", self.work / "taken", *flags)
        source = shutil.copytree(RELEASE / "package", self.work / "with-main")
        (source / "main.c").write_text("int main(void) { return 0; }")
        h.run(h.TOOL, source, "-o", self.work / "program", "--executable", "--weights", "file")
        h.run(build(self.work / "program", "-DAOTP_BUILD_RUNNER=OFF") / "network")
        self.assertRegex(h.run(h.TOOL, "--version"), r"^aoti-package \d+\.\d+\.\d+\n$")
        self.assertEqual(h.run(h.TOOL, "-h"), h.run(h.TOOL, "--help"))

    def test_the_python_module_keeps_its_interface(self):
        """The tests of the wheel hold the stubs to the module."""
        project = h.package(RELEASE / "package", self.work / "python", "network")
        today = interface((project / "python/package/_native.pyi").read_text())
        for release in RELEASES:
            for name, parts in interface((release / "written/python.txt").read_text()).items():
                if "._" not in name or "__" in name:
                    self.assertEqual(today[name][: len(parts)], parts, name)


def interface(stubs, node=None, name=""):
    """Each name's parameters, fields or literal values, in order. More may follow them."""
    node, found = node or ast.parse(stubs), {}
    if isinstance(node, ast.FunctionDef):
        positional = [a.arg for a in node.args.posonlyargs + node.args.args]
        found[name] = positional + ["*"] * bool(node.args.vararg)
        found |= {f"{name}({a.arg}=)": [] for a in node.args.kwonlyargs}
    elif isinstance(node, ast.AnnAssign):
        literals = (n.value for n in ast.walk(node) if isinstance(n, ast.Constant))
        found[name] = [value for value in literals if isinstance(value, str)]
    else:
        found[name] = [n.target.id for n in node.body if isinstance(n, ast.AnnAssign)]
        for member in node.body:
            if isinstance(member, (ast.ClassDef, ast.FunctionDef, ast.AnnAssign)):
                own = getattr(member, "name", None) or member.target.id
                found |= interface(stubs, member, f"{name}.{own}")
    return found


class Library(h.ProjectCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        h.run(h.TOOL, RELEASE / "package", "-o", cls.work / "project", "--weights", "file")
        cls.build = build(cls.work / "project", "-DCMAKE_INSTALL_LIBDIR=lib", "-DAOTP_WERROR=ON")
        cls.prefix = cls.work / "prefix"
        h.run(h.CMAKE, "--install", cls.build, "--prefix", cls.prefix)

    def test_the_released_program_runs_with_any_header(self):
        for headers in (folder / "include" for folder in (*RELEASES, self.prefix)):
            flags = [*h.STRICT.split(), f"-I{headers}", f"-I{h.ROOT}", f"-L{self.build}"]
            flags += ["-lnetwork", f"-Wl,-rpath,{self.build}", h.FAKE_DRIVER / "libcuda.so.1"]
            h.run("cc", RELEASE / "program.c", *flags, "-o", self.work / "program")
            self.assertEqual(
                h.run(self.work / "program", WRITTEN / "retrained.weights", env=h.FAKE),
                "host: retrained values, retrained values\n"
                "device: retrained values in 4 steps\n"
                "launch: uploaded by hand\n",
            )

    def test_the_runner_keeps_its_flags_and_figures(self):
        zeros = ([4], 0)
        (self.work / "in").write_bytes(h.safetensors(x=zeros, input1=zeros))
        (self.work / "want").write_bytes(h.safetensors(output0=zeros))
        flags = """--input in --output got --expect want --written in --tolerance 0 --repeat 2
            --bench --threads 2 --profile --device 0 --disable graph,overlap,early-launch"""
        command = [self.build / "network-run", *flags.split(), "--weights", WRITTEN / "c.weights"]
        self.assertRegex(
            h.run(*command, cwd=self.work, env=h.FAKE),
            r"run 0 output0 F32\[4\]: ok(?s:.*)\nfirst_output_ms=.*\nrun_us=.*\nruns_per_second=",
        )
        self.assertIn(b'"output0"', (self.work / "got").read_bytes())

    def test_cmake_keeps_its_settings_and_installed_files(self):
        cache = (self.build / "CMakeCache.txt").read_text()
        for setting in "BUILD_RUNNER:BOOL=ON", "USE_CUBLAS:BOOL=OFF", "USE_CUDNN:BOOL=OFF":
            self.assertIn(f"\nAOTP_{setting}\n", cache)
        for setting in "WERROR:BOOL", "PTXAS:FILEPATH", "FATBINARY:FILEPATH", "BIN2C:FILEPATH":
            self.assertIn(f"\nAOTP_{setting}=", cache)
        installed = """bin/network-run include/network.h lib/libnetwork.so lib/libnetwork.so.1
            lib/pkgconfig/network.pc lib/cmake/network/networkConfig.cmake
            share/network/network.weights"""
        self.assertEqual(set(installed.split()) - set(h.tree(self.prefix)), set())
        self.assertTrue((self.work / "project/cmake/aarch64-linux-gnu.cmake").is_file())

    def test_cmake_keeps_its_targets(self):
        h.run(h.CMAKE, "--install", h.BUILD, "--prefix", self.prefix)
        app = self.work / "app"
        app.mkdir()
        (app / "main.c").write_text("int main(void) { return 0; }")
        (app / "CMakeLists.txt").write_text(f"""
            cmake_minimum_required(VERSION 3.22)
            project(app C)
            find_package(network 1 REQUIRED)
            find_package(aoti-package REQUIRED)
            aoti_package_add(second PACKAGE "{sources(RELEASE, app)["at_load"]}" MODEL model
              WEIGHTS file ARCHITECTURES 80 90 EXCLUDE_FROM_ALL)
            add_executable(app main.c)
            target_link_libraries(app network::network second::second)
            add_dependencies(app second-library second-run)""")
        h.configure(app, app / "build", f"-DCMAKE_PREFIX_PATH={self.prefix}")


h.main()
