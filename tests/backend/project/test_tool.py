"""The tool as it is installed."""

import re
import shutil
from pathlib import Path

import projects as p


class Installed(p.Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        p.run(p.CMAKE, "--install", p.BUILD, "--prefix", cls.work / "first place")
        cls.prefix = (cls.work / "first place").rename(cls.work / "moved here")

    def test_packages_a_model_in_the_users_build(self):
        source, build = p.write_package(self.work / "package"), self.work / "build"
        options = [f"-DCMAKE_PREFIX_PATH={self.prefix}", f"-DMODEL_PACKAGE={source}"]
        example = self.prefix / "share/doc/aoti-package/examples/cmake"
        p.configure(example, build, *options, "-DCMAKE_C_FLAGS=-O0")
        p.make(build, "--target", "app")
        said = p.run(build / "app", env=p.FAKE)
        self.assertEqual(said, "built for 87 90\ninput x has rank 1\nloaded\n")

        p.write_package(source, p.WEIGHTS[::-1])
        self.assertNotIn("runtime/", p.make(build, "--target", "app"))
        self.assertIn(p.WEIGHTS[::-1], (build / "network-build/libnetwork.so").read_bytes())

        shutil.rmtree(source)
        self.assertIn("did not package", p.configure(example, build, fails=True))

    def test_manual_has_every_option(self):
        manual = (self.prefix / "share/man/man1/aoti-package.1").read_text().replace("\\-", "-")
        options = set(re.findall(r"--[a-z-]+", p.run(self.prefix / "bin/aoti-package", "--help")))
        self.assertIn("--arch", options)
        self.assertEqual({option for option in options if option not in manual}, set())

    @p.needs("dpkg-deb", "dpkg-shlibdeps", "file")
    def test_cpack(self):
        dist = self.work / "dist"
        p.run(
            Path(p.CMAKE).with_name("cpack"),
            "--config",
            "CPackConfig.cmake",
            "-B",
            dist,
            cwd=p.BUILD,
        )
        deb, tarball = next(dist.glob("*.deb")), next(dist.glob("*.tar.gz"))
        self.assertIn("libarchive", p.run("dpkg-deb", "--field", deb, "Depends"))
        self.assertIn("./usr/bin/aoti-package\n", p.run("dpkg-deb", "--contents", deb))
        self.assertIn("/share/man/man1/aoti-package.1\n", p.run("tar", "-tf", tarball))
