// A .npy file is "\x93NUMPY", a version, the length of its header, the header and the data:
//   {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
// A .npz file is a zip archive of them, each named after its array.
#include "tensor-file.h"
#include "zip-file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { VERSION_AT = 6, LENGTH_AT = 8, MAX_HEADER_BYTES = 10000 }; // NumPy's own limit.

typedef struct {
  aotp_tensor tensor;
  bool is_fortran, is_big_endian;
} Header;

static bool starts_as(const void *bytes, size_t size, const char *magic) {
  return size >= strlen(magic) && memcmp(bytes, magic, strlen(magic)) == 0;
}

static bool is_npy(const void *bytes, size_t size) {
  return starts_as(bytes, size, "\x93NUMPY");
}

bool tensor_file_is_numpy(const void *bytes, size_t size) {
  return is_npy(bytes, size) || starts_as(bytes, size, "PK\3\4") ||
         starts_as(bytes, size, "PK\5\6");
}

// What follows 'key': in the header, or "".
static const char *value_of(const char *text, const char *key) {
  const char *at = strstr(text, key);
  return at ? at + strlen(key) + strspn(at + strlen(key), "'\": ") : "";
}

// <f4'. NumPy saves the bfloat16 of ml_dtypes and JAX as two bytes of no type.
static aotp_dtype parse_type(const char *text) {
  static const char codes[][4] = {
      [AOTP_BOOL] = "b1",    [AOTP_UINT8] = "u1",     [AOTP_INT8] = "i1",
      [AOTP_UINT16] = "u2",  [AOTP_INT16] = "i2",     [AOTP_UINT32] = "u4",
      [AOTP_INT32] = "i4",   [AOTP_UINT64] = "u8",    [AOTP_INT64] = "i8",
      [AOTP_FLOAT16] = "f2", [AOTP_BFLOAT16] = "V2",  [AOTP_FLOAT32] = "f4",
      [AOTP_FLOAT64] = "f8", [AOTP_COMPLEX64] = "c8", [AOTP_COMPLEX128] = "c16",
  };
  text += strspn(text, "<>|=");
  const size_t length = strcspn(text, "'\"");
  for (size_t i = 0; length && i < sizeof codes / sizeof *codes; i++)
    if (strlen(codes[i]) == length && memcmp(codes[i], text, length) == 0)
      return (aotp_dtype)i;
  return 0;
}

// (2, 3) or (2,) or (). Past the largest rank, the tensor loses its type.
static bool parse_shape(const char *text, aotp_tensor *tensor) {
  if (*text++ != '(')
    return false;
  for (char *end; *(text += strspn(text, ", ")) != ')'; text = end) {
    if (*text < '0' || *text > '9')
      return false;
    const int64_t size = strtoll(text, &end, 10);
    if (tensor->rank == AOTP_MAX_RANK)
      tensor->dtype = 0;
    else
      tensor->shape[tensor->rank++] = size;
  }
  return true;
}

static bool parse_header(const char *text, Header *header) {
  const char *type = value_of(text, "descr"), *order = value_of(text, "fortran_order");
  header->tensor.dtype = parse_type(type);
  header->is_big_endian = *type == '>';
  header->is_fortran = strncmp(order, "True", 4) == 0;
  if (!header->tensor.dtype) // The fields of a record may have any names.
    return *type != '\0';
  return (header->is_fortran || strncmp(order, "False", 5) == 0) &&
         parse_shape(value_of(text, "shape"), &header->tensor);
}

static void swap_bytes(const aotp_tensor *tensor) {
  const bool is_complex = tensor->dtype == AOTP_COMPLEX64 || tensor->dtype == AOTP_COMPLEX128;
  const size_t width = aotp_dtype_bytes(tensor->dtype) >> is_complex;
  uint8_t *data = tensor->data;
  for (size_t at = 0, bytes = aotp_layout_bytes(tensor); at < bytes; at += width)
    for (size_t low = at, high = at + width - 1; low < high; low++, high--) {
      const uint8_t byte = data[low];
      data[low] = data[high];
      data[high] = byte;
    }
}

// Gives the item a row-major, little-endian copy of its data.
static bool make_native(FileTensor *item, const Header *header, aotp_message *why) {
  aotp_tensor stored = item->tensor;
  stored.strided = header->is_fortran;
  for (int dim = 0; dim < stored.rank; dim++)
    stored.strides[dim] = dim ? stored.strides[dim - 1] * stored.shape[dim - 1] : 1;
  item->tensor.data = malloc(aotp_layout_bytes(&stored));
  if (!item->tensor.data)
    return explain(why, "out of memory");
  aotp_layout_copy(&item->tensor, &stored);
  free(item->owned);
  item->owned = item->tensor.data;
  if (header->is_big_endian)
    swap_bytes(&item->tensor);
  return true;
}

static bool parse_array(FileTensor *item, const uint8_t *bytes, size_t size, aotp_message *why) {
  if (!is_npy(bytes, size) || size < LENGTH_AT + sizeof(uint32_t))
    return explain(why, "it is no .npy file, or is cut short");
  if (bytes[VERSION_AT] < 1 || bytes[VERSION_AT] > 3)
    return explain(why, "it is a .npy file of version %d, where 1 to 3 are read",
                   bytes[VERSION_AT]);
  const size_t start = LENGTH_AT + (bytes[VERSION_AT] == 1 ? sizeof(uint16_t) : sizeof(uint32_t));
  uint32_t length = 0;
  memcpy(&length, bytes + LENGTH_AT, start - LENGTH_AT);
  char text[MAX_HEADER_BYTES + 1] = "";
  Header header = {.tensor.data = NULL};
  if (length > MAX_HEADER_BYTES || length > size - start ||
      !parse_header(memcpy(text, bytes + start, length), &header))
    return explain(why, "its .npy header is damaged or cut short");
  if (!header.tensor.dtype)
    return true;
  const size_t wanted = aotp_layout_bytes(&header.tensor), held = size - start - length;
  if (wanted != held)
    return explain(why, "%s takes %zu bytes, and it holds %zu", tensor_text(&header.tensor).text,
                   wanted, held);
  item->tensor = header.tensor;
  item->tensor.data = (void *)(bytes + start + length);
  return !held || !(header.is_fortran || header.is_big_endian) || make_native(item, &header, why);
}

static bool parse_member(void *user, const ZipMember *member, aotp_message *why) {
  static const char suffix[4] = {'.', 'n', 'p', 'y'};
  const size_t length = member->name_bytes - sizeof suffix;
  if (member->name_bytes < sizeof suffix ||
      memcmp(member->name + length, suffix, sizeof suffix) != 0)
    return true;
  FileTensor *item = tensor_file_add(user, member->name, length, why);
  const void *data = NULL;
  aotp_message cause;
  return item && ((zip_extract(member, &data, &item->owned, &cause) &&
                   parse_array(item, data, member->bytes, &cause)) ||
                  explain(why, "%s.npy: %s", *item->name ? item->name : "?", cause.text));
}

bool tensor_file_parse_numpy(TensorFile *file, const void *bytes, size_t size, aotp_message *why) {
  if (is_npy(bytes, size)) {
    file->is_one_array = true;
    FileTensor *item = tensor_file_add(file, "arr_0", strlen("arr_0"), why);
    return item && parse_array(item, bytes, size, why);
  }
  return zip_visit(bytes, size, parse_member, file, why) &&
         (file->count || starts_as(bytes, size, "PK\5\6") ||
          explain(why, "it is a zip archive with no .npy file, as from torch.save; %s",
                  TENSOR_FILE_ADVICE));
}
