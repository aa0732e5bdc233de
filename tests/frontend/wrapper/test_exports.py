"""What differs between exports of one model, and what a wrapper shows only in its comments."""

from harness import WrapperCase, main, torch_package, wrapper

LAUNCHER = "uint32_t grid_0 = (xnumel + 31) / 32;"
CONVOLUTION = """
AOTInductorModel::AOTInductorModel() : AOTInductorModelBase(3, 1, 0) {}
CHECKS
void AOTInductorModel::_const_run_impl() {}
void AOTInductorModel::run_impl() {
  auto inputs = steal_from_raw_handles_to_raii_handles(input_handles, 3);
  auto& kernels = static_cast<AOTInductorModelKernels&>(*this->kernels_.get());
  static constexpr int64_t ones[] = {1L, 1L};
  static constexpr int64_t zeros[] = {0L, 0L};
  static constexpr int64_t n[] = {240L};
  static constexpr int64_t one[] = {1L};
  AtenTensorHandle image;
  aoti_torch_cuda_convolution(inputs[0], inputs[1], nullptr, ones, 2, zeros, 2, ones, 2,
      0, zeros, 2, 1L, &image);
  AtenTensorHandle sum;
  aoti_torch_empty_strided(1, n, one, cached_torch_dtype_float32,
      cached_torch_device_type_cuda, this->device_idx_, &sum);
  call_add(image, inputs[2], sum, 240L, kernels);
  output_handles[0] = sum.release();
}
"""
BIAS_KERNEL = """/*
    @triton.jit
    def add(in_ptr0, in_ptr1, out_ptr0, xnumel, XBLOCK : tl.constexpr):
        x3 = xindex
        x1 = CHANNEL
        tmp0 = tl.load(in_ptr0 + (x3), xmask)
        tmp1 = tl.load(in_ptr1 + (x1), xmask)
    */
"""


def input_check(index, shape, strides):
    tests = [f"if ({size} != size[{dim}]) throw 0;" for dim, size in enumerate(shape)]
    tests += [f"if ({step} != stride[{dim}]) throw 0;" for dim, step in enumerate(strides)]
    return f"""static void check_input_{index}(AtenTensorHandle* input_handles) {{
      ConstantHandle t = ConstantHandle(input_handles[{index}]);
      int32_t expected = aoti_torch_dtype_float32();
      auto size = t.sizes();
      auto stride = t.strides();
      {" ".join(tests)}
    }}
    """


class Exports(WrapperCase):
    def header(self, text):
        self.write(text)
        self.tool("net", "-o", self.project)
        return (self.project / "models/net/net.weights").read_bytes()[:32]

    def test_weights_fit_however_the_arrays_are_numbered(self):
        text = wrapper("reuse").replace("n[]", "int_array_0[]").replace(" n, ", " int_array_0, ")
        again = "static constexpr int64_t int_array_7[] = {64L, };\n  call_add("
        before, _, after = text.partition("call_add(")
        redeclared = before + again + after.replace("int_array_0", "int_array_7")
        self.assertIn("int_array_0", after)
        self.assertEqual(self.header(text.replace("int_array_0", "int_array_1")), self.header(text))
        self.assertEqual(self.header(redeclared), self.header(text))
        self.assertNotEqual(self.header(text.replace("{64L, }", "{65L, }")), self.header(text))

    def test_cooperative_kernels_are_refused(self):
        for mark in [
            "@triton_heuristics.cooperative_reduction(\n@triton.jit",
            "triton_meta={'launch_cooperative_grid': True}\n@triton.jit",
            "@triton.jit\ntriton_helpers.x_grid_barrier(ws_ptr)",
        ]:
            self.write(self.changed(wrapper("reuse"), LAUNCHER, f"/* {mark} */ {LAUNCHER}"))
            self.assertIn("export without triton.cooperative_reductions", self.refusal())

    def test_the_layout_of_a_convolution_that_nothing_states(self):
        inputs = [([2, 8, 3, 5], [120, 1, 40, 8]), ([8, 8, 1, 1], [8, 1, 1, 1]), ([8], [1])]
        checks = "".join(input_check(i, *layout) for i, layout in enumerate(inputs))
        text = (
            CONVOLUTION.replace("CHECKS", checks)
            + wrapper("reuse").split("// What follows")[1].partition("\n")[2]
        )
        text = self.changed(text, LAUNCHER, BIAS_KERNEL + LAUNCHER)
        self.write(text.replace("CHANNEL", "(xindex % 8)"))
        self.steps()
        self.write(text.replace("CHANNEL", "((xindex // 15) % 8)"))
        self.assertRegex(self.refusal(), "cuDNN disabled.*\n.*call_add")

    def test_models_that_write_one_buffer_are_told_that_it_is_not_shared(self):
        def notes(second):
            files = torch_package(wrapper("aliases"), "prefill") | torch_package(second, "decode")
            return self.command(self.zip("both.zip", files), "-o", self.project, "--force").stderr

        self.assertRegex(notes(wrapper("aliases")), "'decode' and 'prefill' both write a buffer")
        self.assertNotIn("both write", notes(wrapper("reuse")))

    def test_many_models_take_memory_in_proportion(self):
        """The harness caps it. Each wrapper is long, and every model looks at all the others."""
        text = wrapper("reuse") + "int unused[] = {" + "1, " * 5000 + "};"
        files = {}
        for i in range(128):
            files |= torch_package(text, f"m{i}")
        self.assertEqual(len(self.inspect(self.zip("many.zip", files))), 128)


main()
