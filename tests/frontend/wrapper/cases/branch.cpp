// torch.cond: one side computes its result and the other passes an input on. Then a float is read back.
AOTInductorModel::AOTInductorModel() : AOTInductorModelBase(3, 1, 0) {
}

static void check_input_0(AtenTensorHandle* input_handles) {
  ConstantHandle t = ConstantHandle(input_handles[0]);
  int32_t expected = aoti_torch_dtype_float32();
  auto size = t.sizes();
  auto stride = t.strides();
  if (64 != size[0]) throw 0;
  if (1 != stride[0]) throw 0;
}

static void check_input_1(AtenTensorHandle* input_handles) {
  ConstantHandle t = ConstantHandle(input_handles[1]);
  int32_t expected = aoti_torch_dtype_bool();
}

static void check_input_2(AtenTensorHandle* input_handles) {
  ConstantHandle t = ConstantHandle(input_handles[2]);
  int32_t expected = aoti_torch_dtype_float32();
}

void AOTInductorModel::_const_run_impl() {}

void AOTInductorModel::run_impl() {
  auto inputs = steal_from_raw_handles_to_raii_handles(input_handles, 3);
  auto& kernels = static_cast<AOTInductorModelKernels&>(*this->kernels_.get());
  auto x = std::move(inputs[0]);
  static constexpr int64_t n[] = {64L, };
  static constexpr int64_t one[] = {1L, };
  RAIIAtenTensorHandle chosen;
  int64_t flag;
  aoti_torch_item_int64(inputs[1], &flag);
  if (flag == 0) {
    AtenTensorHandle sum;
    aoti_torch_empty_strided(1, n, one, cached_torch_dtype_float32, cached_torch_device_type_cuda, this->device_idx_, &sum);
    call_add(x, x, sum, 64L, kernels);
    chosen.reset();
    chosen = std::move(sum);
  } else {
    AtenTensorHandle same;
    aoti_torch_assign_tensors_out(x, &same);
    chosen = std::move(same);
  }
  float factor;
  aoti_torch_item_float32(inputs[2], &factor);
  if (!(factor >= 0.0)) { throw std::runtime_error("Expected factor >= 0 but received " + std::to_string(factor)); }
  call_scale(chosen, factor, 64L, kernels);
  output_handles[0] = chosen.release();
}
