"""Damaged and hostile packages are refused with their cause, under caps on memory and time."""

import gzip
import os
import random
import struct
import tarfile
import warnings
import zipfile

from harness import CommandCase, c_package, main, weight

MIB = 1 << 20


def entry(name, kind=tarfile.REGTYPE, size=0, target=""):
    info = tarfile.TarInfo(name)
    info.type, info.size, info.linkname = kind, size, target
    return info


def flip(path, offset):
    data = bytearray(path.read_bytes())
    data[offset] ^= 1
    path.write_bytes(data)
    return path


def declare_size(path, size):
    """Rewrites both records of the size of a zip's only member."""
    data = bytearray(path.read_bytes())
    struct.pack_into("<I", data, 22, size)
    struct.pack_into("<I", data, data.rindex(b"PK\1\2") + 24, size)
    path.write_bytes(data)
    return path


def zstd_of(head, zero_bytes):
    """One frame: `head` as it is, then blocks that each repeat a zero 128 Ki times."""

    def block(kind, size, body, last=0):
        return struct.pack("<I", size << 3 | kind << 1 | last)[:3] + body

    zeros = block(1, 128 << 10, b"\0") * (zero_bytes >> 17)
    return b"\x28\xb5\x2f\xfd\0\x58" + block(0, len(head), head) + zeros + block(0, 0, b"", 1)


LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n"


class Names(CommandCase):
    def test_unsafe_names(self):
        for name, cause in {
            "../escape.c": "'..'",
            "a/../../escape.c": "'..'",
            "a\\..\\..\\escape.c": "'..'",
            f"{self.root}/escape.c": "absolute",
            "C:\\escape.c": "absolute",
            "a\nb.c": "control character",
            "a/" * 40 + "b.c": "32 folders",
            "a" * 2000 + ".c": "1024 bytes",
        }.items():
            with self.subTest(name):
                files = {**c_package(), name: b"int x;"}
                self.assert_refused(self.zip("net.zip", files), cause)
                self.assert_refused(self.tar("net.tar", files), cause)

    def test_links_and_devices(self):
        for kind, cause in [
            (tarfile.SYMTYPE, "is a link"),
            (tarfile.LNKTYPE, "is a link"),
            (tarfile.FIFOTYPE, "no regular file"),
        ]:
            extra = [entry("other.c", kind, target="net.c" if "link" in cause else "")]
            self.assert_refused(self.tar("net.tar", c_package(), extra=extra), "other.c", cause)
        link = zipfile.ZipInfo("other.c")
        link.external_attr = 0o120777 << 16
        self.assert_refused(self.zip("net.zip", {**c_package(), link: b"net.c"}), "is a link")
        folder = self.folder("net", c_package())
        os.mkfifo(folder / "pipe.c")
        self.assert_refused(folder, "no regular file")
        self.assert_refused(folder / "pipe.c", "pipe")
        (folder / "pipe.c").unlink()
        (folder / "loop").symlink_to(".")
        self.assert_refused(folder, "'loop' is a link")

    def test_duplicates(self):
        warnings.simplefilter("ignore")
        for name in [zipfile.ZipInfo("net.c"), "./net.c", "net.C", "net.c/inner.c"]:
            self.assert_refused(
                self.zip("net.zip", {**c_package(), name: b""}), "'net.c' occurs twice"
            )


class Damage(CommandCase):
    def large(self):
        data = random.Random(1).randbytes(MIB + 4096)
        return {**c_package(weights=[weight("w", MIB, "w.bin", offset=0)]), "w.bin": data}

    def test_what_is_no_package(self):
        self.assert_refused("absent.pt2", "absent.pt2", "No such file")
        for data, cause in {
            b"": "is empty",
            LFS_POINTER: "git lfs pull",
            gzip.compress(b"x" * 999): "gzip, but holds no tar",
            b"7z\xbc\xaf\x27\x1c" + bytes(99): "7z archive",
            b"<!doctype html><title>Sign in</title>": "web page",
            b"\x7fELF\2\1\1" + bytes(99): "ELF library",
            b"\x08\x08\x12\x07pytorch": "ONNX",
            b'\x40\0\0\0\0\0\0\0{"w": {}}': "safetensors",
            b"something else": "no zip or tar",
        }.items():
            self.assert_refused(self.folder(".", {"net.pt2": data}) / "net.pt2", cause)
        for path in "kernels/copy.ptx", "data/table.bin":
            for pack in self.folder, self.zip:
                source = pack(f"{pack.__name__}{len(path)}", {**c_package(), path: LFS_POINTER})
                self.assert_refused(source, f"'{path}' is only a pointer of Git LFS")
        self.assert_refused(self.zip("net.zip", {"folder/": b""}), "empty")
        self.assert_refused(self.zip("net.zip", {"a.txt": b""}), ".c or .ptx")
        self.assert_refused(self.zip("net.zip", {"a.pt2": b""}), "holds the package 'a.pt2'")
        self.assert_refused(self.zip("net.zip", {"a.c": "int x;".encode("utf-16")}), "UTF-8")

    def test_cut_archives(self):
        files = self.large()
        for path in [self.zip("net.zip", files)] + [
            self.tar(f"n.t{c}", files, c) for c in ["", "gz", "xz"]
        ]:
            size = path.stat().st_size
            for kept in [size - 3, size // 2, 100][path.suffix == ".t" :]:
                with self.subTest(path=path.name, kept=kept):
                    os.truncate(path, kept)
                    self.assert_refused(path, "cut short")

    def test_flipped_bits(self):
        files = self.large()
        self.assert_refused(flip(self.zip("net.zip", files), 60), "manifest.json is damaged")
        for offset in [MIB // 2, -1000]:  # In the weight, and after it in the same member.
            self.assert_refused(flip(self.zip("net.zip", files), offset), "w.bin is damaged")
        for compression in ["gz", "xz"]:
            self.assert_refused(flip(self.tar("net.t", files, compression), MIB // 2), "damaged")

    def test_sizes_that_lie(self):
        for size in [10, 5000]:
            path = self.zip("net.zip", {"a.c": b" " * 1000}, zipfile.ZIP_DEFLATED)
            self.assert_refused(declare_size(path, size), "a.c is damaged")


class Limits(CommandCase):
    def bomb(self, head, zero_bytes=0):
        return self.folder(".", {"net.tar.zst": zstd_of(head, zero_bytes)}) / "net.tar.zst"

    def test_archive_bombs(self):
        header = entry("w.bin", size=4 << 30).tobuf()
        self.assert_refused(self.bomb(header, 4 << 30), "100 times its size")
        after_the_end = self.tar("plain.tar", c_package()).read_bytes()
        self.assert_refused(self.bomb(after_the_end, 64 << 30), "100 times its size")
        self.assert_refused(
            self.bomb(entry("w.bin", size=2**63 - 1024).tobuf(), MIB), "net.tar.zst"
        )
        nested = after_the_end
        for _ in range(3):
            nested = zstd_of(nested, 0)
        self.assert_refused(self.bomb(nested), "holds no tar")

    def test_code_size(self):
        self.assert_refused(self.bomb(entry("a.ptx", size=65 * MIB).tobuf(), 66 * MIB), "64 MiB")
        folder = self.folder("net", {f"{i}.cubin": b"" for i in range(5)})
        for path in folder.iterdir():
            os.truncate(path, 60 * MIB)
        self.assert_refused(folder, "256 MiB")

    def test_member_count(self):
        many = gzip.compress(entry("folder", tarfile.DIRTYPE).tobuf() * 1000) * 101
        self.assert_refused(self.folder(".", {"net.tgz": many}) / "net.tgz", "100000 members")


main()
