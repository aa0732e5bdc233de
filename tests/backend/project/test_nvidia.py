"""Projects that link NVIDIA's libraries."""

import shutil
from pathlib import Path

import harness as h

HERE = Path(__file__).resolve().parent


class OwnDriverCalls(h.ProjectCase):
    def test_program_and_installed_library(self):
        source = self.work / "package"
        shutil.copytree(HERE / "driver_package", source)
        shutil.copy(HERE / "package/scale.ptx", source)
        project = h.package(source, self.work / "project", "own", "--executable")
        build, prefix = self.work / "build", self.work / "prefix"
        # Not every toolkit that can build the tool has the driver's stub.
        driver = f"-DAOTP_cuda_LIBRARY={h.FAKE['LD_LIBRARY_PATH']}/libcuda.so.1"
        h.configure(project, build, driver, "-DAOTP_WERROR=ON", "-DCMAKE_C_FLAGS=-O0")
        h.make(build)
        self.assertEqual(h.run(build / "own", env=h.FAKE), "loaded\n")
        self.assert_fit_for_firmware(build / "own")
        self.assertEqual(h.symbols("-D", build / "libown.so"), {"own_load", "own_package_main"})

        h.run(h.CMAKE, "--install", build, "--prefix", prefix)
        (self.work / "app.c").write_text("#include <own.h>\nint main() { return !own_load(0); }")
        (self.work / "CMakeLists.txt").write_text("""
            cmake_minimum_required(VERSION 3.22)
            project(app C)
            find_package(own REQUIRED)
            add_executable(app app.c)
            target_link_libraries(app own::own)""")
        h.configure(self.work, self.work / "app", driver, f"-DCMAKE_PREFIX_PATH={prefix}")
        h.make(self.work / "app")
        self.assertIn("libown.so.1", h.needed(self.work / "app/app"))


class Finding(h.ProjectCase):
    def test_python_packages_layout(self):
        nvidia = self.work / "site-packages/nvidia"
        files = ["cublas/include/cublasLt.h", "cuda_runtime/include/cuda_runtime_api.h"]
        files += ["cuda_nvcc/include/crt/host_defines.h", "cublas/lib/libcublasLt.so.12"]
        for file in files:
            (nvidia / file).parent.mkdir(parents=True, exist_ok=True)
            (nvidia / file).touch()
        (self.work / "CMakeLists.txt").write_text(f"""
            cmake_minimum_required(VERSION 3.22)
            project(find C)
            set(CMAKE_FIND_ROOT_PATH "{self.work}")
            set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
            set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
            include("{h.ROOT}/templates/cmake/nvidia.cmake")
            aotp_find_nvidia(cublasLt why)
            get_target_property(library aotp::cublasLt INTERFACE_LINK_LIBRARIES)
            aotp_find_nvidia(cudnn why)
            message("${{library}}\\n${{why}}")""")
        said = h.configure(self.work, self.work / "build", f"-DCMAKE_PREFIX_PATH={nvidia}")
        self.assertIn(f"{nvidia}/cublas/lib/libcublasLt.so.12", said)
        self.assertIn("cannot find cudnn.h (AOTP_cudnn_INCLUDE_DIR), libcudnn.so", said)

    @h.needs("aarch64-linux-gnu-gcc")
    def test_cross_build_takes_the_targets_folder(self):
        toolkit = self.work / "cuda"
        for folder in toolkit, toolkit / "targets/aarch64-linux":
            for file in "include/cuda.h", "lib/stubs/libcuda.so":
                (folder / file).parent.mkdir(parents=True)
                (folder / file).touch()
        (toolkit / "CMakeLists.txt").write_text(f"""
            cmake_minimum_required(VERSION 3.22)
            project(find C)
            include("{h.ROOT}/templates/cmake/nvidia.cmake")
            aotp_find_nvidia(cuda why)
            message("${{AOTP_cuda_LIBRARY}}")""")
        toolchain = f"--toolchain={h.ROOT}/templates/cmake/aarch64-linux-gnu.cmake"
        said = h.configure(toolkit, toolkit / "build", toolchain, f"-DCUDAToolkit_ROOT={toolkit}")
        self.assertIn(f"{toolkit}/targets/aarch64-linux/lib/stubs/libcuda.so", said)
