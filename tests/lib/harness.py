"""What the Python tests share: running programs, small packages to vary, and scratch folders.

CTest sets the environment that it reads; see command_tests.cmake.
"""

import functools
import hashlib
import io
import json
import math
import os
import re
import resource
import shutil
import struct
import subprocess
import sys
import tarfile
import tempfile
import unittest
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("AOTP_BUILD", ROOT / "build"))
TOOL = os.environ.get("AOTP_TOOL", str(BUILD / "aoti-package"))
CORPUS = Path(os.environ.get("AOTP_CORPUS", ROOT.parent / "shared/corpus"))
CMAKE = os.environ.get("AOTP_CMAKE", "cmake")
FAKE_DRIVER = BUILD / "tests/fake_driver/lib"
FAKE = {"LD_LIBRARY_PATH": str(FAKE_DRIVER), "FAKE_CUDA_STRICT": "1"}
STRICT = "-Wall -Wextra -Wpedantic -Wshadow -Werror"
TESTED_WRAPPERS = BUILD / "tests/fuzz/tested_wrappers"
MOST_SEED_BYTES = 1 << 16
MEMORY_CAP_MIB = 512
CPU_CAP_SECONDS = 30

# ---- Running programs ----


def run(*command, env=None, cwd=None, fails=False):
    """Returns all that the command printed."""
    done = subprocess.run(
        [str(word) for word in command],
        env={**os.environ, **(env or {})},
        cwd=cwd,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    if (done.returncode != 0) != fails:
        raise AssertionError(f"{command} gave status {done.returncode}:\n{done.stdout}")
    return done.stdout


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return unittest.skipIf(missing, f"needs {', '.join(missing)}")


def package(source, project, name, *options):
    run(TOOL, source, "-o", project, "--name", name, *options)
    return project


def configure(source, build, *options, **how):
    return run(CMAKE, "-S", source, "-B", build, "-GNinja", *options, **how)


def make(build, *options):
    return run(CMAKE, "--build", build, *options)


def symbols(*arguments):
    lines = run("nm", "--defined-only", "--extern-only", *arguments).splitlines()
    return {line.split()[2] for line in lines if len(line.split()) == 3}


def needed(binary):
    return re.findall(r"\(NEEDED\).*\[(.*)\]", run("readelf", "-d", binary))


def pip(command, *arguments, env=None):
    offline = ["--no-build-isolation", "--no-index", "--no-deps", "--disable-pip-version-check"]
    return run(sys.executable, "-m", "pip", command, *offline, *arguments, env=env)


def build_wheel(project, folder, **env):
    pip("wheel", project, "--wheel-dir", folder, env={"CFLAGS": STRICT, **env})
    return max(folder.glob("*.whl"), key=lambda wheel: wheel.stat().st_mtime_ns)


# ---- Packages ----

CASES = ROOT / "tests/frontend/wrapper/cases"
WEIGHTS = struct.pack("<4f", 1.25, -2.5, 3.75, 1e-3)
SOURCE = """#include "sizes.h"
void net_steps(aotp_run *run) {
  const aotp_arg args[] = {AOTP_READS(aotp_input(run, 0)), AOTP_WRITES(aotp_output(run, 0))};
  aotp_launch_shape shape = {{1, 1, 1}, {THREADS, 1, 1}, 0};
  aotp_launch(run, aotp_kernel_named(run, "copy"), shape, args, AOTP_COUNT(args));
}
"""


def ptx(*entries, target="sm_80"):
    text = f".version 8.0\n.target {target}\n.address_size 64\n"
    for entry in entries:
        text += f""".visible .entry {entry}(.param .u64 x, .param .u64 y)
{{
  .reg .u64 %from, %to;
  .reg .u32 %value;
  ld.param.u64 %from, [x];
  ld.param.u64 %to, [y];
  ld.global.u32 %value, [%from];
  st.global.u32 [%to], %value;
  ret;
}}
"""
    return text.encode()


def weight(name, size, file, **more):
    return {"name": name, "dtype": "uint8", "shape": [size], "file": file, **more}


def manifest(**changes):
    """A change to None leaves the key out."""
    fields = {
        "run": "net_steps",
        "inputs": [{"dtype": "float32", "shape": [2, 3]}],
        "outputs": [{"name": "y", "dtype": "int32", "shape": [1]}],
        "weights": [weight("table", 300, "data/table.bin")],
        **changes,
    }
    return json.dumps({k: v for k, v in fields.items() if v is not None}, indent=1).encode()


def c_package(**manifest_changes):
    return {
        "manifest.json": manifest(**manifest_changes),
        "net.c": SOURCE.encode(),
        "sizes.h": b'#include "runtime/program.h"\n#define THREADS 1\n',
        "kernels/copy.ptx": ptx("copy"),
        "data/table.bin": b"\r\n\0" * 100,
    }


def write_files(folder, files):
    for path, data in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(data)
    return folder


def write_package(folder, weights=WEIGHTS):
    """A C package that computes x * w + w."""
    shutil.copytree(ROOT / "tests/backend/project/package", folder, dirs_exist_ok=True)
    (folder / "w.bin").write_bytes(weights)
    return folder


def write_probe(folder, bias=1.0):
    """The C package that the tests of a model's wheel call."""
    shutil.copytree(ROOT / "tests/runtime/python/package", folder, dirs_exist_ok=True)
    (folder / "weights.bin").write_bytes(struct.pack("<fi", bias, 0))
    return folder


def wrapper(case):
    return (CASES / f"{case}.cpp").read_text() + (CASES / "launchers.inc").read_text()


def stored_bytes(text):
    folded = re.findall(r"\[(\d+)\]\.from_folded = true", text)
    sizes = re.findall(r"\[(\d+)\]\.data_size = (\d+)", text)
    return sum(int(size) for index, size in sizes if index not in folded)


def torch_package(text, model="model"):
    """The files of a PyTorch package whose wrapper is `text`."""
    files = {path.name: path.read_bytes() for path in CASES.glob("*.ptx")}
    files |= {"w.wrapper.cpp": text.encode(), "w.wrapper_weights.blob": b"\1" * stored_bytes(text)}
    return {f"data/aotinductor/{model}/{path}": data for path, data in files.items()}


def safetensors(**tensors):
    """Each is a shape, and the one float32 value that fills it."""
    header, data = {}, b""
    for name, (shape, value) in tensors.items():
        start = len(data)
        data += struct.pack("<f", value) * math.prod(shape)
        header[name] = {"dtype": "F32", "shape": shape, "data_offsets": [start, len(data)]}
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def fuzz_input(files):
    """As the fuzz targets' input_package reads it."""
    return b"".join(b"\f" + name.encode() + b"\n" + data for name, data in files.items())


def tree(folder):
    folder = Path(folder)
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def weights_payload(project):
    (path,) = Path(project).rglob("*.weights")
    return path.read_bytes()[64:]


# ---- Test cases ----


@functools.cache
def is_sanitized():
    """A sanitizer reserves terabytes of addresses, so it gets its own cap."""
    return b"san_init" in Path(TOOL).read_bytes()


def apply_caps():
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_CAP_SECONDS, CPU_CAP_SECONDS))
    if not is_sanitized():
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP_MIB << 20, MEMORY_CAP_MIB << 20))


class CommandCase(unittest.TestCase):
    """Each test has a scratch folder, `root`."""

    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.root = Path(scratch.name)

    def folder(self, name, files):
        return write_files(self.root / name, files)

    def zip(self, name, files, method=zipfile.ZIP_STORED, zip64=False):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        with zipfile.ZipFile(self.root / name, "w", method) as archive:
            for path, data in files.items():
                with archive.open(path, "w", force_zip64=zip64) as member:
                    member.write(data)
        return self.root / name

    def tar(self, name, files, compression="", extra=()):
        with tarfile.open(self.root / name, f"w:{compression}") as archive:
            for path, data in files.items():
                entry = tarfile.TarInfo(path)
                entry.size = len(data)
                archive.addfile(entry, io.BytesIO(data))
            for entry in extra:
                archive.addfile(entry)
        return self.root / name

    def command(self, *args, status=0, program=TOOL, **options):
        """Runs it under caps on memory and time."""
        asan = f"{os.environ.get('ASAN_OPTIONS', '')}:hard_rss_limit_mb={2 * MEMORY_CAP_MIB}"
        defaults = {
            "cwd": self.root,
            "env": {**os.environ, "ASAN_OPTIONS": asan},
            "preexec_fn": apply_caps,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "errors": "surrogateescape",
        }
        result = subprocess.run([program, *args], **{**defaults, **options})
        self.assertEqual(result.returncode, status, result.stderr)
        self.assertNotRegex(result.stderr or "", "Sanitizer|runtime error")
        return result

    def inspect(self, package, *args, status=0):
        output = self.command("inspect", package, "--json", *args, status=status).stdout
        return json.loads(output)["models"]

    def assert_refused(self, package, *fragments, args=(), **options):
        """It must also leave nothing behind."""
        before = set(self.root.iterdir())
        message = self.command(package, "-o", "new/out", *args, status=1, **options).stderr
        for fragment in fragments:
            self.assertIn(fragment, message)
        self.assertEqual(set(self.root.iterdir()), before)

    def run_ok(self, *args, **options):
        return run(*args, cwd=self.root, **options)


class WrapperCase(CommandCase):
    """Packages made of the small wrappers in CASES, and what the tool makes of them."""

    def setUp(self):
        super().setUp()
        self.project = self.root / "project"

    def changed(self, text, old, new):
        self.assertIn(old, text)
        return text.replace(old, new, 1)

    def write(self, text, model="model", files=None):
        self.folder("net", torch_package(text, model))
        more = {name: content.encode() for name, content in (files or {}).items()}
        self.folder(f"net/data/aotinductor/{model}", more)

    def keep_for_fuzzing(self):
        """So the fuzzer starts from every form of a wrapper that some test has."""
        seed, operators = (fuzz_input(tree(self.root / name)) for name in ("net", "ops"))
        seed += b"\v" + operators if operators else b""
        if len(seed) <= MOST_SEED_BYTES and TESTED_WRAPPERS.is_dir():
            (TESTED_WRAPPERS / hashlib.sha1(seed).hexdigest()).write_bytes(seed)

    def tool(self, *arguments, status=0):
        self.keep_for_fuzzing()
        done = self.command(*arguments, status=status)
        return done.stderr if status else done.stdout

    def steps(self, *options, library="net"):
        self.tool("net", "-o", self.project, *options)
        return (self.project / "models" / library / "src/steps.c").read_text()

    def refusal(self):
        return self.tool("net", "-o", self.root / "refused", status=1)


class ProjectCase(unittest.TestCase):
    """The tests of a class share a scratch folder, `work`, as building takes time."""

    @classmethod
    def setUpClass(cls):
        cls.work = Path(tempfile.mkdtemp(prefix="aotp-project-"))
        cls.addClassCleanup(shutil.rmtree, cls.work)

    def assert_fit_for_firmware(self, binary):
        self.assertNotRegex(run("readelf", "-d", binary), "RPATH|RUNPATH|TEXTREL")
        self.assertRegex(run("readelf", "-lW", binary), r"GNU_STACK.* RW  ")
        self.assertFalse(self.work.name.encode() in binary.read_bytes(), "holds a build path")


def main(needs_corpus=False):
    if needs_corpus and not CORPUS.is_dir():
        print(f"skipped: there is no corpus at {CORPUS}")
        sys.exit(77)
    unittest.main()
