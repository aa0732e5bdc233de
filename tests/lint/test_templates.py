"""The check of tools/lint.py on the parameters of the kernels' templates."""

import sys
import unittest

from harness import ROOT, CommandCase

sys.path.insert(0, str(ROOT / "tools"))
from lint import template_faults


class Templates(CommandCase):
    def faults(self, parameter):
        files = {
            "a.cmake": b"add_kernel(a a.cu DTYPE=AOTP_FLOAT32)\n",
            "a.cuh": f"template <bool WIDE, int {parameter}> void load();\n".encode(),
        }
        return list(template_faults(self.folder(parameter, files)))

    def test_the_kernels_keep_the_rule(self):
        self.assertEqual(list(template_faults(ROOT / "runtime/kernels")), [])

    def test_only_a_definitions_name_is_a_fault(self):
        self.assertEqual(self.faults("TYPE"), [])
        (fault,) = self.faults("DTYPE")
        self.assertRegex(fault, "^a.cuh: .* DTYPE")


if __name__ == "__main__":
    unittest.main()
