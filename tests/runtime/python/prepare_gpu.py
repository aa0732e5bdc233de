"""Builds what the GPU tests import: prepare_gpu.py TOOL CORPUS FOLDER. It needs no GPU, and
tests/lib on PYTHONPATH.

FOLDER/site gets a module for each corpus case, and `probe`. FOLDER/without/WAIT/probe is `probe`
with one of its waits cut out of the source, so that a test can show that it needs that wait.
"""

import os
import sys
import tempfile
import zipfile
from pathlib import Path

from harness import build_wheel, run, write_probe

CASES = ("layouts", "stateful", "bert", "llama", "two_models")
# The file of python/extension, the text, and what takes its place.
WAITS = {
    "told_stream": ("dlpack_import.c", "PyLong_FromVoidPtr(call->stream)", "PyLong_FromLong(-1)"),
    "asked_stream": ("dlpack_import.c", "stream = stream ? stream :", "stream = false ? stream :"),
    "end_of_call": ("call.c", "    AOTP_CU(session, stream_wait, call->stream);\n", ""),
    "exported_input": (
        "call.c",
        "|| has_exported_input(call)",
        "|| (has_exported_input(call) && false)",
    ),
    "reused_block": ("pool.c", "*in_use |= block->exported", "*in_use |= false"),
    "copy": ("pool.c", "in_use = aotp_pool_has_exported(pool, block->data)", "in_use = false"),
    "second_export": ("pool.c", "if (pool && ordered &&", "if (false && ordered &&"),
}


def unpack_wheel(project, to):
    # One build folder for each project, so that only what changed is compiled again.
    wheel = build_wheel(project, project / "wheels", SKBUILD_BUILD_DIR=str(project / "build"))
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(to)


def prepare_probe(tool, work, folder):
    project = work / "probe"
    run(tool, write_probe(work / "source"), "-o", project, "--name", "probe", "--weights", "file")
    unpack_wheel(project, folder / "site")
    for wait, (name, old, new) in WAITS.items():
        source = project / "python/extension" / name
        text = source.read_text()
        assert text.count(old) == 1, f"{name} has changed; mend {wait} in {__file__}"
        source.write_text(text.replace(old, new))
        unpack_wheel(project, folder / "without" / wait)
        source.write_text(text)


def prepare(tool, corpus, folder, cases=CASES):
    with tempfile.TemporaryDirectory() as scratch:
        prepare_probe(tool, Path(scratch), folder)
        for case in cases if corpus.is_dir() else ():
            run(tool, corpus / case / "model.pt2", "-o", Path(scratch, case), "--name", case)
            unpack_wheel(Path(scratch, case), folder / "site")


if __name__ == "__main__":
    os.environ.setdefault("CUDAARCHS", "90")
    prepare(*(Path(word).resolve() for word in sys.argv[1:]))
