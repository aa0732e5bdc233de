// Reads safetensors, .npy and .npz files, and writes the first kind. Failures return false, with
// the cause in `why`.
#ifndef AOTP_RUNNER_TENSOR_FILE_H
#define AOTP_RUNNER_TENSOR_FILE_H

#include "host-tensor.h"

#include <stdio.h>

#define TENSOR_FILE_ADVICE                                                                         \
  "give a safetensors, .npy or .npz file, as from numpy.savez(path, input0=array)"

typedef struct {
  char name[128];     // Empty if it is longer, or not printable ASCII.
  aotp_tensor tensor; // Its type is 0 if no model could take it.
  void *owned;        // Its data, if that had to be unpacked or reordered.
} FileTensor;

typedef struct {
  FileTensor *tensors;
  size_t count;
  void *owned;       // The file's bytes, if they were read from disk.
  bool is_one_array; // A .npy file. Its array is named arr_0, as numpy.savez would name it.
} TensorFile;

// These start from a zeroed `file`, which must be closed even after a failure. The tensors point
// into `bytes`.
bool tensor_file_parse(TensorFile *file, const void *bytes, size_t size, aotp_message *why);
bool tensor_file_parse_numpy(TensorFile *file, const void *bytes, size_t size, aotp_message *why);
bool tensor_file_read(TensorFile *file, const char *path, aotp_message *why);
void tensor_file_close(TensorFile *file);

// From a file's first bytes: the size of its header, or 0 where no safetensors file could say that;
// and whether it may be NumPy's.
uint64_t tensor_file_header_bytes(const void *bytes, size_t size);
bool tensor_file_is_numpy(const void *bytes, size_t size);
// For the parsers: a tensor with only a name, or NULL.
FileTensor *tensor_file_add(TensorFile *file, const char *name, size_t length, aotp_message *why);

// Adds the first few names to the text: ", only 'a', 'b'".
void tensor_file_list(const TensorFile *file, aotp_message *why);
bool tensor_file_has(const TensorFile *file, const char *name);
// NULL if it is missing, there twice, or of a type or rank that no model takes.
const aotp_tensor *tensor_file_find(const TensorFile *file, const char *name, aotp_message *why);
// The format has no complex128, which is therefore kept as float64 with a last dimension of 2. This
// makes a tensor that was found complex, if it has that form.
void tensor_file_join_pairs(TensorFile *file, const aotp_tensor *found);

// Writes row-major tensors under the names in `named`, or with NULL as output0, output1 and so on.
bool tensor_file_write(const char *path, const aotp_tensor *tensors, const aotp_tensor_info *named,
                       size_t count, aotp_message *why);
// In quotes, and escaped.
void print_json_string(FILE *stream, const char *text);

#endif
