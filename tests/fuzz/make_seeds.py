"""Makes the fuzz targets' first inputs from the project's own small files.

make_seeds.py FOLDER TOOLKIT-PROGRAMS C-COMPILER
"""

import io
import json
import shutil
import struct
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from harness import fuzz_input as package
from harness import safetensors, stored_bytes, wrapper

TESTS = Path(__file__).resolve().parents[1]
EXAMPLE = TESTS.parent / "examples/c_package/package"


def made(*command):
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(command, cwd=folder, check=True)
        return Path(folder, "made").read_bytes()


def c_packages():
    files = {path.name: path.read_bytes() for path in sorted(EXAMPLE.iterdir())}
    yield package({**files, "weights.bin": b"w" * 5004})
    ptx = b".version 7.0\n.target sm_75\n.address_size 64\n.entry k() { ret; }\n"
    tensor = {"name": "t", "dtype": "int8", "shape": [2, 3]}
    manifest = {
        "run": "f",
        "inputs": [{**tensor, "written": True}],
        "outputs": [tensor],
        "weights": [{**tensor, "file": "weights.bin", "offset": 1, "state": True}],
        "kernels": {"a/k.ptx:k": {"shared_bytes": 1}},
        "samples": [{"input": "weights.bin", "written": "weights.bin", "tolerance": 1}],
    }
    source = b'#include <cuda.h>\n/* c */ char __a_k_start[] = "\\""; int main() { f(\'a\'); } // c'
    source += b'\n#define T "t.def"\n#include T\n#include <h.h>\n#embed "weights.bin"'
    files = {
        "t.def": b"1",
        "i/h.h": b"",
        "a/k.ptx": ptx,
        "b/k.ptx": ptx + b"\n",
        "a.c": source,
        "weights.bin": b"w" * 8,
    }
    yield package({**files, "manifest.json": json.dumps(manifest).encode()})


def wrappers():
    cases = TESTS / "frontend/wrapper/cases"
    kernels = {path.name: path.read_bytes() for path in sorted(cases.glob("*.ptx"))}
    for path in sorted(cases.glob("*.cpp")):
        text = wrapper(path.stem)
        weights = b"w" * stored_bytes(text)
        yield package({"a.wrapper.cpp": text.encode(), "a_weights.blob": weights, **kernels})


def torch_manifests():
    sample = {"input": "in.bin", "expect": "out.bin", "written": "in.bin", "tolerance": 0.5}
    model = {"inputs": [{"name": "x"}, {}], "outputs": [{"name": "y"}], "samples": [sample]}
    model |= {
        "baked": [{"name": "b", "dtype": "int16", "shape": [1], "bytes": "0100"}],
        "tied": [["a", "b"]],
        "unsaved": ["c"],
        "values": [{"name": "v", "buffer": "buf0", "shape": [2, "s0", None]}],
    }
    joined = {"methods": ["a", "b"], "samples": [{"input": "a/in.bin", "method": "a"}]}
    for folder, top, own in [
        ("", {"name": "n", **model}, None),
        ("a/", {"name": "n", **joined}, model),
    ]:
        files = {"a/a.wrapper.cpp": b"", f"{folder}in.bin": b"i", f"{folder}out.bin": b"o"}
        files["manifest.json"] = json.dumps(top).encode()
        if own:
            files |= {"a/manifest.json": json.dumps(own).encode(), "b/b.wrapper.cpp": b""}
        yield package(files)


def ptx_files():
    for path in [EXAMPLE / "layers.ptx", *sorted(TESTS.rglob("*.ptx"))]:
        yield path.read_bytes()


def kernel_code(toolkit, scratch):
    ptx, cubin = EXAMPLE / "layers.ptx", scratch / "k.cubin"
    yield made(toolkit / "ptxas", "-arch=sm_90a", ptx, "-o", "made")
    cubin.write_bytes(made(toolkit / "ptxas", "-arch=sm_80", "-lineinfo", ptx, "-o", "made"))
    yield cubin.read_bytes()
    images = [f"--image3=kind=elf,sm=80,file={cubin}", f"--image3=kind=ptx,sm=75,file={ptx}"]
    packings = [["--compress=false"], ["--compress-all"]]
    if b"--compress-mode" in subprocess.check_output([toolkit / "fatbinary", "--help"]):
        packings.append(["--compress-all", "--compress-mode=speed"])
    for flags in packings:
        for chosen in [images, images[:1]]:
            yield made(toolkit / "fatbinary", "--create=made", "-64", *flags, *chosen)


def host_objects(compiler, scratch):
    source = scratch / "data.s"
    source.write_text(
        '.section .note.GNU-stack,""\n.data\n.globl __k_start, __k_end\n'
        "__k_start:\n.space 16\n__k_end:\n"
    )
    yield made(compiler, "-c", source, "-o", "made")
    yield made(compiler, "-shared", "-nostdlib", "-s", source, "-o", "made")


def pickled_weights():
    class Pipe(io.BytesIO):
        """As it cannot seek, each member's size follows its data, as in torch.save's files."""

        def seek(self, *_):
            raise OSError

    with zipfile.ZipFile(pipe := Pipe(), "w") as archive:
        archive.writestr("w/data.pkl", b"pickle")
        archive.writestr("w/data/0", bytes(16))
    yield b'{"w": ["w0", [4], [1], 0]}\n' + pipe.getvalue()


def weights_files():
    for size in [0, 100]:
        yield b"AOTPWGTS" + struct.pack("<IIQQQ24x", 1, 64, 7, size, 33) + bytes(range(size))


def safetensors_files():
    first = {"input0": {"dtype": "F32", "shape": [2, 1], "data_offsets": [0, 8]}}
    more = {
        "__metadata__": {"a": 'é"', "b": [1.5e3, None, True, {}]},
        "empty": {"shape": [0], "data_offsets": [8, 8], "dtype": "BOOL"},
    }
    for header in [json.dumps(first), json.dumps({**more, **first}, indent=1) + "  "]:
        yield struct.pack("<Q", len(header)) + header.encode() + bytes(8)


def checkpoints():
    yield from safetensors_files()
    tensors = {"m.a.w": ([2, 1], 1.0), "m.b": ([2, 1], 1.0), "m.c": ([], 0.0), "m.d": ([3], 0.0)}
    yield safetensors(**tensors)


def numpy_files():
    def array(descr, fortran, shape, data):
        header = repr({"descr": descr, "fortran_order": fortran, "shape": shape}).encode()
        return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header + data

    arrays = [
        array(">c8", True, (2, 3), bytes(48)),
        array("|u1", False, (600,), bytes(i * i % 251 % 7 for i in range(600))),
    ]
    yield from arrays
    for method, level in (zipfile.ZIP_STORED, 0), *((zipfile.ZIP_DEFLATED, n) for n in (0, 9)):
        with zipfile.ZipFile(file := io.BytesIO(), "w", method, compresslevel=level) as archive:
            for number, data in enumerate(arrays):
                with archive.open(f"arr_{number}.npy", "w", force_zip64=True) as member:
                    member.write(data)
        yield file.getvalue()


def main():
    folder, toolkit, compiler = (Path(argument) for argument in sys.argv[1:])
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for target, seeds in {
        "c_package": c_packages(),
        "checkpoint": checkpoints(),
        "host_object": host_objects(compiler, folder),
        "kernel_code": kernel_code(toolkit, folder),
        "numpy": numpy_files(),
        "pickled_weights": pickled_weights(),
        "ptx": ptx_files(),
        "safetensors": safetensors_files(),
        "torch_manifest": torch_manifests(),
        "tuning": [b"aoti-package tuning 1 0000000000000007\r\n# b\nb = k/2\na = k\nb = k\n"],
        "weights_file": weights_files(),
        "wrapper": wrappers(),
    }.items():
        (folder / target).mkdir()
        for number, seed in enumerate(seeds):
            (folder / target / str(number)).write_bytes(seed)


main()
