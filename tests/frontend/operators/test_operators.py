"""--operators: what a user's function is given, and what is refused."""

import json
import re

from harness import CMAKE, FAKE, ROOT, WrapperCase, main, ptx, safetensors, wrapper

CALL = "call_add(x, bias, buf0, 64L, kernels);"
PROXIED = """AtenTensorHandle made; aoti_torch_new_uninitialized_tensor(&made);
  aoti_torch_proxy_executor_call_function(proxy_executor, 0, 0, std::array<int64_t, 0>{}.data(), 5,
      std::array<AtenTensorHandle, 5>{x, x, bias, bias, made}.data());
  ASSERT buf0 = made;"""
SHIM = """AtenTensorHandle made; double cap = 1.5;
  aoti_torch_cuda_mix(x, nullptr, std::array<AtenTensorHandle, 2>{x, bias}.data(), 2, bias,
      std::array<int64_t, 2>{8L, 56L}.data(), 2, std::array<double, 0>{}.data(), 0, &cap, nullptr,
      "fast", cached_torch_dtype_float32, 3L, &made);
  buf0 = made;"""
SCHEMA = (
    "mine::mix(Tensor x, Tensor? mask, Tensor[] more, Tensor(a3!) total, SymInt[] dims, "
    "float[] gains, float? cap, SymInt? least, str how, ScalarType dtype=6, *, int k=3) -> Tensor"
)
ARGUMENTS = {
    "x": {"as_tensor": {}},
    "mask": {"as_none": True},
    "more": {"as_tensors": [{}, {}]},
    "total": {"as_tensor": {}},
    "dims": {"as_ints": [8, 56]},
    "gains": {"as_floats": []},
    "cap": {"as_float": 1.5},
    "least": {"as_none": True},
    "how": {"as_string": "fast"},
    "dtype": {"as_int": 6},
}
PROTOTYPE = """void operator_mine_mix(aotp_run *run, const aotp_view *x, const aotp_view *mask,
    const aotp_view *const *more, size_t more_count, const aotp_view *total, const int64_t *dims,
    size_t dims_count, const double *gains, size_t gains_count, const double *cap,
    const int64_t *least, const char *how, aotp_dtype dtype, int64_t k, const aotp_view *result,
    const aotp_view *scratch)"""
SOURCE = f"""#include "runtime/program.h"
#include <stdio.h>
{PROTOTYPE} {{
  printf("given %d %d %zu %d %d %d+%d=%d %zu %zu %g %d %s %d %d %d\\n", (int)x->shape[0], !mask,
         more_count, more[1]->data == total->data, !!gains, (int)dims[0], (int)dims[1],
         (int)result->shape[0], dims_count, gains_count, *cap, !least, how, dtype == AOTP_FLOAT32,
         (int)k, (int)scratch->shape[0]);
  const aotp_arg args[] = {{AOTP_READS(x->data), AOTP_WRITES(result->data)}};
  const aotp_launch_shape shape = {{.grid = {{1, 1, 1}}, .block = {{1, 1, 1}}}};
  aotp_launch(run, aotp_kernel_named(run, "mix"), shape, args, 2);
}}
"""
RESULT = {"dtype": "dtype", "shape": ["dims[0] + dims[1]"]}


class Operators(WrapperCase):
    def write_call(self, call=PROXIED, asserted="", model="model", arguments=ARGUMENTS):
        inputs = [{"name": name, "arg": arg} for name, arg in arguments.items()]
        node = {"target": "mine::mix", "inputs": inputs, "outputs": [{"as_tensor": {}}]}
        text = self.changed(wrapper("reuse"), CALL, call.replace("ASSERT", asserted))
        self.write(text, model, {"w.wrapper.json": json.dumps({"nodes": [{"node": node}]})})

    def write_operators(self, source=SOURCE, kernel="mix", **changes):
        declared = {"schema": SCHEMA, "results": [RESULT], "scratch_bytes": "k * x.size(0)"}
        files = {"operators.json": json.dumps({"operators": [declared | changes]}), "mix.c": source}
        self.folder("ops", {name: text.encode() for name, text in files.items()})
        self.folder("ops", {"mix.ptx": ptx(kernel)})

    def ir(self):
        return self.tool("inspect", "net", "--operators", "ops", "--ir=import")

    def refused(self):
        return self.tool("net", "-o", "refused", "--operators", "ops", status=1)

    def test_two_libraries_give_the_function_its_arguments_and_link_together(self):
        self.write_call(model="a")
        self.write_call(SHIM, model="b")
        self.write_operators()
        self.tool("net", "-o", "out", "--operators", "ops", "--arch", "90-virtual")
        options = ["-DBUILD_SHARED_LIBS=OFF", "-DAOTP_WERROR=ON", "-DCMAKE_BUILD_TYPE=Debug"]
        self.run_ok(CMAKE, "-S", "out", "-B", "build", *options)
        self.run_ok(CMAKE, "--build", "build")
        (self.root / "in").write_bytes(safetensors(input0=([64], 1.0)))
        for name in ["net_a", "net_b"]:
            printed = self.run_ok(self.root / f"build/{name}-run", "--input", "in", env=FAKE)
            self.assertIn("given 64 1 2 1 1 8+56=64 2 0 1.5 1 fast 1 3 192\n", printed)
            self.assertIn(f" T {name}_operator_mine_mix", self.run_ok("nm", f"build/lib{name}.a"))

    def test_a_weight_that_the_operator_writes_is_state(self):
        self.write_call()
        self.write_operators()
        self.assertIn("state %bias", self.ir())
        self.write_operators(schema=SCHEMA.replace("(a3!)", ""))
        self.assertIn("weight %bias", self.ir())

    def test_a_result_is_laid_out_as_declared(self):
        self.write_call()
        for result, layout in [
            ({"like": "more[1]"}, "f32[64]"),
            ({"like": "x", "dtype": "int32"}, "i32[64]"),
            ({"dtype": "x", "shape": [8, "x.size(0) / 8"], "strides": [1, 8]}, "f32[8, 8 : 1, 8]"),
        ]:
            with self.subTest(layout):
                self.write_operators(results=[result])
                self.assertIn(f"buffer %made: {layout}", self.ir())

    def test_what_the_wrapper_states_of_a_result_is_checked(self):
        self.write_call(asserted='assert_size_stride(made, {64L}, {1L}, "mine.mix");')
        self.write_operators(results=[{"dtype": "x", "shape": [65]}])
        self.assertRegex(self.refused(), "65.*64|64.*65")

    def test_the_refusal_shows_what_to_write_and_that_is_accepted(self):
        self.write_call()
        refusal = self.refusal()
        prototype = re.search(r"void operator_mine_mix\(.*", refusal)[0]
        declared = re.search(r'\{"operators".*\n.*', refusal)[0]
        self.assertIn("const aotp_view *const *more, size_t more_count", prototype)
        files = {"operators.json": declared.encode(), "mix.c": f"{prototype} {{}}".encode()}
        self.folder("ops", files)
        self.assertIn("the dtype '?'", self.refused())
        files["operators.json"] = declared.replace('["?"]', "[64]").replace('"?"', '"x"').encode()
        self.folder("ops", files)
        self.assertIn("custom @operator_mine_mix in=%input0", self.ir())

    def test_a_model_that_calls_none_gets_none(self):
        self.write(wrapper("reuse"))
        self.write_operators()
        self.steps("--operators", "ops")
        self.assertEqual(list(self.project.rglob("*mix*")), [])

    def test_faults_in_the_folder_are_named(self):
        self.write_call()
        for changes, cause in [
            ({"source": "void mix(void) {}"}, "write\n  void operator_mine_mix(aotp_run *run,"),
            ({"kernel": "add"}, "the kernel name 'add' is taken"),
            ({"schema": "mix(Tensor x) -> Tensor"}, "a name such as"),
            ({"schema": SCHEMA.replace("str how", "Layout how")}, "expected Tensor, int,"),
            ({"schema": SCHEMA.replace("-> Tensor", "-> Tensor(a3!)")}, "must be new tensors"),
            ({"schema": SCHEMA.replace("mask", "other")}, "does not have the parameters"),
            ({"schema": SCHEMA.replace("Tensor? mask", "Tensor mask")}, "found a null pointer"),
            ({"results": []}, "1 results here, and 0"),
            ({"results": [{"dtype": "x"}]}, 'results[0].like": is missing'),
            ({"results": [{"like": "y"}]}, "unknown name 'y'"),
            ({"results": [{"like": "x", "shape": ["k // 2"]}]}, "write '/'"),
            ({"results": [{"like": "x", "shape": ["k - 4"]}]}, "negative"),
            ({"results": [{"like": "x", "shape": [1] * 40}]}, "dimensions"),
            ({"scratch_bytes": "x.size(1)"}, "a formula of mine::mix in operators.json"),
            ({"mutates": ["x"]}, "is not known"),
        ]:
            with self.subTest(changes):
                self.write_operators(**changes)
                self.assertIn(cause, self.refused())
        (self.root / "ops/operators.json").unlink()
        self.assertIn("it has no operators.json", self.refused())

    def test_the_example_is_a_folder_of_operators(self):
        self.write(wrapper("reuse"))
        self.tool("inspect", "net", "--operators", ROOT / "examples/operator/operators")


main()
