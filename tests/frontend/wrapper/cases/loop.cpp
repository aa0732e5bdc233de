// torch.while_loop, in which one carried tensor takes the old value of another.
AOTInductorModel::AOTInductorModel() : AOTInductorModelBase(1, 1, 0) {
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
  static constexpr int64_t n[] = {64L, };
  static constexpr int64_t one[] = {1L, };
  RAIIAtenTensorHandle older(x);
  RAIIAtenTensorHandle newer(x);
  while (1) {
    bool go;
    aoti_torch_item_bool(reinterpret_tensor_wrapper(newer, 0, nullptr, nullptr, 63L), &go);
    if (!go) break;
    AtenTensorHandle sum;
    aoti_torch_empty_strided(1, n, one, cached_torch_dtype_float32, cached_torch_device_type_cuda, this->device_idx_, &sum);
    call_add(older, newer, sum, 64L, kernels);
    RAIIAtenTensorHandle last(newer);
    newer = std::move(sum);
    older = std::move(last);
  }
  output_handles[0] = older.release();
}
