// The runner's reading of a .npy or .npz file.
#include "runtime/runner/tensor-file.h"
#include "tests/fuzz/input.h"

#include <stdlib.h>
#include <string.h>

// The sanitizer judges whether the tensor's bytes are all there.
static void copy_out(const aotp_tensor *tensor) {
  const size_t bytes = aotp_layout_bytes(tensor);
  void *volatile copy = malloc(bytes + 1);
  REQUIRE(copy);
  memcpy(copy, tensor->data, bytes);
  free(copy);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  TensorFile file = {0};
  aotp_message why = {""};
  bool ok = tensor_file_parse_numpy(&file, data, size, &why);
  REQUIRE(ok || why.text[0]);
  for (size_t i = 0; ok && i < file.count; i++)
    if (file.tensors[i].tensor.dtype)
      copy_out(&file.tensors[i].tensor);
  tensor_file_close(&file);
  return 0;
}
