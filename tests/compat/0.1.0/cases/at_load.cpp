// A folded constant, and a step that depends only on weights: both run once.
AOTInductorModel::AOTInductorModel() : AOTInductorModelBase(1, 1, 2) {
  constants_info_[0].name = "w";
  constants_info_[0].dtype = cached_torch_dtype_float32;
  constants_info_[0].data_size = 256;
  constants_info_[0].shape = {64};
  constants_info_[0].stride = {1};
  constants_info_[1].name = "_FOLDED";
  constants_info_[1].dtype = cached_torch_dtype_float32;
  constants_info_[1].data_size = 256;
  constants_info_[1].shape = {64};
  constants_info_[1].stride = {1};
  constants_info_[1].from_folded = true;
}

static void check_input_0(AtenTensorHandle* input_handles) {
  ConstantHandle t = ConstantHandle(input_handles[0]);
  int32_t expected = aoti_torch_dtype_float32();
  auto size = t.sizes();
  auto stride = t.strides();
  if (64 != size[0]) throw 0;
  if (1 != stride[0]) throw 0;
}

void AOTInductorModel::const_run_impl() {
  output_handles[0] = constants_->at(1);
}

void AOTInductorModel::_const_run_impl() {
  auto& kernels = static_cast<AOTInductorModelKernels&>(*this->kernels_.get());
  auto& w = constants_->at(0);
  static constexpr int64_t n[] = {64L, };
  static constexpr int64_t one[] = {1L, };
  AtenTensorHandle buf0;
  aoti_torch_empty_strided(1, n, one, cached_torch_dtype_float32, cached_torch_device_type_cuda, this->device_idx_, &buf0);
  call_add(w, w, buf0, 64L, kernels);
  output_handles[0] = buf0.release();
}

void AOTInductorModel::run_impl() {
  auto inputs = steal_from_raw_handles_to_raii_handles(input_handles, 1);
  auto& kernels = static_cast<AOTInductorModelKernels&>(*this->kernels_.get());
  auto x = std::move(inputs[0]);
  auto& folded = constants_->at(1);
  static constexpr int64_t n[] = {64L, };
  static constexpr int64_t one[] = {1L, };
  AtenTensorHandle buf1;
  aoti_torch_empty_strided(1, n, one, cached_torch_dtype_float32, cached_torch_device_type_cuda, this->device_idx_, &buf1);
  call_add(folded, folded, buf1, 64L, kernels);
  AtenTensorHandle buf2;
  aoti_torch_empty_strided(1, n, one, cached_torch_dtype_float32, cached_torch_device_type_cuda, this->device_idx_, &buf2);
  call_add(x, buf1, buf2, 64L, kernels);
  output_handles[0] = buf2.release();
}
