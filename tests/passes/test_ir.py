"""Each expected/CASE.PASS.ir is the IR of a wrapper case after that pass.

AOTP_REFRESH=1 rewrites those files; an empty one adds a test.
"""

import os
import unittest
from pathlib import Path

from harness import WrapperCase, c_package, wrapper

EXPECTED = Path(__file__).parent / "expected"


class Passes(WrapperCase):
    def ir(self, *options):
        """Without its first line, which names the pass."""
        return self.tool("inspect", "net", *options).split("\n", 1)[1]

    def test_each_pass_gives_its_ir(self):
        files = sorted(EXPECTED.glob("*.ir"))
        self.assertTrue(files)
        for file in files:
            with self.subTest(file.name):
                case, name = file.stem.split(".")
                self.write(wrapper(case))
                text = self.tool("inspect", "net", f"--ir={name}")
                if os.environ.get("AOTP_REFRESH"):
                    file.write_text(text)
                self.assertEqual(text, file.read_text())

    def test_with_no_name_it_is_the_last(self):
        self.write(wrapper("reuse"))
        self.assertEqual(self.ir("--ir"), self.ir("--ir=pdl"))

    def test_a_disabled_pass_changes_nothing_by_either_name(self):
        for case, before, name, released in [
            ("at_load", "select", "fold", "hoist"),
            ("reuse", "fold", "schedule", "overlap"),
            ("reuse", "plan", "pdl", "early-launch"),
        ]:
            with self.subTest(name):
                self.write(wrapper(case))
                given = self.ir(f"--ir={before}")
                self.assertNotEqual(self.ir(f"--ir={name}"), given)
                self.assertEqual(self.ir(f"--ir={name}", "--disable", name), given)
                self.assertEqual(self.ir(f"--ir={name}", "--disable", released), given)

    def test_a_model_may_read_what_it_never_wrote(self):
        text = wrapper("reuse")
        first = next(line for line in text.splitlines() if line.lstrip().startswith("call_"))
        self.write(self.changed(text, first, ""))
        self.assertIn(" undefined\n", self.ir("--ir=import"))

    def test_a_c_package_has_none(self):
        package = self.folder("own", c_package())
        self.assertIn("has no IR", self.tool("inspect", package, "--ir", status=1))


if __name__ == "__main__":
    unittest.main()
