"""C from Triton's ahead-of-time compiler, which calls the driver itself."""

import os

from harness import CORPUS, FAKE_DRIVER, CommandCase, main


class Triton(CommandCase):
    def test_it_links_and_exports_its_functions(self):
        self.command(CORPUS / "triton_aot", "-o", "out")
        cmake = os.environ["AOTP_CMAKE"]
        flags = [f"-DAOTP_PTXAS={os.environ['AOTP_PTXAS']}", "-DCMAKE_BUILD_TYPE=Debug"]
        flags.append(f"-DAOTP_cuda_LIBRARY={FAKE_DRIVER}/libcuda.so.1")
        self.run_ok(cmake, "-S", "out", "-B", "build", *flags)
        self.run_ok(cmake, "--build", "build")
        self.assertIn(" T scale_rows\n", self.run_ok("nm", "-D", "build/libtriton_aot.so"))
        self.assertIn("libcuda.so.1", self.run_ok("readelf", "-d", "build/libtriton_aot.so"))


main(needs_corpus=True)
