// A size given only as 2 * s0 + 1, one that only its bounds tie to s0, one with no upper bound, and an assertion.
AOTInductorModel::AOTInductorModel() : AOTInductorModelBase(2, 1, 0) {
}

static void check_input_0(AtenTensorHandle* input_handles) {
  ConstantHandle t = ConstantHandle(input_handles[0]);
  int32_t expected = aoti_torch_dtype_float32();
  auto size = t.sizes();
  auto stride = t.strides();
  if (size[0] < 5) throw 0;
  if (size[0] > 65) throw 0;
  if (size[1] < 2) throw 0;
  if (1 != stride[1]) throw 0;
}

static void check_input_1(AtenTensorHandle* input_handles) {
  ConstantHandle t = ConstantHandle(input_handles[1]);
  int32_t expected = aoti_torch_dtype_float32();
  auto size = t.sizes();
  auto stride = t.strides();
  if (size[0] < 5) throw 0;
  if (size[0] > 35) throw 0;
  if (1 != stride[0]) throw 0;
}

void AOTInductorModel::_const_run_impl() {}

void AOTInductorModel::run_impl() {
  auto inputs = steal_from_raw_handles_to_raii_handles(input_handles, 2);
  auto& kernels = static_cast<AOTInductorModelKernels&>(*this->kernels_.get());
  auto x = std::move(inputs[0]);
  auto y = std::move(inputs[1]);
  auto x_size = x.sizes();
  int64_t x_size_0 = x_size[0];
  int64_t s0 = (-1.0/2.0) + (1.0/2.0)*x_size_0;
  int64_t s1 = x_size[1];
  if (!((s1 % 4L) == 0L)) { throw std::runtime_error("Expected Eq(Mod(s1, 4), 0) to be True but received " + std::to_string(s1)); }
  const int64_t n[] = {s0*s1, };
  const int64_t m[] = {static_cast<int64_t>(std::trunc(0.5*static_cast<double>(s0))), };
  static constexpr int64_t one[] = {1L, };
  AtenTensorHandle buf0;
  aoti_torch_empty_strided(1, n, one, cached_torch_dtype_float32, cached_torch_device_type_cuda, this->device_idx_, &buf0);
  call_add(x, x, buf0, n[0], kernels);
  AtenTensorHandle buf1;
  aoti_torch_empty_strided(1, m, one, cached_torch_dtype_float32, cached_torch_device_type_cuda, this->device_idx_, &buf1);
  call_add(y, y, buf1, m[0], kernels);
  AtenTensorHandle buf2;
  aoti_torch_empty_strided(1, m, one, cached_torch_dtype_float32, cached_torch_device_type_cuda, this->device_idx_, &buf2);
  call_add(buf0, buf1, buf2, std::min(m[0], n[0]), kernels);
  output_handles[0] = buf2.release();
}
