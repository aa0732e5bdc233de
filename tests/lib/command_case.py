"""A scratch folder, the command, and a small C package to vary, for the tests of the command."""

import io
import json
import math
import os
import resource
import struct
import subprocess
import sys
import tarfile
import tempfile
import unittest
import zipfile
from pathlib import Path

TOOL = os.environ["AOTP_TOOL"]
CORPUS = Path(os.environ["AOTP_CORPUS"])
# A sanitizer reserves terabytes of addresses, so it gets its own cap.
SANITIZED = b"san_init" in Path(TOOL).read_bytes()
MEMORY_CAP_MIB = 512
CPU_CAP_SECONDS = 30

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


def safetensors(**tensors):
    """Each is a shape, and the one float32 value that fills it."""
    header, data = {}, b""
    for name, (shape, value) in tensors.items():
        start = len(data)
        data += struct.pack("<f", value) * math.prod(shape)
        header[name] = {"dtype": "F32", "shape": shape, "data_offsets": [start, len(data)]}
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def tree(folder):
    folder = Path(folder)
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def weights_payload(project):
    (path,) = Path(project).rglob("*.weights")
    return path.read_bytes()[64:]


def apply_caps():
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_CAP_SECONDS, CPU_CAP_SECONDS))
    if not SANITIZED:
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP_MIB << 20, MEMORY_CAP_MIB << 20))


class CommandCase(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.root = Path(scratch.name)

    def folder(self, name, files):
        for path, data in files.items():
            (self.root / name / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name / path).write_bytes(data)
        return self.root / name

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
        result = subprocess.run(args, cwd=self.root, capture_output=True, text=True, **options)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        return result.stdout


def main(needs_corpus=False):
    if needs_corpus and not CORPUS.is_dir():
        print(f"skipped: there is no corpus at {CORPUS}")
        sys.exit(77)
    unittest.main()
