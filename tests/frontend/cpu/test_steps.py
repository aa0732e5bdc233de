"""Steps on the CPU become kernels. tools/sweep/cpu_steps.py checks their answers."""

import os
import re

from harness import CORPUS, WrapperCase, main, wrapper

CALL = "call_add(x, bias, buf0, 64L, kernels);"
STEP_CALL = """cpp_fused_0((const float*)(x.data_ptr()), (const float*)(bias.data_ptr()),
    (float*)(buf0.data_ptr()), 64L);"""
HEAD = """extern "C" void cpp_fused_0(const float* in_ptr0, const float* in_ptr1, float* out_ptr0,
    const int64_t ks0)"""
VECTOR = "at::vec::Vectorized<float>"


def loop(body, end="ks0", step=1):
    return f"{{ for(int64_t x0=0L; x0<{end}; x0+=static_cast<int64_t>({step}L)) {{ {body} }} }}\n"


COPY = loop("out_ptr0[x0] = in_ptr0[x0];")
SUM = f"""{{ {VECTOR} sum = {VECTOR}(0);
    {loop(f"sum = sum + {VECTOR}::loadu(in_ptr0 + x0, 8).sin();", step=8)}
    out_ptr0[0] = at::vec::vec_reduce_all<float, 1>(
        []({VECTOR}& x, {VECTOR}& y) {{ return x + y; }}, sum); }}"""


class Steps(WrapperCase):
    def write_step(self, body, apart=False):
        text, step = self.changed(wrapper("reuse"), CALL, STEP_CALL), f"{HEAD}\n{{\n{body}\n}}\n"
        self.write(text + step * (not apart), files={"k.kernel.cpp": step} if apart else {})

    def launches(self, body):
        """Of the step's kernels: those at load, and those of each run."""
        self.write_step(body)
        parts = self.tool("inspect", "net", "--ir").split("method run")
        return [re.findall(r"launch @cpp_fused_0_(.*?)  ;", part) for part in parts]

    def test_each_nest_takes_what_it_uses_and_says_how(self):
        _, run = self.launches(COPY + loop("out_ptr0[x0] = out_ptr0[x0] * in_ptr1[x0];", "64L"))
        self.assertEqual(
            run,
            ["nest0 grid=(1) in=%input0 out=%buf0 ks0=64", "nest1 grid=(1) in=%bias inout=%buf0"],
        )

    def test_a_step_that_needs_no_input_runs_at_load(self):
        text = self.changed(wrapper("reuse"), CALL, STEP_CALL).replace("call_scale(buf2", "//")
        self.write(text + HEAD + "{" + loop("out_ptr0[x0] = in_ptr1[x0] + x0;") + "}")
        load, _, run = self.steps().partition("void aotp_this_prepare")[2].partition("this_run")
        self.assertIn("launch_cpp_fused_0", load)
        self.assertNotIn("launch_cpp_fused_0", run)

    def test_only_independent_iterations_are_shared_out(self):
        wide = f"{VECTOR}::loadu(in_ptr0 + x0)"
        index = "auto tmp0 = c10::convert<int64_t>(in_ptr1[x0]);"
        for body, shape in [
            (loop("out_ptr0[x0] = 1;", "1000L"), (8, 128)),
            (loop(f"{wide}.store(out_ptr0 + x0);", "1000L", 16), (8, 128)),
            (loop(index + "out_ptr0[x0] = in_ptr0[tmp0];", "1000L"), (8, 128)),
            (loop(index + "out_ptr0[tmp0] = in_ptr0[x0];", "1000L"), (1, 1)),
            (loop("out_ptr0[x0 / 2] += in_ptr0[x0];", "1000L"), (1, 1)),
            (loop("atomic_add(&out_ptr0[x0 / 2], in_ptr0[x0]);", "1000L"), (1, 1)),
            (loop(f"({wide} + {wide}).store(out_ptr0);", "1000L", 16), (1, 16)),
            (SUM, (1, 8)),
        ]:
            with self.subTest(body):
                self.write_step(body)
                steps = self.steps()
                threads = re.search(r"void launch_cpp_fused_0[^;]*\{(\d+), 1, 1\}, 0", steps)
                blocks = re.search(r"  launch_cpp_fused_0\(run, (\d+)", steps)
                self.assertEqual((int(blocks[1]), int(threads[1])), shape)

    def test_a_module_assembles_and_holds_only_the_functions_that_it_calls(self):
        self.write_step(SUM + loop("out_ptr0[x0] = c10::convert<at::BFloat16>(in_ptr0[x0]);"))
        self.steps("--arch", "90")
        module = next(self.project.rglob("cpp_fused_0.ptx"))
        called = set(re.findall(r"cpu_math_([a-z0-9]+)\(", module.read_text()))
        self.assertEqual(called, {"sin"})
        self.run_ok(os.environ["AOTP_PTXAS"], "-arch=sm_90", module, "-o", self.root / "cubin")

    def test_a_compiled_package_has_its_steps_in_a_file_of_their_own(self):
        self.write_step(COPY)
        together = self.steps()
        self.write_step(COPY, apart=True)
        self.assertEqual(self.steps(), together)
        next((self.root / "net").rglob("k.kernel.cpp")).unlink()
        self.assertIn("lacks the C++ source of 'cpp_fused_0'", self.refusal())

    def test_a_weights_file_knows_the_constants_of_a_step(self):
        identities = set()
        for constant in ["0.25", "0.75"]:
            self.write_step(loop(f"out_ptr0[x0] = {constant};"))
            self.steps("--weights", "file")
            identities.add(next(self.project.rglob("*.weights")).read_bytes()[16:24])
        self.assertEqual(len(identities), 2)

    def test_what_is_not_known_is_refused_by_name(self):
        doubling = "auto f0 = [&]{ return 1; };" + "".join(
            f"auto f{i + 1} = [&]{{ return f{i}() + f{i}(); }};" for i in range(40)
        )
        for statement, cause in [
            ("out_ptr0[x0] = zeta(in_ptr0[x0], 2.0);", "a call of 'zeta' with these 2 arguments"),
            ("out_ptr0[x0] = std::sin(1.0, 2.0);", "a call of 'sin' with these 2"),
            ("out_ptr0[x0] = c10::convert<at::Float8_e5m2>(1.0);", "the name 'Float8_e5m2'"),
            ("out_ptr0[x0] = other;", "the name 'other'"),
            ("out_ptr0[x0] = in_ptr0[x0] % 2;", "'%' on floats"),
            ("out_ptr0[x0] *= 2;", r"found '\*='"),
            ("while (1) { }", "a call of 'while'"),
            ("x0 = 1;", "this assignment"),
            ("float many[ks0 * ks0 * ks0];", "an array other than"),
            (f"{VECTOR}(1).store(out_ptr0);", "a vector outside a vectorised loop"),
            ("out_ptr0[x0] = " + "(" * 500 + "1" + ")" * 500 + ";", "nests past the limit"),
            (doubling + "out_ptr0[x0] = f40();", "too long"),
        ]:
            with self.subTest(statement[:60]):
                self.write_step(loop(statement))
                self.assertRegex(self.refusal(), rf"w.wrapper.cpp:\d+:.*step on the CPU: .*{cause}")

    def test_a_call_on_the_cpu_needs_a_layout_that_is_known(self):
        def write_call(call, device="cpu"):
            made = f"""const int64_t sizes[] = {{1, 8, 8}}; const int64_t strides[] = {{64, 8, 1}};
                const int64_t pair[] = {{2, 2}}; AtenTensorHandle image, a, b;
                aoti_torch_empty_strided(3, sizes, strides, cached_torch_dtype_float32,
                    cached_torch_device_type_{device}, this->device_idx_, &image);"""
            self.write(self.changed(wrapper("reuse"), CALL, made + call + CALL))

        pool = "aoti_torch_cuda__adaptive_avg_pool2d(image, pair, 2, &a);"
        write_call("aoti_torch_cpu_topk(image, 5L, -1L, 0, 1, &a, &b);")
        self.assertIn("aotp_sort(", self.steps())
        write_call(pool, "cuda")
        self.steps()
        for call in [pool, pool.replace("cuda", "cpu")]:
            write_call(call)
            self.assertIn("does not state the layout", self.refusal())
            write_call(call + 'assert_size_stride(a, {1L, 2L, 2L}, {4L, 2L, 1L}, "pool");')
            self.steps()

    def test_a_model_for_the_cpu_is_refused(self):
        include = "#include <torch/csrc/inductor/aoti_include/{}.h>\n"
        self.write(include.format("cpu") + wrapper("reuse"))
        self.assertIn("exported for the CPU", self.refusal())
        self.write(include.format("cpu") + include.format("cuda") + wrapper("reuse"))
        self.steps()

    def test_real_anchors_are_made_once(self):
        package = CORPUS / "field/ssdlite_anchors/model.pt2"
        if not package.exists():
            self.skipTest("there is no corpus")
        load, _, run = self.tool("inspect", package, "--ir").partition("method run")
        self.assertEqual((load.count("launch @cpp_"), run.count("@cpp_")), (22, 0))


main()
