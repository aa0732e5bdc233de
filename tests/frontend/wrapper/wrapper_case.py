"""Packages made of the small wrappers in cases/, and what the tool makes of them."""

import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from command_case import TOOL

CASES = Path(__file__).parent / "cases"


def wrapper(case):
    return (CASES / f"{case}.cpp").read_text() + (CASES / "launchers.inc").read_text()


def stored_bytes(text):
    folded = re.findall(r"\[(\d+)\]\.from_folded = true", text)
    sizes = re.findall(r"\[(\d+)\]\.data_size = (\d+)", text)
    return sum(int(size) for index, size in sizes if index not in folded)


class WrapperCase(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.root = Path(scratch.name)
        self.project = self.root / "project"

    def changed(self, text, old, new):
        self.assertIn(old, text)
        return text.replace(old, new, 1)

    def write(self, text, model="model", files=None):
        folder = self.root / "net/data/aotinductor" / model
        folder.mkdir(parents=True, exist_ok=True)
        members = {path.name: path.read_text() for path in CASES.glob("*.ptx")}
        members |= {"w.wrapper.cpp": text, "w.wrapper_weights.blob": "\1" * stored_bytes(text)}
        for name, content in (members | (files or {})).items():
            (folder / name).write_text(content)

    def tool(self, *arguments, status=0):
        done = subprocess.run([TOOL, *arguments], capture_output=True, text=True, cwd=self.root)
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stderr if status else done.stdout

    def steps(self, *options, library="net"):
        self.tool("net", "-o", self.project, *options)
        return (self.project / "models" / library / "src/steps.c").read_text()

    def refusal(self):
        return self.tool("net", "-o", self.root / "refused", status=1)
