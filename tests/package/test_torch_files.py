"""PyTorch's packagings, rebuilt from their description with the toolchain and a tiny kernel."""

import os
import random
import struct
import zipfile
from pathlib import Path

from harness import CommandCase, main, ptx

PTXAS = Path(os.environ["AOTP_PTXAS"])
FOLDER = "net/data/aotinductor/model/"
WEIGHTS = b"weights " * 5
LINE_INFO = b'.file 1 "kernel.py"\n'
PTX = ptx("copy").replace(b"  ret;", b"  .loc 1 1 0\n  ret;") + LINE_INFO


class TorchCase(CommandCase):
    def package(self, files, wrapper="", in_library="true", others=()):
        text = f"Base(1, 1, std::move(cubin_dir),\n    {in_library}) {{}}\n{wrapper}".encode()
        members = {FOLDER + name: data for name, data in {"a.wrapper.cpp": text, **files}.items()}
        members.update({"net/archive_format": b"pt2", **dict(others)})
        return self.zip("net.pt2", members, zipfile.ZIP_DEFLATED)

    def probe(self, package, part, status=0):
        result = self.command(package, part, program=os.environ["AOTP_PROBE"], status=status)
        return result.stderr if status else result.stdout

    def made(self, *command):
        self.run_ok(*command)
        return (self.root / "made").read_bytes()

    def host_object(self, symbols, *flags):
        """Each of `symbols` gets its bytes between NAME_start and NAME_end."""
        lines = ['.section .note.GNU-stack,""', ".section .rodata", ".space 24"]
        for name, data in symbols.items():
            (self.root / name).write_bytes(data)
            lines += [f".globl {name}_start, {name}_end", f"{name}_start:"]
            lines += [f'.incbin "{name}"', f"{name}_end:"]
        (self.root / "data.s").write_text("\n".join(lines) + "\n")
        return self.made(os.environ["CC"], *flags, "data.s", "-o", "made")

    def cubin(self, *flags):
        (self.root / "k.ptx").write_bytes(PTX if "-lineinfo" in flags else ptx("copy"))
        return self.made(PTXAS, *flags, "k.ptx", "-o", "made")

    def fatbin(self, images, *flags):
        args = []
        for number, (kind, architecture, data) in enumerate(images):
            (self.root / f"{number}.image").write_bytes(data)
            args.append(f"--image3=kind={kind},sm={architecture},file={number}.image")
        return self.made(PTXAS.with_name("fatbinary"), "--create=made", "-64", *flags, *args)


class Models(TorchCase):
    def test_names(self):
        others = {
            "net/data/aotinductor/b/b.wrapper.cpp": b"",
            "net/data/aotinductor/b/b.kernel.cpp": b"",
        }
        self.assertEqual(self.probe(self.package({}, others=others), "models"), "b\nmodel\n")
        self.assertEqual(self.probe(self.folder("x", {"a.wrapper.cpp": b""}), "models"), "model\n")
        self.assertEqual(self.probe(self.folder("y", {"a.c": b""}), "models"), "")

    def test_refusals(self):
        self.assert_refused(self.package({"b.wrapper.cpp": b""}), "both wrappers")
        for member, cause in {
            "models/model.json": "never compiled",
            "data/aotinductor/model/a.so": "no *.wrapper.cpp",
        }.items():
            self.assert_refused(
                self.zip("a.pt2", {"a/archive_format": b"", f"a/{member}": b""}), cause
            )
        self.assert_refused(self.zip("a.pt", {"a/data.pkl": b"", "a/data/0": b""}), "checkpoint")


class Kernels(TorchCase):
    def assert_ptx(self, package, origin):
        text = self.probe(package, origin)
        self.assertIn(".target sm_80\n", text)
        (self.root / "again.ptx").write_text(text)
        self.assertIn(b".text.copy", self.made(PTXAS, "-arch=sm_87", "again.ptx", "-o", "made"))

    def test_ptx_files(self):
        package = self.package({"k.ptx": b"first", "k_0.ptx": b"second", "own.ptx": b"third"})
        self.assertEqual(self.probe(package, "/cache/k.fatbin"), "first")
        self.assertEqual(self.probe(package, "__k_0_start"), "second")
        self.assertEqual(self.probe(package, "__own_7_start"), "third")

    def test_variants_that_share_a_file(self):
        wrapper = '__own_0_start __own_1_start loadKernel("/own.cubin" loadKernel("/own.cubin"'
        for origin in ["__own_0_start", "__own_1_start", "/own.cubin"]:
            message = self.probe(self.package({"own.ptx": b"one"}, wrapper), origin, 1)
            self.assertIn("several variants", message)

    def test_missing(self):
        other_model = {"net/data/aotinductor/z/k.ptx": b""}
        for origin in ["__k_start", "/cache/k.cubin", "___start"]:
            self.assertIn(
                "export it again", self.probe(self.package({}, others=other_model), origin, 1)
            )
        message = self.probe(self.package({}, "folded_constants_map"), "__k_0_start", 1)
        self.assertIn("use_runtime_constant_folding", message)

    def test_cubins(self):
        self.assert_ptx(
            self.package({"k.cubin": self.cubin("-arch=sm_80", "-lineinfo")}), "/k.cubin"
        )
        for target in ["sm_80", "sm_90", "sm_90a"]:
            cubin = self.cubin(f"-arch={target}")
            found = self.probe(self.package({"k.cubin": cubin}), "/k.cubin")
            self.assertEqual(found, f"{len(cubin)} bytes for {target}")
        self.assertIn(
            "cut short", self.probe(self.package({"k.cubin": cubin[:200]}), "/k.cubin", 1)
        )

    def test_fatbins(self):
        cubin = self.cubin("-arch=sm_80", "-lineinfo")
        images = [("elf", 80, cubin), ("ptx", 90, ptx("copy", target="sm_90")), ("ptx", 80, PTX)]
        packings = [["--compress=false"], ["--compress-all"]]
        if "--compress-mode" in self.run_ok(PTXAS.with_name("fatbinary"), "--help"):
            packings.append(["--compress-all", "--compress-mode=speed"])  # LZ4, as in CUDA 12.
        for flags in packings:
            for chosen in [images, images[:1]]:
                with self.subTest(flags=flags, images=len(chosen)):
                    fatbin = self.fatbin(chosen, *flags)
                    self.assert_ptx(self.package({"k.fatbin": fatbin}), "/k.fatbin")
        self.assertIn("cut", self.probe(self.package({"k.fatbin": fatbin[:-8]}), "/k.fatbin", 1))
        bomb = fatbin[:72] + struct.pack("<Q", 1 << 40) + fatbin[80:]
        self.assertIn("limit", self.probe(self.package({"k.fatbin": bomb}), "/k.fatbin", 1))

    def test_inside_objects(self):
        symbols = {
            "__a": self.fatbin([("ptx", 80, PTX)]),
            "__b": self.cubin("-arch=sm_80", "-lineinfo"),
        }
        for name, flags in {"a.so": ["-shared"], "b.so": ["-shared", "-s"], "a.o": ["-c"]}.items():
            package = self.package({name: self.host_object(symbols, *flags)})
            self.assert_ptx(package, "__a_start")
            self.assert_ptx(package, "__b_start")

    def test_limits_on_objects(self):
        library = self.host_object({}, "-shared")
        package = self.package({f"{i}.so": library for i in range(9)})
        self.assertIn("limit of 8", self.probe(package, "__k_start", 1))

        # Many symbols that share one long name.
        name = b"\0__" + b"k" * 4000 + b"_start\0"
        symbols = struct.pack("<IBBHQQ", 1, 0x10, 0, 1, 0, 1) * 200000
        sections = [(0, 0, 0), (1, 0, 64), (2, 64, len(symbols)), (3, 64 + len(symbols), len(name))]
        header = library[:40] + struct.pack("<Q10xHH2x", 64 + len(symbols + name), 64, 4)
        table = b"".join(struct.pack("<4xI16xQQI20x", *section, 3) for section in sections)
        package = self.package({"a.o": header + symbols + name + table})
        self.assertIn("limit of 16 MiB", self.probe(package, "__k_start", 1))


class Weights(TorchCase):
    def constants(self, data, *flags):
        return self.host_object({"_binary_constants_bin": data}, *flags)

    def test_between_symbols(self):
        large = random.Random(1).randbytes(1 << 10).hex().encode() * 1500
        for data in [WEIGHTS, WEIGHTS[:16], large]:
            for name, flag in {"a.weights.o": "-c", "a.wrapper.so": "-shared"}.items():
                package = self.package({name: self.constants(data, flag)})
                self.assertEqual(self.probe(package, "weights"), data.decode())

    def test_an_array_with_no_end_symbol(self):
        (self.root / "w.c").write_text('char _binary_constants_bin_start[4] = "wxyz";')
        made = self.made(os.environ["CC"], "-c", "w.c", "-o", "made")
        self.assertEqual(self.probe(self.package({"a.o": made}), "weights"), "wxyz")

    def test_files(self):
        package = self.package({"a.wrapper_serialized_weights.bin": WEIGHTS + b"a number"})
        self.assertEqual(self.probe(package, "weights"), WEIGHTS.decode())
        files = {"a.wrapper_weights.blob": WEIGHTS, "a.o": self.constants(b"8 bytes.", "-c")}
        self.assertEqual(self.probe(self.package(files, "", "false"), "weights"), WEIGHTS.decode())

    def test_appended_to_the_library(self):
        data = WEIGHTS * 1000
        library = self.constants(struct.pack("<qq", len(data) + 8, 77), "-shared")
        library += b" " * (16384 - len(library) % 16384) + data + struct.pack("<q", 77)
        self.assertEqual(self.probe(self.package({"a.so": library}), "weights"), data.decode())
        for cut in [1, 16384]:
            self.assertIn(
                "cut short", self.probe(self.package({"a.so": library[:-cut]}), "weights", 1)
            )

    def test_refusals(self):
        placeholder = self.constants(b"\0", "-c")
        for arguments, cause in [
            (({},), "are not in the package"),
            (({"a.o": placeholder}, "", "false"), "are not in the package"),
            (({"a.o": placeholder, "b.o": placeholder},), "holds weights too"),
            (({"a.o": placeholder[:-1]},), "no whole"),
        ]:
            self.assertIn(cause, self.probe(self.package(*arguments), "weights", 1))


main()
