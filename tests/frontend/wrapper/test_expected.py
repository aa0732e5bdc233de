"""Each wrapper in cases/ gives the C beside it. AOTP_REFRESH=1 rewrites those files."""

import json
import os
import re
import subprocess
import unittest

from harness import CASES, WrapperCase, wrapper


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

    def test_a_bound_that_no_tensor_can_reach_is_no_bound(self):
        def with_bound(bound):
            text = wrapper("dynamic")
            for stated in ["if (size[0] > 65) throw 0;", "if (size[0] > 35) throw 0;"]:
                text = self.changed(text, stated, bound)
            self.write(text)
            return self.steps(), json.loads(self.tool("inspect", "net", "--json"))["models"]

        # A slice such as x[1:] gives its input this one.
        self.assertEqual(with_bound("if (size[0] > 9223372036854775806) throw 0;"), with_bound(""))

    def test_a_size_may_be_the_sum_of_three(self):
        text = wrapper("dynamic")
        for old, new in [
            (
                "if (size[1] < 2)",
                "if (size[1] < 2) throw 0; if (size[1] > 9) throw 0; if (size[2] < 2)",
            ),
            ("if (1 != stride[1])", "if (size[2] > 6)"),
            ("size[0] < 5) throw 0;\n  if (size[0] > 35", "size[0] < 6) throw 0; if (size[0] > 47"),
            ("s1 = x_size[1];", "s1 = x_size[1]; int64_t s2 = x_size[2];"),
        ]:
            text = self.changed(text, old, new)
        self.write(text)
        self.assertRegex(self.steps(), r"if \(input1_size0 != s\d \+ s\d \+ s\d\)")

    def test_a_size_may_count_one_symbol_twice(self):
        text = wrapper("dynamic")
        for old, new in [
            ("if (size[1] < 2)", "if (size[1] > 9) throw 0; if (size[1] < 2)"),
            ("size[0] < 5) throw 0;\n  if (size[0] > 35", "size[0] < 6) throw 0; if (size[0] > 73"),
        ]:
            text = self.changed(text, old, new)
        self.write(text)
        self.assertRegex(self.steps(), r"if \(input1_size0 != (s1 \+ 2 \* s0|2 \* s0 \+ s1)\)")

    def test_numbers_that_a_model_returns_have_their_own_type(self):
        numbers = {
            "flag": "int64",
            "3L": "int64",
            "flag == 1L": "bool",
            "!(flag < 0L) && flag != 2L": "bool",
            "flag + (flag < 0L)": "int64",
            "true": "bool",
            "factor": "float32",
            "2.5": "float64",
        }
        for number, dtype in numbers.items():
            with self.subTest(number):
                returned = f"scalar_to_tensor_handle({number}).release()"
                self.write(self.changed(wrapper("branch"), "chosen.release()", returned))
                model = json.loads(self.tool("inspect", "net", "--json"))["models"][0]
                self.assertEqual(model["outputs"][0]["dtype"], dtype)
                self.assertRegex(self.steps(), r"aotp_fill_\w+\([^;]*output0")

    def test_a_tensor_that_only_a_loop_fills_lasts_from_turn_to_turn(self):
        kept = """AtenTensorHandle kept;
  aoti_torch_empty_strided(1, n, one, cached_torch_dtype_float32, cached_torch_device_type_cuda,
                           this->device_idx_, &kept);
  while (1) {"""
        text = self.changed(wrapper("loop"), "while (1) {", kept)
        self.write(
            self.changed(text, "call_add(", "call_scale(kept, 2.0, 64L, kernels); call_add(")
        )
        steps = self.steps("--disable", "overlap")
        offsets = dict(re.findall(r"(\w+) = aotp_buffer\(run, (\d+),", steps))
        self.assertNotIn(offsets.pop("kept"), offsets.values())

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
