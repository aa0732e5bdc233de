"""A project as most people build it, and two projects in one program."""

import hashlib
import json
import shlex
import shutil

import projects as p


class SharedLibrary(p.Case):
    @classmethod
    def build_in(cls, folder, name, *options):
        source = p.write_package(cls.work / folder / "package")
        project = p.package(source, cls.work / folder / "project", name, *options)
        p.configure(project, project / "build", f"-DCMAKE_C_FLAGS=-g {p.STRICT}")
        p.make(project / "build")
        return project

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.project = cls.build_in("mod\u00e8le 1", "first")
        cls.library = cls.project / "build/libfirst.so"
        cls.prefix = cls.work / "prefix"
        p.run(p.CMAKE, "--install", cls.project / "build", "--prefix", cls.prefix)

    def test_exports_the_api_and_needs_only_libc(self):
        self.assertEqual(
            p.symbols("-D", self.library),
            {f"first_{name}" for name in p.API.split()} | {"first_aotp_this_run"},
        )
        self.assertEqual([n for n in p.needed(self.library) if "libdl" not in n], ["libc.so.6"])
        self.assertIn("[libfirst.so.1]", p.run("readelf", "-d", self.library))
        self.assertTrue((self.project / "build/first.h").is_file())

    def test_installed_files_are_fit_for_firmware(self):
        self.assert_fit_for_firmware(next(self.prefix.glob("lib*/libfirst.so.1.0.0")))
        self.assert_fit_for_firmware(self.prefix / "bin/first-run")

    def test_readme_program_builds_with_pkg_config_and_runs(self):
        folder = next(self.prefix.glob("lib*"))
        env = {"PKG_CONFIG_PATH": str(folder / "pkgconfig")}
        flags = shlex.split(p.run("pkg-config", "--cflags", "--libs", "first", env=env))
        source = p.readme_program(self.project, self.work / "readme.c")
        program, log = self.work / "readme", self.work / "readme.log"
        p.run("cc", *p.STRICT.split(), source, *flags, f"-Wl,-rpath,{folder}", "-o", program)
        self.assertEqual(p.run(program, env={**p.FAKE, "FAKE_CUDA_LOG": str(log)}), "")
        self.assertRegex(log.read_text(), r"(?s)launch scale.*launch shift")

    def test_sbom_matches_the_files(self):
        sbom = json.loads((self.project / "sbom.spdx.json").read_text())
        listed = {f["fileName"]: f["checksums"] for f in sbom["files"]}
        sha1s = sorted(checksums[0]["checksumValue"] for checksums in listed.values())
        code = sbom["packages"][0]["packageVerificationCode"]["packageVerificationCodeValue"]
        self.assertEqual(code, hashlib.sha1("".join(sha1s).encode()).hexdigest())
        listed |= {w["packageFileName"]: w["checksums"] for w in sbom["packages"][1:]}
        for path, checksums in listed.items():
            for checksum in checksums:
                digest = hashlib.new(checksum["algorithm"], (self.project / path).read_bytes())
                self.assertEqual(checksum["checksumValue"], digest.hexdigest(), path)
        files = {f"./{f.relative_to(self.project)}" for f in self.project.rglob("*") if f.is_file()}
        unlisted = {f for f in files - set(listed) if not f.startswith(("./build/", "./."))}
        self.assertEqual(unlisted, {"./sbom.spdx.json"})

    def test_is_the_same_elsewhere_and_rebuilds_only_what_changed(self):
        project = self.build_in("elsewhere/deeper", "first")
        build, source = project / "build", project.parent / "package"
        for path in "sbom.spdx.json", "build/libfirst.so":
            self.assertEqual((project / path).read_bytes(), (self.project / path).read_bytes())

        kernel = source / "shift.ptx"
        kernel.write_text(kernel.read_text().replace("add.f32", "sub.f32"))
        p.package(source, project, "first")
        log = p.make(build)
        self.assertIn("shift", log)
        self.assertNotRegex(log, r"scale|runtime/")

        retrained = p.WEIGHTS[::-1]
        p.package(p.write_package(source, retrained), project, "first")
        p.make(build)
        self.assertIn(retrained, (build / "libfirst.so").read_bytes())

    @p.needs("c++")
    def test_links_and_loads_beside_another_model(self):
        source = p.write_package(self.work / "second-package")
        second = p.package(source, self.work / "second", "second", "--weights", "file")
        app = self.work / "app"
        app.mkdir()
        shutil.copy(p.HERE / "consumer/both.c", app / "both.cpp")
        (app / "CMakeLists.txt").write_text(f"""
            cmake_minimum_required(VERSION 3.22)
            project(app C CXX)
            find_package(first 1 REQUIRED)
            set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "{app}/libraries")
            set(CMAKE_UNITY_BUILD ON)
            add_subdirectory("{second}" second)
            add_executable(both both.cpp)
            target_compile_options(both PRIVATE {p.STRICT})
            target_link_libraries(both first::first second::second)""")
        options = [f"-DCMAKE_PREFIX_PATH={self.prefix}", "-DCMAKE_C_FLAGS=-O0"]
        p.configure(app, app / "build", *options)
        p.make(app / "build", "--target", "both")
        self.assertEqual(p.run(app / "build/both", env=p.FAKE), "")

        p.run("cc", f"-I{p.ROOT}", p.HERE / "consumer/dlopen.c", "-ldl", "-o", app / "dlopen")
        arguments = [self.library, "first", app / "libraries/libsecond.so", "second"]
        self.assertEqual(p.run(app / "dlopen", *arguments, env=p.FAKE), "")


class OddNames(p.Case):
    def test_a_name_may_be_a_macro_or_resemble_a_file_of_ours(self):
        for name in "linux", "build_facts":
            project = p.package(p.write_package(self.work / "package"), self.work / name, name)
            p.configure(project, project / "build", "-DCMAKE_C_FLAGS=-O0")
            objects = f"objects.dir/models/{name}/program.c.o", "run.dir/runner/main.c.o"
            p.make(project / "build", "--target", *[f"CMakeFiles/{name}-{o}" for o in objects])


class StaticLibraries(p.Case):
    def test_two_link_into_one_program(self):
        for name in "first", "second":
            p.package(p.write_package(self.work / f"{name}-package"), self.work / name, name)
        (self.work / "CMakeLists.txt").write_text(f"""
            cmake_minimum_required(VERSION 3.22)
            project(app C)
            add_subdirectory(first)
            add_subdirectory(second)
            add_subdirectory(first again)
            add_executable(both "{p.HERE}/consumer/both.c")
            target_link_libraries(both first::first second::second)""")
        build = self.work / "build"
        p.configure(self.work, build, "-DBUILD_SHARED_LIBS=OFF", "-DCMAKE_C_FLAGS=-O0")
        p.make(build, "--target", "both")
        self.assertEqual(p.run(build / "both", env=p.FAKE), "")
        defined = p.symbols(build / "first/libfirst.a")
        self.assertIn("first_aotp_model_load", defined)
        self.assertEqual({name for name in defined if not name.startswith("first_")}, set())
