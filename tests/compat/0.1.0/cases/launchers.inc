
// What follows each case: the launchers of add.ptx and scale.ptx.
template <typename A, typename B, typename C, typename K>
static inline void call_add(const A& in_ptr0, const B& in_ptr1, const C& out_ptr0, int64_t xnumel,
                            K& kernels_) {
  uint32_t grid_0 = (xnumel + 31) / 32;
  if (grid_0 == 0) return;
  if (kernels_.add == nullptr) { kernels_.add = loadKernel(__add_start, "add", 0); }
  CUdeviceptr var_0 = reinterpret_cast<CUdeviceptr>(in_ptr0.data_ptr());
  CUdeviceptr var_1 = reinterpret_cast<CUdeviceptr>(in_ptr1.data_ptr());
  CUdeviceptr var_2 = reinterpret_cast<CUdeviceptr>(out_ptr0.data_ptr());
  int32_t var_3 = xnumel;
  CUdeviceptr scratch = 0;
  void* args[] = {&var_0, &var_1, &var_2, &var_3, &scratch};
  launchKernel(kernels_.add, grid_0, 1, 1, 1, 0, args, stream);
}

template <typename A, typename K>
static __attribute__((noinline)) void call_scale(const A& in_out_ptr0, int64_t factor,
                                                 int64_t xnumel, K& kernels_) {
  uint32_t grid_0 = (xnumel + 31) / 32;
  if (kernels_.scale == nullptr) {
    kernels_.scale = loadKernel(__scale_start, "scale", 0, &kernels_.loaded_modules_);
  }
  CUdeviceptr var_4 = reinterpret_cast<CUdeviceptr>(in_out_ptr0.data_ptr());
  float var_5 = factor;
  int32_t var_6 = xnumel;
  void* args[] = {&var_4, &var_5, &var_6};
  launchKernel(kernels_.scale, grid_0, 1, 1, 1, 0, args, stream);
}
