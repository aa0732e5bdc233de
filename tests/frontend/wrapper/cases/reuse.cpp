// Reuse in place keeps the contents, through a chain of reuses too; any other reuse is a new buffer.
AOTInductorModel::AOTInductorModel() : AOTInductorModelBase(1, 1, 1) {
  constants_info_[0].name = "bias";
  constants_info_[0].dtype = cached_torch_dtype_float32;
  constants_info_[0].data_size = 256;
  constants_info_[0].shape = {64};
  constants_info_[0].stride = {1};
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
  auto& bias = constants_->at(0);
  static constexpr int64_t n[] = {64L, };
  static constexpr int64_t one[] = {1L, };
  AtenTensorHandle buf0;
  aoti_torch_empty_strided(1, n, one, cached_torch_dtype_float32, cached_torch_device_type_cuda, this->device_idx_, &buf0);
  // Original ATen: [aten.add]
  call_add(x, bias, buf0, 64L, kernels);
  auto buf1 = wrap_with_raii_handle_if_needed(reinterpret_tensor_wrapper(buf0, 1, n, one, 0L)); buf0.reset();  // reuse
  auto buf2 = std::move(buf1);  // reuse
  // Original ATen: [aten.mul]
  call_scale(buf2, 0.375, 64L, kernels);
  AtenTensorHandle buf3;
  aoti_torch_empty_strided(1, n, one, cached_torch_dtype_float32, cached_torch_device_type_cuda, this->device_idx_, &buf3);
  call_add(buf2, x, buf3, 64L, kernels);
  auto buf4 = std::move(buf2);  // reuse
  call_add(x, x, buf4, 64L, kernels);
  AtenTensorHandle buf5;
  aoti_torch_empty_strided(1, n, one, cached_torch_dtype_float32, cached_torch_device_type_cuda, this->device_idx_, &buf5);
  call_add(buf3, buf4, buf5, 64L, kernels);
  output_handles[0] = buf5.release();
}
