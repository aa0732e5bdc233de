// State, a written input, and outputs that are an input, a view, a weight, a repeat and None.
AOTInductorModel::AOTInductorModel() : AOTInductorModelBase(1, 6, 2) {
  constants_info_[0].name = "cache";
  constants_info_[0].dtype = cached_torch_dtype_float32;
  constants_info_[0].data_size = 256;
  constants_info_[0].shape = {64};
  constants_info_[0].stride = {1};
  constants_info_[1].name = "bias";
  constants_info_[1].dtype = cached_torch_dtype_float32;
  constants_info_[1].data_size = 256;
  constants_info_[1].shape = {64};
  constants_info_[1].stride = {1};
}

static void check_input_0(AtenTensorHandle* input_handles) {
  ConstantHandle t = ConstantHandle(input_handles[0]);
  int32_t expected = aoti_torch_dtype_float32();
  auto size = t.sizes();
  auto stride = t.strides();
  if (64 != size[0]) throw 0;
  if (1 != stride[0]) throw 0;
}

void AOTInductorModel::_const_run_impl() {}

void AOTInductorModel::run_impl() {
  auto inputs = steal_from_raw_handles_to_raii_handles(input_handles, 1);
  auto& kernels = static_cast<AOTInductorModelKernels&>(*this->kernels_.get());
  auto x = std::move(inputs[0]);
  auto& cache = constants_->at(0);
  auto& bias = constants_->at(1);
  static constexpr int64_t n[] = {64L, };
  static constexpr int64_t one[] = {1L, };
  AtenTensorHandle buf0;
  aoti_torch_empty_strided(1, n, one, cached_torch_dtype_float32, cached_torch_device_type_cuda, this->device_idx_, &buf0);
  call_add(x, cache, buf0, 64L, kernels);
  call_add(buf0, bias, cache, 64L, kernels);
  call_scale(x, 2L, 64L, kernels);
  static constexpr int64_t part[] = {2L, 3L};
  static constexpr int64_t steps[] = {1L, 8L};
  auto view = reinterpret_tensor_wrapper(buf0, 2, part, steps, 5L);
  output_handles[0] = buf0.release();
  output_handles[1] = x.release();
  output_handles[2] = view.release();
  aoti_torch_clone(bias, &output_handles[3]);
  output_handles[5] = output_handles[0];
}
