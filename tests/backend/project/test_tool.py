"""The tool as it is installed."""

import re
import shutil
from pathlib import Path

import harness as h


class Installed(h.ProjectCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        h.run(h.CMAKE, "--install", h.BUILD, "--prefix", cls.work / "first place")
        cls.prefix = (cls.work / "first place").rename(cls.work / "moved here")

    def test_packages_a_model_in_the_users_build(self):
        source, build = h.write_package(self.work / "package"), self.work / "build"
        options = [f"-DCMAKE_PREFIX_PATH={self.prefix}", f"-DMODEL_PACKAGE={source}"]
        example = self.prefix / "share/doc/aoti-package/examples/cmake"
        h.configure(example, build, *options, "-DCMAKE_C_FLAGS=-O0")
        h.make(build, "--target", "app")
        said = h.run(build / "app", env=h.FAKE)
        self.assertEqual(said, "built for 87 90\ninput x has rank 1\nloaded\n")

        h.write_package(source, h.WEIGHTS[::-1])
        self.assertNotIn("runtime/", h.make(build, "--target", "app"))
        self.assertIn(h.WEIGHTS[::-1], (build / "network-build/libnetwork.so").read_bytes())

        shutil.rmtree(source)
        self.assertIn("did not package", h.configure(example, build, fails=True))

    def test_passes_on_operators_and_watches_them(self):
        app, build = self.work / "with operators", self.work / "operators-build"
        operators = shutil.copytree(h.ROOT / "examples/operator/operators", app / "ops")
        for name, data in h.torch_package(h.wrapper("reuse")).items():
            (app / "net" / name).parent.mkdir(parents=True, exist_ok=True)
            (app / "net" / name).write_bytes(data)
        (app / "CMakeLists.txt").write_text("""cmake_minimum_required(VERSION 3.22)
            project(app C)
            find_package(aoti-package REQUIRED)
            aoti_package_add(net PACKAGE net OPERATORS ops)""")
        h.configure(app, build, f"-DCMAKE_PREFIX_PATH={self.prefix}")
        (operators / "operators.json").write_text("[")
        self.assertIn("operators.json:1:", h.configure(app, build, fails=True))

    def test_a_subproject_points_to_the_installed_tool(self):
        app = self.work / "parent"
        app.mkdir()
        (app / "CMakeLists.txt").write_text(f"""cmake_minimum_required(VERSION 3.22)
            project(app C)
            set(BUILD_TESTING OFF)
            add_subdirectory("{h.ROOT}" tool)
            aoti_package_add(net PACKAGE net)""")
        self.assertIn("find_package(aoti-package)", h.configure(app, app / "build", fails=True))

    def test_manual_has_every_option(self):
        manual = (self.prefix / "share/man/man1/aoti-package.1").read_text().replace("\\-", "-")
        options = set(re.findall(r"--[a-z-]+", h.run(self.prefix / "bin/aoti-package", "--help")))
        self.assertIn("--arch", options)
        self.assertEqual({option for option in options if option not in manual}, set())

    @h.needs("dpkg-deb", "dpkg-shlibdeps", "file")
    def test_cpack(self):
        dist = self.work / "dist"
        h.run(
            Path(h.CMAKE).with_name("cpack"),
            "--config",
            "CPackConfig.cmake",
            "-B",
            dist,
            cwd=h.BUILD,
        )
        deb, tarball = next(dist.glob("*.deb")), next(dist.glob("*.tar.gz"))
        self.assertIn("libarchive", h.run("dpkg-deb", "--field", deb, "Depends"))
        self.assertIn("./usr/bin/aoti-package\n", h.run("dpkg-deb", "--contents", deb))
        self.assertIn("/share/man/man1/aoti-package.1\n", h.run("tar", "-tf", tarball))
