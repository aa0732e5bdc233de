"""The conformance run where it needs no PyTorch: its workers, records, refusals and report."""

import json
import math
import os
import sys
import unittest
import zipfile

import harness as h
from results import Call, Result, read_results
from workers import share

PROGRAM = h.ROOT / "tools/conformance/conform.py"


class Workers(h.CommandCase):
    def test_a_crash_costs_one_item(self):
        def work(item):
            if item % 3 == 0:
                os._exit(7)
            (self.root / str(item)).touch(exist_ok=False)

        crashes = []
        share(range(7), work, lambda *crash: crashes.append(crash), 2, math.inf)
        self.assertEqual(sorted(crashes), [(0, 7), (3, 7), (6, 7)])
        self.assertEqual(sorted(path.name for path in self.root.iterdir()), ["1", "2", "4", "5"])

    def test_nothing_starts_after_the_deadline(self):
        share(["late"], lambda item: (self.root / item).touch(), self.fail, 1, 0)
        self.assertEqual(list(self.root.iterdir()), [])


class Stages(h.CommandCase):
    def case(self, name, verdict, *causes):
        result = Result(self.root / "cases" / name, "2.16.0+cu132", verdict, [], [Call(1, 1e-4)])
        result.record(verdict, *causes)
        return result

    def stage(self, name, status=0):
        words = [PROGRAM, name, self.root / "cases", "--tool", h.TOOL]
        return self.command(*words, program=sys.executable, status=status).stdout

    def test_package_asks_again_only_where_there_is_no_answer_yet(self):
        source = h.write_package(self.root / "source")
        with zipfile.ZipFile(self.case("mended", "refused", "old").package, "w") as archive:
            for file in source.rglob("*"):
                archive.write(file, file.relative_to(source))
        self.case("damaged", "exported").package.write_text("no archive")
        self.case("done", "right")
        self.stage("package")
        found = {result.name: result.verdict for result in read_results(self.root / "cases")}
        self.assertEqual(found, {"mended": "packaged", "damaged": "wrong", "done": "right"})
        record = json.loads((self.root / "cases/mended/result.json").read_text())
        self.assertEqual(record["causes"], [])

    def test_only_what_pytorch_cannot_export_is_left_out_of_the_share(self):
        for name in "ab":
            self.case(name, "right")
        self.case("c", "refused", "rare", "x | y")
        self.case("d", "refused", "x | y")
        self.case("e", "undecided", "noise")
        self.case("f", "packaged")
        self.case("g", "not exportable", "sparse")
        text = self.stage("report")
        self.assertIn("PyTorch 2.16.0: 2 of 6 exportable cases are right (33.3%).", text)
        self.assertIn("| x \\| y | 2 | `c`, `d` |\n| rare | 1 | `c` |", text)

    def test_a_wrong_answer_fails_the_report(self):
        self.case("a", "wrong", "error 1")
        self.assertIn("| error 1 | 1 | `a` |", self.stage("report", status=1))


if __name__ == "__main__":
    unittest.main()
