"""The output folder as users meet it. tests/backend/output has the failures at each system call."""

import os
import subprocess

from harness import TOOL, CommandCase, c_package, main, ptx, tree


class Folder(CommandCase):
    def setUp(self):
        super().setUp()
        self.out = self.root / "out"
        self.folder("old/net", {**c_package(), "extra/gone.c": b"int gone;\n"})
        self.folder("new/net", {**c_package(), "kernels/copy.ptx": ptx("copy", "more")})

    def project(self, package):
        self.command(package, "-o", f"{package}-project")
        return tree(self.root / f"{package}-project")

    def test_packaging_again(self):
        self.command("old/net", "-o", "out")
        mine = {"notes.txt": b"mine", "build/deep/a.o": b"built", "models/net/src/my.h": b"//"}
        self.folder("out", mine)
        (self.out / "build/link").symlink_to("../../old")
        old = tree(self.out)
        for path in old:
            os.utime(self.out / path, (1, 1))
        inode = self.out.stat().st_ino

        self.command("new/net", "-o", "out")
        new = tree(self.out)
        self.assertEqual(new, {**self.project("new/net"), **mine})
        touched = {path for path in new if (self.out / path).stat().st_mtime != 1}
        self.assertEqual(touched, {path for path in new if new[path] != old.get(path)})
        self.assertIn("models/net/kernels/copy.ptx", touched)
        self.assertFalse((self.out / "models/net/src/extra").exists())
        self.assertTrue((self.out / "build/link/net/net.c").exists())
        self.assertEqual(self.out.stat().st_ino, inode)
        self.assertEqual(sorted(os.listdir(self.root)), ["new", "old", "out"])

    def test_a_foreign_folder_needs_force(self):
        mine = {"README.md": b"mine", "main.c": b"mine"}
        self.folder("out", mine)
        self.assertIn("--force", self.command("new/net", "-o", "out", status=1).stderr)
        self.assertEqual(tree(self.out), mine)
        self.command("new/net", "-o", "out", "--force")
        self.assertEqual(tree(self.out), {**mine, **self.project("new/net")})

    def test_a_file_of_the_users_is_not_replaced(self):
        self.command("new/net", "-o", "out")
        self.folder("out", {"models/net/src/extra/gone.c": b"mine"})
        before = tree(self.out)
        self.assertIn("gone.c", self.command("old/net", "-o", "out", status=1).stderr)
        self.assertEqual(tree(self.out), before)

    def test_spellings(self):
        want = self.project("new/net")
        for name in ["empty", "here", "target"]:
            (self.root / name).mkdir()
        (self.root / "link").symlink_to("target")
        for folder in ["empty/", "link", "a/b c/é/", "dot/.", self.root / "whole/path"]:
            with self.subTest(folder):
                self.command("old/net", "-o", folder)
                self.command("new/net", "-o", folder)
                self.assertEqual(tree(f"{self.root / folder}/"), want)
        self.assertTrue((self.root / "link").is_symlink())
        script = 'cd here && "$0" ../old/net -o . && "$0" ../new/net -o . && cat CMakeLists.txt'
        self.assertIn(want["CMakeLists.txt"].decode(), self.run_ok("sh", "-c", script, TOOL))

    def test_what_is_no_folder(self):
        (self.root / "file").write_text("mine")
        (self.root / "dangling").symlink_to("nowhere")
        for folder in ["file", "file/out", "dangling"]:
            self.assertIn(folder, self.command("new/net", "-o", folder, "--force", status=1).stderr)
        self.assertEqual((self.root / "file").read_text(), "mine")

    def test_a_project_inside_its_package_is_no_part_of_it(self):
        want = self.project("new/net")
        self.folder("new/net/build", {"CMakeCache.txt": b"", "id.c": b"int main() {}"})
        for _ in range(2):
            self.command(".", "-o", "out", cwd=self.root / "new/net")
            self.assertEqual(tree(self.root / "new/net/out"), want)
        self.assert_refused("new/net/out", "give the package instead")

    def test_nothing_outside_is_touched(self):
        self.command("old/net", "-o", "out")
        outside = self.folder("outside", {"keep": b"mine"})
        (self.out / "link").symlink_to(outside)
        with open(self.out / ".aoti-package", "a") as record:
            record.write(f"../outside/keep\n{outside}/keep\nlink/keep\n")
        self.command("new/net", "-o", "out")
        (self.out / "models/net/src/extra").symlink_to(outside)
        self.assertIn("in the way", self.command("old/net", "-o", "out", status=1).stderr)
        self.assertEqual(tree(outside), {"keep": b"mine"})

    def test_runs_at_once(self):
        projects = [self.project("old/net"), self.project("new/net")]
        for _ in range(3):
            runs = [
                subprocess.Popen(
                    [TOOL, package, "-o", "out"], cwd=self.root, stdout=subprocess.DEVNULL
                )
                for package in ["old/net", "new/net"] * 3
            ]
            self.assertEqual([run.wait() for run in runs], [0] * 6)
            self.assertIn(tree(self.out), projects)
        self.assertEqual(sorted(os.listdir(self.root)), ["new", "old", "out"])


main()
