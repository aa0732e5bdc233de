"""Building, installing and importing. It leaves `probe` in AOTP_WORK/site for the other tests."""

import ctypes.util
import os
import shutil
import sys
import unittest
import zipfile
from pathlib import Path

from harness import CORPUS, FAKE, TOOL, build_wheel, pip, run, write_package, write_probe

WORK = Path(os.environ["AOTP_WORK"])
SITE = WORK / "site"
QUICKLY = {"SKBUILD_CMAKE_BUILD_TYPE": "Debug"}
CALL = "*(probe.from_bytes(bytes(n), i.dtype, i.shape) for n, i in zip((96, 12), ours.inputs))"


def python(program, **env):
    """With no package but those that were built here."""
    return run(sys.executable, "-S", "-c", program, env={"PYTHONPATH": str(SITE), **env})


def package(source, name, *options):
    run(TOOL, source, "-o", WORK / f"{name} project", "--name", name, *options)
    return WORK / f"{name} project"


class Wheel(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        shutil.rmtree(WORK, ignore_errors=True)
        project = package(write_probe(WORK / "source"), "probe", "--arch=80,90", "--weights=file")
        cls.wheel = build_wheel(project, WORK / "wheels", CUDAARCHS="")
        pip("install", cls.wheel, "--target", SITE)
        shutil.rmtree(project)

    def test_it_is_one_wheel_for_every_python(self):
        self.assertRegex(self.wheel.name, r"^probe-1\.0\.0-cp310-abi3-linux_")
        with zipfile.ZipFile(self.wheel) as archive:
            files = {name[6:] for name in archive.namelist() if name.startswith("probe/")}
        python_files = {"__init__.py", "_convert.py", "_native.pyi", "py.typed"}
        self.assertEqual(files, {*python_files, "_native.abi3.so", "probe.weights"})

    def test_the_extension_stands_alone(self):
        extension = SITE / "probe/_native.abi3.so"
        self.assertEqual(
            run("nm", "-D", "--defined-only", extension).split()[2:], ["PyInit__native"]
        )
        self.assertNotRegex(run("readelf", "-d", extension), "RPATH|RUNPATH|libcuda|libpython")
        self.assertNotIn(b"/tmp/", extension.read_bytes())

    def test_import_is_silent_and_leaves_the_driver_alone(self):
        program = "import probe; assert 'libcuda' not in open('/proc/self/maps').read()"
        self.assertEqual(python(program, **FAKE), "")

    def refusal(self, **env):
        program = "import probe\ntry: probe.Model()\nexcept probe.Error as e: print(e.status, e)"
        return python(program, **env)

    def test_creating_gives_the_real_cause(self):
        self.assertRegex(self.refusal(**FAKE, FAKE_CUDA_DEVICES="0"), "^no_device probe: .*NO_DEV")
        self.assertRegex(self.refusal(**FAKE, FAKE_CUDA_ARCH="75"), "^architecture .*sm_75.*80 90")
        if not ctypes.util.find_library("cuda"):
            self.assertRegex(self.refusal(), "^no_driver probe: .*libcuda.so.1")

    def test_a_call_needs_no_numpy_and_may_be_left_at_exit(self):
        program = f"""import probe; ours = probe.Model(); y, _ = ours({CALL})
kept = y.__dlpack__()
print(len(y.tolist()), y.to_host())"""
        printed = python(program, **FAKE)
        self.assertEqual(printed, "2 probe.Tensor(float32, shape=(2, 3, 4), device=None)\n")

    def test_the_stubs_match_the_module(self):
        program = """import ast, probe, probe._native as native
for node in ast.parse(open(probe.__path__[0] + '/_native.pyi').read()).body:
    if getattr(node, 'name', '_') in ('Model', 'Tensor'):
        public = {name for name in vars(getattr(native, node.name)) if name[0] != '_'}
        stated = {member.name for member in node.body}
        assert public <= stated <= set(vars(getattr(native, node.name))), (public, stated)
        print(node.name)"""
        self.assertEqual(python(program), "Tensor\nModel\n")

    def test_a_keyword_for_a_name_and_two_modules_side_by_side(self):
        source = write_package(WORK / "other source")
        pip("install", package(source, "lambda", "--arch=90"), "--target", SITE, env=QUICKLY)
        for flags in ("os.RTLD_LOCAL", "os.RTLD_GLOBAL"):
            program = f"""import os, sys; sys.setdlopenflags(os.RTLD_NOW | {flags})
import probe, model_lambda
ours, theirs = probe.Model(), model_lambda.Model()
(y,) = theirs(probe.from_bytes(bytes(16), 'float32', [4]))
print(theirs(y), ours({CALL})[1])"""
            self.assertEqual(
                python(program, **FAKE),
                "(model_lambda.Tensor(float32, shape=(4,), device=0),) "
                "probe.Tensor(int32, shape=(), device=0)\n",
            )

    def test_names_that_python_would_not_import_or_pip_accept(self):
        for name, distribution in (("json", "model_json"), ("net_", "net_model")):
            text = (package(WORK / "source", name) / "pyproject.toml").read_text()
            self.assertIn(f'name = "{distribution}"', text)


@unittest.skipUnless(CORPUS.is_dir(), "needs the corpus")
class Corpus(unittest.TestCase):
    def test_methods_have_their_own_inputs(self):
        project = package(CORPUS / "field/prefill_decode/model.pt2", "joined", "--methods")
        pip("install", project, "--upgrade", "--target", SITE, env=QUICKLY)
        program = """import joined
model = joined.Model()
for method in model, *map(model.method, model.methods):
    count = method.inputs[1].shape[0] or 5
    inputs = [joined.from_bytes(bytes(8 * count), 'int64', s) for s in ([1, count], [count])]
    print(count, method(*inputs)[0].shape)"""
        said = python(program, **FAKE).splitlines()
        self.assertEqual(said, ["1 (1, 48)", "1 (1, 48)", "5 (1, 48)"])

    def test_several_models(self):
        project = package(CORPUS / "two_models/model.pt2", "pair")
        pip("install", project, "--upgrade", "--target", SITE, env=QUICKLY)
        program = """import pair
for name in pair.models:
    model = pair.Model(name=name)
    shape = [size or 5 for size in model.inputs[0].shape]
    x = pair.from_bytes(bytes(4 * shape[0] * shape[1]), 'float32', shape)
    print(name, model.outputs[0].shape, model(x)[0].shape)
try: pair.Model()
except ValueError as error: print(error)"""
        self.assertEqual(
            python(program, **FAKE).splitlines(),
            [
                "first (8, 10) (8, 10)",
                "second (None, 10) (5, 10)",
                "pair: `name` must be one of ('first', 'second')",
            ],
        )
