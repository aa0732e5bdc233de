// The runner's reading of a safetensors file.
#include "runtime/dtype.h"
#include "runtime/runner/tensor-file.h"
#include "tests/fuzz/input.h"

static void check_inside(const aotp_tensor *tensor, const uint8_t *data, size_t size) {
  uint64_t bytes = aotp_dtype_bytes(tensor->dtype);
  bool overflows = false, empty = false;
  for (int i = 0; i < tensor->rank; i++) {
    overflows |= __builtin_mul_overflow(bytes, tensor->shape[i], &bytes);
    empty |= tensor->shape[i] == 0;
  }
  size_t offset = (uintptr_t)tensor->data - (uintptr_t)data;
  REQUIRE(empty || (!overflows && offset <= size && bytes <= size - offset));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  TensorFile file = {0};
  aotp_message why = {""};
  bool ok = tensor_file_parse(&file, data, size, &why);
  REQUIRE(ok || why.text[0]);
  for (size_t i = 0; ok && i < file.count; i++) {
    const aotp_tensor *tensor = tensor_file_find(&file, file.tensors[i].name, &why);
    if (tensor)
      check_inside(tensor, data, size);
  }
  tensor_file_close(&file);
  return 0;
}
