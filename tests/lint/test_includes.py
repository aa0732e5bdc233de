"""The check of tools/lint.py on the direction of includes."""

import sys
import unittest

from harness import ROOT, CommandCase

sys.path.insert(0, str(ROOT / "tools"))
from lint import include_faults


class Includes(CommandCase):
    def faults(self, path, included):
        files = {path: f"#include {included}\n".encode(), "compiler/cli/own.h": b""}
        return list(include_faults(self.folder(str(len(list(self.root.iterdir()))), files)))

    def test_the_tree_keeps_the_direction(self):
        self.assertEqual(list(include_faults(ROOT)), [])

    def test_earlier_stages_may_be_included(self):
        for included in ['"compiler/ir/ops.h"', '"compiler/passes/passes.h"', '"runtime/aotp.h"']:
            self.assertEqual(self.faults("compiler/passes/select/a.c", included), [])

    def test_later_stages_and_neighbours_may_not(self):
        for path, included in [
            ("compiler/ir/a.c", '"compiler/passes/passes.h"'),
            ("compiler/ir/a.def", "<compiler/cli/own.h>"),
            ("compiler/ir/a.h", '"../cli/own.h"'),
            ("compiler/backend/emit/a.c", '"compiler/passes/passes.h"'),
            ("compiler/frontend/aten/a.c", '"compiler/backend/emit/emit.h"'),
            ("compiler/ptx/a.c", '"compiler/package/package.h"'),
            ("compiler/cli/a.c", '"tests/lib/support.h"'),
            ("runtime/kernels/a.cu", '"compiler/support/arena.h"'),
        ]:
            with self.subTest(path):
                (fault,) = self.faults(path, included)
                self.assertRegex(fault, f"^{path}: .* must not include {included[1:-1]}")

    def test_a_new_stage_must_be_given_its_place(self):
        self.assertIn("no stage", self.faults("compiler/extra/a.c", "<stdio.h>")[0])


if __name__ == "__main__":
    unittest.main()
