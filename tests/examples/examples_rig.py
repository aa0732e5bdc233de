"""Builds small projects named `network`, for programs that run on the fake driver with play.c."""

import os

import harness as h

EXAMPLES = h.ROOT / "examples"
PLAYED = {**h.FAKE, "LD_PRELOAD": os.environ["AOTP_PLAY"]}


def build_library(source, work):
    """Returns a compiler's flags for a program that uses it."""
    project = h.package(source, work / "project", "network", "--arch=90-virtual")
    h.configure(project, work / "build", "-DCMAKE_C_FLAGS=-O0", "-DAOTP_BUILD_RUNNER=OFF")
    h.make(work / "build")
    linking = [f"-L{work}/build", "-lnetwork", f"-Wl,-rpath,{work}/build"]
    return [*h.STRICT.split(), f"-I{project}/include", *linking]
