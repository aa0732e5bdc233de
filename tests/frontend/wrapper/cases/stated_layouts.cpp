// From PyTorch 2.13 on, the wrapper states the layouts: here of an input that is not row-major, and of a result.
AOTInductorModel::AOTInductorModel() : AOTInductorModelBase(2, 1, 0) {
}

static void check_input_0(AtenTensorHandle* input_handles) {
  ConstantHandle t = ConstantHandle(input_handles[0]);
  int32_t expected = aoti_torch_dtype_float32();
  auto size = t.sizes();
  auto stride = t.strides();
  if (size[0] < 2) throw 0;
  if (size[0] > 8) throw 0;
  if (size[1] < 2) throw 0;
  if (size[1] > 8) throw 0;
  if (size[2] < 2) throw 0;
  if (size[2] > 8) throw 0;
  if (1 != stride[2]) throw 0;
}

static void check_input_1(AtenTensorHandle* input_handles) {
  ConstantHandle t = ConstantHandle(input_handles[1]);
  int32_t expected = aoti_torch_dtype_float32();
  auto size = t.sizes();
  auto stride = t.strides();
  if (size[0] < 2) throw 0;
  if (size[0] > 8) throw 0;
  if (1 != stride[0]) throw 0;
}

void AOTInductorModel::_const_run_impl() {}

void AOTInductorModel::run_impl() {
  auto inputs = steal_from_raw_handles_to_raii_handles(input_handles, 2);
  auto& kernels = static_cast<AOTInductorModelKernels&>(*this->kernels_.get());
  auto x = std::move(inputs[0]);
  auto y = std::move(inputs[1]);
  int64_t s0 = x.sizes()[0];
  int64_t s1 = x.sizes()[1];
  int64_t s2 = x.sizes()[2];
  int64_t s3 = s1;
  if (_check_aoti_runtime_check_inputs_env()) { assert_size_stride(x, {s0, s1, s2}, {s2, s0*s2, 1L}, "input"); }
  if (_check_aoti_runtime_check_inputs_env()) { assert_size_stride(y, {s3, }, {1L, }, "input"); }
  AOTI_TORCH_CHECK(s2 != 0, "Integer floor division by zero");
  AtenTensorHandle copy;
  AOTI_TORCH_ERROR_CODE_CHECK(aoti_torch_clone_preserve_strides(x, &copy));
  if (_check_aoti_runtime_check_inputs_env()) { assert_size_stride(copy, {s0, s1, s2}, {s1*s2, s2, 1L}, "clone", cached_torch_dtype_float32, "torch.float32"); }
  output_handles[0] = copy.release();
}
