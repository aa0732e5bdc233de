"""A project as most people build it, and two projects in one program."""

import hashlib
import json
import re
import shlex
import shutil
from pathlib import Path

import harness as h

HERE = Path(__file__).resolve().parent
API = """alloc budget choose create describe destroy download error free gpu identity launch load
map memory metadata metadata_key method method_describe method_name method_shapes model_error
profile reserve reset restore results run run_host save saved_bytes seed shapes stream trace unload
unmap update upload wait"""


def readme_program(project, path):
    path.write_text(re.search(r"```c\n(.*?)```", (project / "README.md").read_text(), re.S)[1])
    return path


class SharedLibrary(h.ProjectCase):
    @classmethod
    def build_in(cls, folder, name, *options):
        source = h.write_package(cls.work / folder / "package")
        project = h.package(source, cls.work / folder / "project", name, *options)
        h.configure(project, project / "build", f"-DCMAKE_C_FLAGS=-g {h.STRICT}")
        h.make(project / "build")
        return project

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.project = cls.build_in("mod\u00e8le 1", "first")
        cls.library = cls.project / "build/libfirst.so"
        cls.prefix = cls.work / "prefix"
        h.run(h.CMAKE, "--install", cls.project / "build", "--prefix", cls.prefix)

    def test_exports_the_api_and_needs_only_libc(self):
        self.assertEqual(
            h.symbols("-D", self.library),
            {f"first_{name}" for name in API.split()} | {"first_aotp_this_run"},
        )
        self.assertEqual([n for n in h.needed(self.library) if "libdl" not in n], ["libc.so.6"])
        self.assertIn("[libfirst.so.1]", h.run("readelf", "-d", self.library))
        self.assertTrue((self.project / "build/first.h").is_file())

    def test_installed_files_are_fit_for_firmware(self):
        self.assert_fit_for_firmware(next(self.prefix.glob("lib*/libfirst.so.1.0.0")))
        self.assert_fit_for_firmware(self.prefix / "bin/first-run")

    def test_readme_program_builds_with_pkg_config_and_runs(self):
        folder = next(self.prefix.glob("lib*"))
        env = {"PKG_CONFIG_PATH": str(folder / "pkgconfig")}
        flags = shlex.split(h.run("pkg-config", "--cflags", "--libs", "first", env=env))
        source = readme_program(self.project, self.work / "readme.c")
        program, log = self.work / "readme", self.work / "readme.log"
        h.run("cc", *h.STRICT.split(), source, *flags, f"-Wl,-rpath,{folder}", "-o", program)
        self.assertEqual(h.run(program, env={**h.FAKE, "FAKE_CUDA_LOG": str(log)}), "")
        self.assertRegex(log.read_text(), r"(?s)launch scale.*launch shift")

    def test_sbom_matches_the_files(self):
        sbom = json.loads((self.project / "sbom.spdx.json").read_text())
        listed = {f["fileName"]: f["checksums"] for f in sbom["files"]}
        stated = sbom["packages"][0]["packageVerificationCode"]
        sha1s = sorted(
            hashlib.sha1(data).hexdigest()
            for path, data in h.tree(self.project).items()
            if f"./{path}" not in stated["packageVerificationCodeExcludedFiles"]
            and not path.startswith("build/")
        )
        code = hashlib.sha1("".join(sha1s).encode()).hexdigest()
        self.assertEqual(stated["packageVerificationCodeValue"], code)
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
        h.package(source, project, "first")
        log = h.make(build)
        self.assertIn("shift", log)
        self.assertNotRegex(log, r"scale|runtime/")

        retrained = h.WEIGHTS[::-1]
        h.package(h.write_package(source, retrained), project, "first")
        h.make(build)
        self.assertIn(retrained, (build / "libfirst.so").read_bytes())

    @h.needs("c++")
    def test_links_and_loads_beside_another_model(self):
        source = h.write_package(self.work / "second-package")
        second = h.package(source, self.work / "second", "second", "--weights", "file")
        app = self.work / "app"
        app.mkdir()
        shutil.copy(HERE / "consumer/both.c", app / "both.cpp")
        (app / "CMakeLists.txt").write_text(f"""
            cmake_minimum_required(VERSION 3.22)
            project(app C CXX)
            find_package(first 1 REQUIRED)
            set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "{app}/libraries")
            set(CMAKE_UNITY_BUILD ON)
            add_subdirectory("{second}" second)
            add_executable(both both.cpp)
            target_compile_options(both PRIVATE {h.STRICT})
            target_link_libraries(both first::first second::second)""")
        options = [f"-DCMAKE_PREFIX_PATH={self.prefix}", "-DCMAKE_C_FLAGS=-O0"]
        h.configure(app, app / "build", *options)
        h.make(app / "build", "--target", "both")
        self.assertEqual(h.run(app / "build/both", env=h.FAKE), "")

        h.run("cc", f"-I{h.ROOT}", HERE / "consumer/dlopen.c", "-ldl", "-o", app / "dlopen")
        arguments = [self.library, "first", app / "libraries/libsecond.so", "second"]
        self.assertEqual(h.run(app / "dlopen", *arguments, env=h.FAKE), "")


class OddNames(h.ProjectCase):
    def test_a_name_may_be_a_macro_or_resemble_a_file_of_ours(self):
        for name in "linux", "build_facts":
            project = h.package(h.write_package(self.work / "package"), self.work / name, name)
            h.configure(project, project / "build", "-DCMAKE_C_FLAGS=-O0")
            objects = f"objects.dir/models/{name}/program.c.o", "run.dir/runner/main.c.o"
            h.make(project / "build", "--target", *[f"CMakeFiles/{name}-{o}" for o in objects])

    def test_no_name_collides_with_what_a_project_declares_or_includes(self):
        project = h.package(h.write_package(self.work / "package"), self.work / "any", "net")
        flags = ["-D_GNU_SOURCE", f"-I{project}", f"-I{project}/include"]
        flags += ["-DAOTP_MODEL_PREFIX=net_", '-DAOTP_MODEL_HEADER="net.h"']
        callers = [*project.glob("runner/*.c"), project / "models/net/api.c"]
        endings = "|".join([*API.split(), "model", "instance"])
        names = set(
            re.findall(
                rf"(?<![\w.>])([a-z]\w*?)_(?:{endings}) ?\(", h.run("cc", "-E", *flags, *callers)
            )
        )
        runtime = [*h.ROOT.glob("runtime/*.c"), *h.ROOT.glob("runtime/ops/*.c")]
        included = h.run("cc", "-M", "-MG", *flags, f"-I{h.ROOT}", *callers, *runtime)
        names |= set(re.findall(r"/usr/\S*?include/(\w+)\.h", included))
        self.assertLessEqual({"pthread", "stdio"}, names)
        inspect = [h.TOOL, "inspect", self.work / "package", "--json", "--name"]
        kept = {name for name in names if f'"model_{name}"' not in h.run(*inspect, name)}
        self.assertEqual(kept, {"net"})

    def test_a_name_with_a_reserved_form_gets_a_note(self):
        for stem, noted in ("mod\u00e8le", True), ("net (1)", True), ("my net", False):
            source = h.write_files(self.work / stem, {"k.ptx": h.ptx("k")})
            self.assertEqual("--name" in h.run(h.TOOL, source, "-o", self.work / "noted"), noted)


class StaticLibraries(h.ProjectCase):
    def test_two_link_into_one_program(self):
        for name in "first", "second":
            h.package(h.write_package(self.work / f"{name}-package"), self.work / name, name)
        (self.work / "CMakeLists.txt").write_text(f"""
            cmake_minimum_required(VERSION 3.22)
            project(app C)
            add_subdirectory(first)
            add_subdirectory(second)
            add_subdirectory(first again)
            add_executable(both "{HERE}/consumer/both.c")
            target_link_libraries(both first::first second::second)""")
        build = self.work / "build"
        h.configure(self.work, build, "-DBUILD_SHARED_LIBS=OFF", "-DCMAKE_C_FLAGS=-O0")
        h.make(build, "--target", "both")
        self.assertEqual(h.run(build / "both", env=h.FAKE), "")
        defined = h.symbols(build / "first/libfirst.a")
        self.assertIn("first_aotp_model_load", defined)
        self.assertEqual({name for name in defined if not name.startswith("first_")}, set())
