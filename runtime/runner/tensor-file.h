// Reads and writes safetensors files. Failures return false, with the cause in `why`.
#ifndef AOTP_RUNNER_TENSOR_FILE_H
#define AOTP_RUNNER_TENSOR_FILE_H

#include "host-tensor.h"

typedef struct {
  char name[128];     // Empty if it is longer, or not printable ASCII.
  aotp_tensor tensor; // Its type is 0 if no model could take it.
} FileTensor;

typedef struct {
  FileTensor *tensors;
  size_t count;
  void *owned; // The file's bytes, if they were read from disk.
} TensorFile;

// Both start from a zeroed `file`, which must be closed even after a failure. The tensors point
// into `bytes`.
bool tensor_file_parse(TensorFile *file, const void *bytes, size_t size, aotp_message *why);
bool tensor_file_read(TensorFile *file, const char *path, aotp_message *why);
void tensor_file_close(TensorFile *file);

bool tensor_file_has(const TensorFile *file, const char *name);
// NULL if it is missing, there twice, or of a type or rank that no model takes.
const aotp_tensor *tensor_file_find(const TensorFile *file, const char *name, aotp_message *why);
// The format has no complex128, which is therefore kept as float64 with a last dimension of 2. This
// makes a tensor that was found complex, if it has that form.
void tensor_file_join_pairs(TensorFile *file, const aotp_tensor *found);

// Writes row-major tensors as output0, output1 and so on.
bool tensor_file_write(const char *path, const aotp_tensor *tensors, size_t count,
                       aotp_message *why);

#endif
