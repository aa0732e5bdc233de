"""What the importer does not know, or knows to be wrong, is refused with file, line and name."""

import json
import re
import unittest

from harness import WrapperCase, wrapper

ADD = "call_add(x, bias, buf0, 64L, kernels);"
SUM = "call_add(older, newer, sum, 64L, kernels);"

# The case, a change to it, text on the line that is blamed, and a part of the message.
REFUSALS = [
    ("reuse", ADD, "frobnicate(x);", "frobnicate", "'frobnicate' (line"),
    ("reuse", ADD, "x.resize_(3);", "resize_", "unsupported method 'resize_'"),
    ("reuse", ADD, "cudaEvent_t event;", "cudaEvent_t", "unsupported type 'cudaEvent_t'"),
    ("reuse", ADD, "int64_t a = b;", "a = b", "unknown name 'b'"),
    ("reuse", ADD, "int64_t a = std::lgamma(2.0);", "lgamma", "unsupported call 'std::lgamma'"),
    ("reuse", ADD, "int64_t a = 4611686018427387904L*4;", "a = 46", "a size overflows"),
    ("reuse", ADD, "int64_t a = 1 / 0;", "1 / 0", "divided by zero"),
    ("reuse", ADD, "return;", "  return;", "unsupported 'return'"),
    (
        "reuse",
        ADD,
        "aoti_torch_cuda_mm_out(x, x);",
        "mm_out",
        "with 2 arguments; we know it with 3",
    ),
    ("reuse", ADD, ADD.replace("64L", "2147483648L"), "2147483648L", "overflows the int32_t"),
    (
        "reuse",
        "n, one, 0L",
        "n, one, 1L",
        "one, 1L",
        "bytes 4 to 260 lies outside 'buf0', which has 256",
    ),
    ("reuse", "n, one, 0L", "n, one, -1L", "one, -1L", "lies outside 'buf0'"),
    ("reuse", "{64L, }", "{-1L, }", "&buf0", "would be negative"),
    ("reuse", "{64L, }", "{1099511627776L, }", "&buf0", "limit of 1 TiB"),
    ("reuse", "this->device_idx_, &buf0", "1, &buf0", "&buf0", "second GPU"),
    ("reuse", "dtype_float32;", "dtype_qint8;", "qint8", "unsupported element type 'qint8'"),
    ("reuse", ".shape = {64}", ".shape = {65}", '.name = "bias"', "lies outside 'bias'"),
    (
        "reuse",
        ".stride = {1};",
        ".opaque_metadata = {1};",
        "opaque",
        "unsupported 'opaque_metadata'",
    ),
    ("reuse", "64 != size[0]", "size[0] % 2", "% 2", "in an input's check"),
    (
        "reuse",
        "&var_3, &scratch}",
        "&var_3}",
        "launchKernel",
        "passes 4 arguments, and kernel 'add' has 5",
    ),
    (
        "reuse",
        "int32_t var_3",
        "int64_t var_3",
        "launchKernel",
        "passed as int64_t, but the kernel's add_param_3",
    ),
    ("reuse", "int32_t var_3", "float var_3", "launchKernel", "passed as float"),
    (
        "reuse",
        "{&var_0, &var_1, &var_2, &var_3",
        "{&var_3, &var_1, &var_2, &var_0",
        "launchKernel",
        "is a pointer of 8 bytes",
    ),
    (
        "reuse",
        "1, 1, 1, 0, args",
        "1, 1, 2, 0, args",
        "launchKernel",
        "64 threads, and the kernel needs 32",
    ),
    ("reuse", '"add", 0', '"sub", 0', '"sub"', "no kernel named 'sub'"),
    ("reuse", "__add_start", "__gone_start", "__gone", "the kernel 'gone'"),
    ("dynamic", "if (grid_0 == 0)", "if (grid_0 == 1)", "launchKernel", "more than an empty grid"),
    (
        "branch",
        "AtenTensorHandle sum;\n    aoti_torch_empty_strided(1, n",
        "AtenTensorHandle sum;\n    aoti_torch_empty_strided(1, one",
        "flag == 0",
        "'chosen' is [1] or [64]",
    ),
    (
        "branch",
        "    AtenTensorHandle sum;",
        "    const int64_t n[] = {flag};\n    AtenTensorHandle sum;",
        "flag == 0",
        "shapes that control flow chooses",
    ),
    ("loop", "if (!go) break;", "", "while (1)", "never ends"),
    ("loop", SUM, "call_scale(older, 2L, 64L, kernels);", "while (1)", "'older' in place"),
    (
        "at_load",
        "call_add(x, buf1, buf2,",
        "call_add(x, buf1, folded,",
        "x, buf1, folded",
        "both folded and changed",
    ),
]

ROWS = """.version 8.0
.target sm_80
.address_size 64
.visible .entry add(.param .u64 add_param_0, .param .u64 add_param_1, .param .u64 add_param_2,
                    .param .u32 add_param_3, .param .u64 add_param_4)
{
\t.reg .pred %p;
\t.reg .b32 %r;
\t.reg .b64 %rd;
\tld.param.u64 %rd, [add_param_2];
\tmov.u32 %r, %ctaid.x;
\tsetp.lt.u32 %p, %r, 64;
\tmad.wide.u32 %rd, %r, 4, %rd;
\t@%p st.global.u32 [%rd], %r;
\tret;
}
"""


class Refusals(WrapperCase):
    def test_each_names_its_line(self):
        for case, old, new, blamed, message in REFUSALS:
            with self.subTest(new):
                text = self.changed(wrapper(case), old, new)
                self.write(text)
                line = text[: text.index(blamed)].count("\n") + 1
                refusal = self.refusal()
                self.assertIn(f"w.wrapper.cpp:{line}:", refusal)
                self.assertIn(message, refusal)
                self.assertFalse((self.root / "refused").exists())

    def test_all_unsupported_calls_are_listed_at_once(self):
        calls = """aoti_torch_cuda_to_sparse(x); aoti_torch_cpu_qr(x);
        aoti_torch_proxy_executor_call_function(proxy_executor, 1); aoti_torch_cuda_to_sparse(x);"""
        nodes = [{"node": {"target": name}} for name in ["mine::first", "mine::second"]]
        text = self.changed(wrapper("reuse"), ADD, calls)
        self.write(text, files={"w.wrapper.json": json.dumps({"nodes": nodes})})
        refusal = self.refusal()
        self.assertIn("3 unsupported calls", refusal)
        for cause in [
            "'aoti_torch_cuda_to_sparse'.*no built-in kernel",
            "'aoti_torch_cpu_qr'.*on the CPU",
            "'mine::second'.*custom operator",
        ]:
            self.assertRegex(refusal, cause)

    def test_a_counter_that_pytorch_folded_away_is_refused(self):
        counter = self.changed(wrapper("aliases"), ".shape = {64}", ".shape = {1}")
        self.write(counter)
        self.steps()
        self.write(self.changed(counter, "call_add(x, cache,", "call_add(x, x,"))
        self.assertRegex(self.refusal(), "'cache' is written and never read.*constant_folding")

    def test_the_length_of_a_static_cache_is_no_folded_counter(self):
        text = wrapper("aliases").replace("dtype_float32", "dtype_int64")
        text = text.replace("{64}", "{1}").replace("64L", "1L").replace("64 !=", "1 !=")
        text = re.sub(
            r"(?s)  call_add\(x, cache.*5L\);", "call_add(x, x, cache, 1L, kernels);", text
        )
        text = re.sub(
            r"(?s)  output_handles.*?\n}", "output_handles[0] = x.release();\n}", text, count=1
        )
        text = self.changed(text, "(1, 6, 2)", "(1, 1, 2)")
        for value, status in [
            ("first + one", 0),
            ("one + first", 1),
            ("first + 2", 1),
            ("first", 1),
        ]:
            source = f"""/*
    @triton_heuristics.pointwise(triton_meta={{'signature': {{'in_ptr0': '*i64', 'in_ptr1': '*i64',
        'out_ptr0': '*i64', 'xnumel': 'i32', 'XBLOCK': 'constexpr'}}}})
    @triton.jit
    def add(in_ptr0, in_ptr1, out_ptr0, xnumel, XBLOCK : tl.constexpr):
        xoffset = tl.program_id(0) * XBLOCK
        xindex = xoffset + tl.arange(0, XBLOCK)[:]
        xmask = xindex < xnumel
        first = tl.load(in_ptr0 + (0))
        other = tl.load(in_ptr1 + (0))
        one = tl.full([1], 1, tl.int64)
        tl.store(out_ptr0 + (xindex), {value}, xmask)
    ''' */
  uint32_t grid_0 ="""
            self.write(self.changed(text, "uint32_t grid_0 =", source))
            said = self.tool("net", "-o", self.project, status=status)
            self.assertEqual("'cache' is written and never read" in said, bool(status), value)

    def test_weights_of_another_size_are_refused(self):
        self.write(wrapper("reuse"), files={"w.wrapper_weights.blob": "\0" * 200})
        self.assertIn("holds 200 bytes of weights, and the wrapper declares 256", self.refusal())

    def write_sharing(self, model, first_line, grid, more=""):
        source = f"""{{
  /* @triton.jit
    def add(in_ptr0, in_ptr1, out_ptr0, xnumel):{first_line}
        xmask = xindex < xnumel
        {more} */
  uint32_t grid_0 = {grid};"""
        text = self.changed(wrapper("reuse"), "{\n  uint32_t grid_0 = (xnumel + 31) / 32;", source)
        self.write(text, model, {"add.ptx": ROWS})

    def test_a_kernel_that_another_model_supplied_is_repaired_where_that_is_certain(self):
        self.write_sharing("fixed", "\n        xnumel = 64", "xnumel")
        self.write_sharing("open", "", "(xnumel + 7) / 8")
        self.assertIn("launch_add(run, 64, ", self.steps(library="net_open"))
        kernels = {m: self.project / f"models/net_{m}/kernels/add.ptx" for m in ["fixed", "open"]}
        self.assertIn("%r, 64;", kernels["fixed"].read_text())
        self.assertIn("%r, 2147483647;", kernels["open"].read_text())

    def test_and_is_refused_otherwise(self):
        for first, second, more in [
            (("\n        xnumel = 64", "xnumel"), ("", "xnumel"), "left = xindex < 64"),
            (("\n        xnumel = 64", "xnumel / 2"), ("", "xnumel"), ""),
            (("", "xnumel"), ("", "xnumel / 2"), ""),
        ]:
            self.write_sharing("a", *first, more)
            self.write_sharing("b", *second, more)
            self.assertIn("different kernels named 'add'", self.refusal())


if __name__ == "__main__":
    unittest.main()
