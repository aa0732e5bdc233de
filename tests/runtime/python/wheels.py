"""Packages models and builds their wheels, with no network."""

import os
import shutil
import struct
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
STRICT = "-Wall -Wextra -Wpedantic -Wshadow -Werror"


def run(*command, env=None):
    """Returns all that the command printed."""
    done = subprocess.run(
        [str(word) for word in command],
        env={**os.environ, **(env or {})},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    if done.returncode != 0:
        raise AssertionError(f"{command} gave status {done.returncode}:\n{done.stdout}")
    return done.stdout


def write_probe(folder, bias=1.0):
    shutil.copytree(HERE / "package", folder, dirs_exist_ok=True)
    (folder / "weights.bin").write_bytes(struct.pack("<fi", bias, 0))
    return folder


def pip(command, *arguments, env=None):
    offline = ["--no-build-isolation", "--no-index", "--no-deps", "--disable-pip-version-check"]
    return run(sys.executable, "-m", "pip", command, *offline, *arguments, env=env)


def build_wheel(project, folder, **env):
    pip("wheel", project, "--wheel-dir", folder, env={"CFLAGS": STRICT, **env})
    return max(folder.glob("*.whl"), key=lambda wheel: wheel.stat().st_mtime_ns)
