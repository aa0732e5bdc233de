"""The bodies that are read from Triton's source, and the kernels that must get none.

Each package here also seeds the fuzzer of wrappers, which so reaches this parser.
"""

import unittest

from written_model import Model, ModelCase

LOAD = "value = tl.load(a + (x), xmask).to(tl.float32)\n"
ROW = "value = tl.load(a + (r + 8*x), xmask).to(tl.float32)\n"


def stored(value):
    return f"tl.store(out + (x), {value}, xmask)\n"


class Bodies(ModelCase):
    def body(self, source, reduced=None, change=("", "")):
        """The lines after the one that counts the points."""
        model = Model("float32")
        out = model.empty("out", 64)
        model.launch(source, 64, reduced, a=model.input(512), out=out)
        self.write(model.text([out]).replace(*change), files=model.files)
        lines = map(str.strip, self.tool("inspect", "net", "--ir=import").splitlines())
        return [line[2:] for line in lines if line.startswith("| ")][1:]

    def test_expressions(self):
        for given, wanted in {
            "value + value * 0.5": "(t0 + (t0 * 0.5))",
            "tl.where(value > 0.5, value, -value)": "where((0.5 < t0), t0, -t0)",
            "triton_helpers.maximum(value, libdevice.erf(value))": "max(t0, erf(t0))",
            "value * tl_math.exp(value)": "(t0 * fast_exp(t0))",
        }.items():
            with self.subTest(given):
                lines = self.body(LOAD + stored(given))
                self.assertEqual(lines, ["t0 = %input0[x]", f"%output0[x] = {wanted}"])

    def test_a_masked_load_keeps_its_mask_and_not_the_block_s(self):
        lines = self.body(stored("tl.load(a + (tl_math.abs(x)), (x < 9) & xmask, other=0.5)"))
        self.assertEqual(lines, ["%output0[x] = (%input0[max(x, -x)] if (x < 9) else 0.5)"])

    def test_a_row_s_sum(self):
        lines = self.body(ROW + stored("tl.sum(tl.where(xmask, value, 0), 1)[:, None]"), 8)
        self.assertEqual(lines, ["t0 = row_sum(%input0[(r + (8 * x))])", "%output0[x] = t0"])

    def test_what_is_not_understood_in_full_has_no_body(self):
        for name, source in {
            "function": LOAD + stored("tl.cumsum(value, 0)"),
            "name": LOAD + stored("value + missing"),
            "block": LOAD + stored("value + xoffset"),
            "branch": LOAD + "if xnumel > 4:\n    " + stored("value"),
            "atomic": LOAD + stored("value") + "tl.atomic_add(out + (x), value, xmask)",
            "neighbour": LOAD + stored("value") + stored("tl.load(out + (x // 2), xmask)"),
            "size": "xnumel = 32\n" + LOAD + stored("value"),
            "unclosed": LOAD + stored("(value"),
            "deep": LOAD + stored(5000 * "(" + "value" + 5000 * ")"),
        }.items():
            with self.subTest(name):
                self.assertEqual(self.body(source), [])

    def test_a_source_that_disagrees_with_the_code_has_no_body(self):
        source = LOAD + stored("value * 0.7")
        self.assertTrue(self.body(source))
        self.assertEqual(self.body(source, change=("0.7", "0.6")), [])
        self.assertEqual(self.body(source, change=("store(out", "store(a")), [])

    def test_a_user_s_kernel_has_no_body(self):
        change = ("triton_heuristics.pointwise", "triton_heuristics.user_autotune")
        self.assertEqual(self.body(LOAD + stored("value"), change=change), [])


if __name__ == "__main__":
    unittest.main()
