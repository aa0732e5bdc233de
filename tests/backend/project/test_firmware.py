"""Cross builds for aarch64, with the commands that Buildroot and Yocto give."""

import json
import struct

import harness as h

COMPILER = "aarch64-linux-gnu-gcc"
HARDENING = (
    "-fstack-protector-strong -D_FORTIFY_SOURCE=2 -Wformat -Wformat-security "
    f"-D_FILE_OFFSET_BITS=64 -D_LARGEFILE64_SOURCE {h.STRICT}"
)
LINKING = "-Wl,-O1 -Wl,--hash-style=gnu -Wl,--as-needed -Wl,-z,relro,-z,now,-z,defs,-z,text"
CMAKE_PACKAGE = [
    "networkConfig",
    "networkConfigVersion",
    "networkTargets",
    "networkTargets-noconfig",
    "nvidia",
]


@h.needs(COMPILER, "qemu-aarch64", "make")
class CrossBuilds(h.ProjectCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.source = h.write_package(cls.work / "package")
        sources = sorted((h.ROOT / "tests/fake_driver").glob("*.c"))
        sources = [s for s in sources if not s.name.startswith(("test_", "driver_layouts"))]
        flags = ["-shared", "-fPIC", "-pthread", "-D_GNU_SOURCE", f"-I{h.ROOT}"]
        h.run(COMPILER, *flags, *sources, "-o", cls.work / "libcuda.so.1")
        tensor = {"dtype": "F32", "shape": [4], "data_offsets": [0, 16]}
        header = json.dumps({"input0": tensor}).encode()
        cls.inputs = cls.work / "in.safetensors"
        cls.inputs.write_bytes(struct.pack("<Q", len(header)) + header + bytes(16))

    def emulate(self, runner, libraries, gpu, fails=False):
        qemu = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]
        qemu += ["-E", f"LD_LIBRARY_PATH={libraries}:{self.work}"]
        env = {"FAKE_CUDA_STRICT": "1", "FAKE_CUDA_ARCH": gpu}
        return h.run(*qemu, runner, "--input", self.inputs, env=env, fails=fails)

    def test_buildroot(self):
        project = h.package(self.source, self.work / "br", "network", "--weights", "file")
        platform = self.work / "modules/Platform"
        platform.mkdir(parents=True)
        (platform / "Buildroot.cmake").write_text("include(Platform/Linux)")
        (platform / "Buildroot-GNU-C.cmake").write_text("include(Platform/Linux-GNU-C)")
        (self.work / "buildroot.cmake").write_text(f"""
            list(APPEND CMAKE_MODULE_PATH "{platform.parent}")
            set(CMAKE_SYSTEM_NAME Buildroot)
            set(CMAKE_SYSTEM_PROCESSOR aarch64)
            set(CMAKE_C_COMPILER {COMPILER})
            set(CMAKE_CXX_COMPILER /bin/false)
            set(CMAKE_C_FLAGS_RELEASE " -DNDEBUG" CACHE STRING "")
            set(CMAKE_FIND_ROOT_PATH /usr/aarch64-linux-gnu)
            set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)""")
        options = [f"--toolchain={self.work}/buildroot.cmake", "-DCMAKE_BUILD_TYPE=Release"]
        options += ["-DCMAKE_INSTALL_PREFIX=/usr", "-DCMAKE_CUDA_ARCHITECTURES=87"]
        env = {"CXX": "/bin/false", "CFLAGS": f"-Os {HARDENING}", "LDFLAGS": LINKING}
        h.run(h.CMAKE, ".", "-G", "Unix Makefiles", *options, cwd=project, env=env)
        h.run("make", "-j2", cwd=project)
        self.emulate(project / "network-run", project, "87")

        image = self.work / "br-image"
        h.run("make", f"DESTDIR={image}", "install/fast", cwd=project)
        library = next(image.rglob("libnetwork.so.1.0.0"))
        runner = image / "usr/bin/network-run"
        self.assert_fit_for_firmware(library)
        self.assert_fit_for_firmware(runner)
        self.assertIn("BIND_NOW", h.run("readelf", "-d", library))
        self.assertNotIn(h.WEIGHTS, library.read_bytes())
        weights = image / "usr/share/network/network.weights"
        self.assertIn(h.WEIGHTS, weights.read_bytes())
        self.emulate(runner, library.parent, "87")
        weights.unlink()
        self.assertIn("/usr/share/network", self.emulate(runner, library.parent, "87", fails=True))

    def test_yocto(self):
        project = h.package(self.source, self.work / "yocto", "network", "--arch", "87")
        build, image = self.work / "yocto-build", self.work / "yocto-image"
        options = [f"--toolchain={project}/cmake/aarch64-linux-gnu.cmake"]
        options += ["-DCMAKE_INSTALL_PREFIX=/usr", "-DCMAKE_INSTALL_LIBDIR=lib64"]
        options += ["-DCMAKE_NO_SYSTEM_FROM_IMPORTED=1", "-DCMAKE_CUDA_ARCHITECTURES=OFF"]
        env = {"CFLAGS": f"-O2 -g -flto -fPIE {HARDENING}", "LDFLAGS": LINKING}
        h.configure(project, build, *options, env=env)
        h.make(build)
        h.run(h.CMAKE, "--install", build, env={"DESTDIR": str(image)})
        self.assertEqual(
            {str(f.relative_to(image / "usr")) for f in image.rglob("*") if f.is_file()},
            {"bin/network-run", "lib64/pkgconfig/network.pc"}
            | {"include/network.h", "include/network.hpp"}
            | {f"lib64/libnetwork.so{version}" for version in ("", ".1", ".1.0.0")}
            | {f"lib64/cmake/network/{name}.cmake" for name in CMAKE_PACKAGE},
        )
        self.assert_fit_for_firmware(image / "usr/lib64/libnetwork.so")
        self.emulate(image / "usr/bin/network-run", image / "usr/lib64", "87")
        said = self.emulate(image / "usr/bin/network-run", image / "usr/lib64", "75", fails=True)
        self.assertRegex(said, r"75.*87")
