"""Each wrapper in cases/ gives the C beside it. AOTP_REFRESH=1 rewrites those files."""

import json
import os
import subprocess
import unittest

from wrapper_case import CASES, WrapperCase, wrapper


class Expected(WrapperCase):
    def test_each_case_gives_its_c_which_compiles(self):
        cases = sorted(CASES.glob("*.cpp"))
        self.assertTrue(cases)
        for case in cases:
            with self.subTest(case.stem):
                self.write(wrapper(case.stem))
                steps = self.steps()
                if os.environ.get("AOTP_REFRESH"):
                    case.with_suffix(".expected").write_text(steps)
                self.assertEqual(steps, case.with_suffix(".expected").read_text())
                flags = ["-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Werror"]
                compiler = [
                    os.environ["CC"],
                    *flags,
                    "-fsyntax-only",
                    f"-I{self.project}",
                    "-xc",
                    "-",
                ]
                subprocess.run(compiler, input=steps, text=True, check=True)

    def described(self, case):
        self.write(wrapper(case))
        return json.loads(self.tool("inspect", "net", "--json"))["models"][0]

    def test_what_a_run_writes_is_flagged(self):
        model = self.described("aliases")
        self.assertEqual([weight["kind"] for weight in model["weights"]], ["state", "shared"])
        self.assertTrue(model["inputs"][0]["written"])
        self.assertEqual(len(model["outputs"]), 5)

    def test_weights_that_only_the_load_reads_are_freed(self):
        kinds = [weight["kind"] for weight in self.described("at_load")["weights"]]
        self.assertEqual(kinds, ["load-only", "derived", "derived"])

    def test_optimisations_can_be_switched_off(self):
        self.write(wrapper("at_load"))
        run = self.steps("--disable", "hoist").partition("aotp_this_run")[2]
        self.assertEqual(run.count("launch_add("), 2)

    def test_names_from_the_package_stay_text(self):
        for name in ["int", "NULL", "run", "input0", "a */ b", 'a\\"); abort(); //', "9", "_", "é"]:
            with self.subTest(name):
                text = self.changed(wrapper("reuse"), '"bias"', f'"{name}"')
                self.write(self.changed(text, "[aten.mul]", '[%n "??/ \\]'))
                compiler = [os.environ["CC"], "-Werror", "-Wall", "-fsyntax-only", "-xc", "-"]
                steps = self.steps()
                self.assertNotIn("abort()", steps)
                subprocess.run([*compiler, f"-I{self.project}"], input=steps, text=True, check=True)

    def identity(self, text):
        self.write(text)
        self.steps("--weights", "file")
        return next(self.project.rglob("*.weights")).read_bytes()[16:24]

    def test_a_weights_file_knows_the_computation_but_not_its_tuning(self):
        def with_source(body, block):
            comment = f"{{\n  /* size_hints={block}\n  @triton.jit\n  {body} */\n  uint32_t grid_0"
            text = self.changed(wrapper("reuse"), "{\n  uint32_t grid_0", comment)
            return text.replace("(xnumel + 31) / 32", f"(xnumel + {block - 1}) / {block}")

        first = self.identity(with_source("y = x + 0.25", 32))
        self.assertEqual(first, self.identity(with_source("y = x + 0.25", 16)))
        self.assertNotEqual(first, self.identity(with_source("y = x + 0.75", 32)))
        self.assertNotEqual(
            first, self.identity(with_source("y = x + 0.25", 32).replace("0.375", "1"))
        )


if __name__ == "__main__":
    unittest.main()
