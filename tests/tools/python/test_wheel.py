"""The installed wheel, with the extras `torch` and `build`. tools/test_wheel.sh runs this."""

import os
import re
import sys
import unittest
from pathlib import Path

import aoti_package
import harness as h

INSTALLED = Path(aoti_package.__file__).parent
SCRIPTS = Path(sys.executable).parent
SYSTEM_LIBRARIES = {"libc", "libm", "libdl", "libpthread", "librt"}


class Wheel(h.CommandCase):
    def test_it_is_not_the_source_tree(self):
        self.assertTrue(INSTALLED.is_relative_to(sys.prefix), INSTALLED)
        self.assertNotIn("AOTI_PACKAGE_TOOL", os.environ)

    def test_it_brings_every_library_and_its_licence(self):
        found = re.findall(r"(lib[^. ]+)\S* => (\S+)", h.run("ldd", INSTALLED / "bin/aoti-package"))
        own = {name for name, path in found if Path(path).resolve().is_relative_to(INSTALLED)}
        self.assertLessEqual({name for name, _ in found} - own, SYSTEM_LIBRARIES)
        self.assertIn("libjansson", own)
        for name in {*own, "libarchive"}:
            self.assertTrue(any((INSTALLED / "licenses" / name).iterdir()), name)

    @unittest.skipIf(os.path.exists("/usr/bin/ptxas"), "the system's toolkit cannot be hidden")
    def test_a_project_builds_with_no_cuda_toolkit(self):
        environment = {"PATH": f"{SCRIPTS}:/usr/bin:/bin", "CUDA_HOME": "", "CUDA_PATH": ""}
        source, build = h.write_package(self.root / "package"), self.root / "build"
        self.run_ok("aoti-package", source, "-o", "project", "--name", "net", env=environment)
        hidden = "/usr/local/bin;/usr/local/cuda/bin;/opt/cuda/bin"
        options = ["-GNinja", f"-DCMAKE_IGNORE_PATH={hidden}"]
        self.run_ok("cmake", "-S", "project", "-B", build, *options, env=environment)
        self.run_ok("cmake", "--build", build, env=environment)
        cache = (build / "CMakeCache.txt").read_text()
        self.assertRegex(cache, rf"AOTP_PTXAS:FILEPATH={re.escape(sys.prefix)}/")


if __name__ == "__main__":
    unittest.main()
