"""The inputs that a release is pinned with, and what its tool wrote of them.

    release.py FOLDER

fills FOLDER/written and FOLDER/include/network.h with the tool that AOTP_TOOL names. Do that once,
with the released tool: nothing in a release's folder changes afterwards.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import CORPUS, TOOL, package, run, stored_bytes

RELEASE = Path(__file__).resolve().parent / "0.1.0"
# The second kept the version number. Its folder holds only what it added to.
RELEASES = (RELEASE, RELEASE.with_name("0.1.0-2"))
IDENTITY = r"identity(?:_2)? = UINT64_C\((\w+)\)"
TORCH_CASES = ("aliases", "at_load", "dynamic")


def torch_case(release, case, folder):
    model = folder / "data/aotinductor/model"
    shutil.copytree(release / "cases", model, ignore=shutil.ignore_patterns("*.cpp", "*.inc"))
    text = "".join((release / "cases" / n).read_text() for n in (f"{case}.cpp", "launchers.inc"))
    (model / "w.wrapper.cpp").write_text(text)
    weights = bytes(i % 251 for i in range(stored_bytes(text)))
    (model / "w.wrapper_weights.blob").write_bytes(weights)
    return folder


def sources(release, work):
    torch = {case: torch_case(release, case, work / f"{case}-package") for case in TORCH_CASES}
    return {"c": release / "package", **torch}


def identities(source):
    """Of each library, in hexadecimal: for weights files of version 1, then of version 2."""
    with tempfile.TemporaryDirectory() as scratch:
        project = package(source, Path(scratch, "project"), "network")
        return {
            path.parent.name: " ".join(re.findall(IDENTITY, path.read_text()))
            for path in sorted(project.glob("models/*/program.c"))
        }


def record_corpus(written):
    found = {}
    for path in sorted(CORPUS.rglob("model.pt2")):
        if subprocess.run([TOOL, "inspect", path], capture_output=True).returncode == 0:
            found[str(path.parent.relative_to(CORPUS))] = identities(path)
    (written / "corpus.json").write_text(json.dumps(found, indent=1) + "\n")


def record(release, work):
    written = release / "written"
    for name, source in sources(release, work).items():
        report = json.loads(run(TOOL, "inspect", source, "--json"))
        report["package"] = name
        for model in report["models"]:
            del model["kernels"][1:]
        (written / f"{name}.json").write_text(json.dumps(report) + "\n")
        for path in package(source, work / name, "network").rglob("*.weights"):
            shutil.copy(path, written / f"{name}.weights")
    shutil.copy(work / "c/include/network.h", release / "include")
    shutil.copy(work / "c/python/package/_native.pyi", written / "python.txt")
    retrained = shutil.copytree(release / "package", work / "retrained-package")
    (retrained / "w.bin").write_bytes(b"retrained values")
    (path,) = package(retrained, work / "retrained", "network").rglob("*.weights")
    shutil.copy(path, written / "retrained.weights")
    record_corpus(written)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        record(Path(sys.argv[1]), Path(folder))
