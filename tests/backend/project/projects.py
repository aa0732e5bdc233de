"""What the tests of generated projects share. CTest sets the environment that it reads."""

import os
import re
import shutil
import struct
import subprocess
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[2]
BUILD = Path(os.environ["AOTP_BUILD"])
CMAKE = os.environ["AOTP_CMAKE"]
FAKE = {"LD_LIBRARY_PATH": os.environ["AOTP_FAKE_DRIVER"], "FAKE_CUDA_STRICT": "1"}
STRICT = "-Wall -Wextra -Wpedantic -Wshadow -Werror"
WEIGHTS = struct.pack("<4f", 1.25, -2.5, 3.75, 1e-3)
API = """alloc create describe destroy download error free launch load model_error profile reserve
reset run run_host shapes stream unload upload wait"""


def run(*command, env=None, cwd=None, fails=False):
    """Returns all that the command printed."""
    done = subprocess.run(
        [str(word) for word in command],
        env={**os.environ, **(env or {})},
        cwd=cwd,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    if (done.returncode != 0) != fails:
        raise AssertionError(f"{command} gave status {done.returncode}:\n{done.stdout}")
    return done.stdout


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return unittest.skipIf(missing, f"needs {', '.join(missing)}")


def write_package(folder, weights=WEIGHTS):
    shutil.copytree(HERE / "package", folder, dirs_exist_ok=True)
    (folder / "w.bin").write_bytes(weights)
    return folder


def package(source, project, name, *options):
    run(BUILD / "aoti-package", source, "-o", project, "--name", name, *options)
    return project


def configure(source, build, *options, **how):
    return run(CMAKE, "-S", source, "-B", build, "-GNinja", *options, **how)


def make(build, *options):
    return run(CMAKE, "--build", build, *options)


def symbols(*arguments):
    lines = run("nm", "--defined-only", "--extern-only", *arguments).splitlines()
    return {line.split()[2] for line in lines if len(line.split()) == 3}


def needed(binary):
    return re.findall(r"\(NEEDED\).*\[(.*)\]", run("readelf", "-d", binary))


def readme_program(project, path):
    path.write_text(re.search(r"```c\n(.*?)```", (project / "README.md").read_text(), re.S)[1])
    return path


class Case(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.work = Path(tempfile.mkdtemp(prefix="aotp-project-"))
        cls.addClassCleanup(shutil.rmtree, cls.work)

    def assert_fit_for_firmware(self, binary):
        self.assertNotRegex(run("readelf", "-d", binary), "RPATH|RUNPATH|TEXTREL")
        self.assertRegex(run("readelf", "-lW", binary), r"GNU_STACK.* RW  ")
        self.assertFalse(self.work.name.encode() in binary.read_bytes(), "holds a build path")
