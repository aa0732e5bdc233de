"""Packages as people send them give the project that the clean one gives."""

import zipfile

from harness import CommandCase, c_package, main, tree


class Variations(CommandCase):
    def setUp(self):
        super().setUp()
        self.files = c_package()
        self.command(self.zip("clean/net.zip", self.files), "-o", "want")

    def assert_same(self, package):
        self.command(package, "-o", "got")
        self.assertEqual(tree(self.root / "got"), tree(self.root / "want"), package)

    def renamed(self, rename):
        return {rename(path): data for path, data in self.files.items()}

    def test_containers(self):
        self.assert_same(self.folder("net", self.files))
        self.assert_same(self.zip("net.pt2", self.files, zipfile.ZIP_DEFLATED))
        self.assert_same(self.zip("net.ZIP", self.files, zip64=True))
        self.assert_same(self.zip("net.zip", dict(reversed(self.files.items()))))
        for compression in ["gz", "xz", "bz2"]:
            self.assert_same(self.tar(f"net.tar.{compression}", self.files, compression))
        self.run_ok("tar", "-cf", "net.tar", "-C", "net", ".")
        self.assert_same("net.tar")
        self.run_ok("zstd", "net.tar")
        self.assert_same("net.tar.zst")

    def test_member_names(self):
        for rename in [
            lambda path: f"top/net/{path}",
            lambda path: f".cache/{path}",
            lambda path: f"home/.cache/.models/net/{path}",
            lambda path: f"./{path}".replace("/", "//"),
            lambda path: f"top/{path}".replace("/", "\\"),
            lambda path: f"réseau 网/{path}".replace("/", "\\"),
            lambda path: "{}.{}".format(path.split(".")[0], path.split(".")[1].upper()),
        ]:
            self.assert_same(self.zip("net.zip", self.renamed(rename)))
            self.assert_same(self.tar("net.tar", self.renamed(rename)))

    def test_extras_from_macos_and_windows(self):
        junk = b"\0\5\x16\7 resource fork"
        files = self.renamed(lambda path: f"net/{path}")
        for path in ["__MACOSX/net/._net.c", "net/._net.c", "._net", "net/kernels/.DS_Store"]:
            files[path] = junk
        for path in ["Icon\r", "net/Icon\r", "__MACOSX/._Icon\r", "Thumbs.db", "desktop.ini"]:
            files[path] = b""
        self.assert_same(self.zip("net.zip", {"net/": b"", "__MACOSX/": b"", **files}))
        self.assert_same(self.tar("net.tar", dict(sorted(files.items()))))
        self.assert_same(self.folder("unpacked/net", files))

    def test_hidden_files_inside_a_hidden_folder(self):
        files = self.renamed(lambda path: f".a/.b/net/{path}")
        files |= {".a/.b/net/.old.c": b"\0", ".a/.b/net/.git/x.c": b"\0", ".a/.DS_Store": b""}
        self.assert_same(self.zip("net.zip", files))
        self.assert_same(self.folder("net", files))
        self.assert_refused(self.zip("two.zip", {".a/a.c": b"", ".b/b.c": b""}), "empty")

    def test_text_from_windows(self):
        for change in [
            lambda text: text.replace(b"\n", b"\r\n"),
            lambda text: b"\xef\xbb\xbf" + text,
        ]:
            files = {p: d if p.endswith(".bin") else change(d) for p, d in self.files.items()}
            self.assert_same(self.zip("net.zip", files))

    def test_ptx_that_ends_with_a_nul(self):
        self.files["kernels/copy.ptx"] += b"\0"
        self.assert_same(self.zip("net.zip", self.files))

    def test_paths_with_spaces_and_accents(self):
        self.assert_same(self.zip("mes modèles/net.zip", self.files))
        self.assert_same(self.folder("mes modèles/net", self.files))


main()
