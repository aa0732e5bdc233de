// A safetensors file is the length of its header in 8 bytes, the header as JSON, and the data:
//   {"__metadata__": {...}, "input0": {"dtype": "F32", "shape": [2, 3], "data_offsets": [0, 24]}}
#ifndef _GNU_SOURCE
#define _GNU_SOURCE // For open_memstream.
#endif
#include "tensor-file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_HEADER_BYTES 100000000 // The format's own limit.
#define MAX_TENSORS 65536
#define MAX_DEPTH 64

typedef struct {
  const char *start, *at, *end; // The header; the data follows it.
  size_t data_bytes;
  TensorFile *file;
  aotp_message *why;
} Parser;

typedef struct {
  char text[sizeof((FileTensor *)0)->name];
} String;

// ---- JSON ----

static bool malformed(const Parser *p, const char *expected) {
  return explain(p->why, "it is no safetensors file: expected %s at byte %zu", expected,
                 sizeof(uint64_t) + (size_t)(p->at - p->start));
}

static bool is_among(const Parser *p, const char *set) {
  return p->at < p->end && *p->at && strchr(set, *p->at);
}

static bool next_is(Parser *p, const char *set) {
  while (is_among(p, " \t\r\n"))
    p->at++;
  return is_among(p, set);
}

static bool accept_one(Parser *p, const char *token) {
  const bool found = next_is(p, token);
  p->at += found;
  return found;
}

static bool expect_one(Parser *p, const char *token) {
  return accept_one(p, token) || malformed(p, token);
}

// What follows a backslash: n, ", u0041. Gives -1 if it is no escape.
static long parse_escape(Parser *p) {
  static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
  if (is_among(p, letters))
    return meanings[strchr(letters, *p->at++) - letters];
  if (!is_among(p, "u"))
    return -1;
  char digits[5] = "";
  p->at++;
  for (int i = 0; i < 4 && is_among(p, "0123456789abcdefABCDEF"); i++)
    digits[i] = *p->at++;
  return digits[3] ? strtol(digits, NULL, 16) : -1;
}

static bool parse_string(Parser *p, String *string) {
  if (!expect_one(p, "\""))
    return false;
  size_t length = 0;
  bool fits = true;
  while (p->at < p->end && *p->at != '"') {
    const unsigned char byte = (unsigned char)*p->at++;
    const long code = byte == '\\' ? parse_escape(p) : byte;
    if (code < 0)
      return malformed(p, "an escape");
    fits = fits && code >= ' ' && code <= '~' && length + 1 < sizeof string->text;
    if (fits)
      string->text[length++] = (char)code;
  }
  string->text[fits ? length : 0] = '\0';
  return expect_one(p, "\"");
}

static bool parse_size(Parser *p, int64_t *size) {
  if (!next_is(p, "0123456789"))
    return malformed(p, "a size");
  for (*size = 0; is_among(p, "0123456789"); p->at++)
    if (__builtin_mul_overflow(*size, 10, size) ||
        __builtin_add_overflow(*size, *p->at - '0', size))
      return malformed(p, "a smaller size");
  return true;
}

// [1, 2, 3]. Keeps the first `capacity` and counts all.
static bool parse_sizes(Parser *p, int64_t *sizes, int32_t capacity, int32_t *count) {
  *count = 0;
  if (!expect_one(p, "["))
    return false;
  for (int64_t extra; !accept_one(p, "]"); ++*count)
    if ((*count && !expect_one(p, ",")) ||
        !parse_size(p, *count < capacity ? &sizes[*count] : &extra))
      return false;
  return true;
}

// Any value.
static bool skip_value(Parser *p, int depth) {
  static const char word[] = "0123456789+-.Etruefalsn";
  String ignored;
  if (next_is(p, "\""))
    return parse_string(p, &ignored);
  if (is_among(p, word)) {
    while (is_among(p, word))
      p->at++;
    return true;
  }
  if (depth == MAX_DEPTH || !is_among(p, "[{"))
    return malformed(p, depth == MAX_DEPTH ? "less nesting" : "a value");
  const bool is_object = *p->at++ == '{';
  for (bool first = true; !accept_one(p, is_object ? "}" : "]"); first = false)
    if ((!first && !expect_one(p, ",")) ||
        (is_object && !(parse_string(p, &ignored) && expect_one(p, ":"))) ||
        !skip_value(p, depth + 1))
      return false;
  return true;
}

// {"key": value, ...}, where `parse_member` reads each value.
static bool parse_object(Parser *p, bool (*parse_member)(Parser *, const char *, void *),
                         void *user) {
  if (!expect_one(p, "{"))
    return false;
  String key;
  for (bool first = true; !accept_one(p, "}"); first = false)
    if ((!first && !expect_one(p, ",")) || !parse_string(p, &key) || !expect_one(p, ":") ||
        !parse_member(p, key.text, user))
      return false;
  return true;
}

// ---- The header ----

typedef struct {
  aotp_tensor tensor;
  bool has_dtype, has_shape;
  int64_t offsets[2];
  int32_t offset_count;
} Fields;

static bool parse_field(Parser *p, const char *key, void *user) {
  Fields *fields = user;
  if (strcmp(key, "shape") == 0) {
    fields->has_shape = true;
    return parse_sizes(p, fields->tensor.shape, AOTP_MAX_RANK, &fields->tensor.rank);
  }
  if (strcmp(key, "data_offsets") == 0)
    return parse_sizes(p, fields->offsets, 2, &fields->offset_count);
  if (strcmp(key, "dtype") != 0)
    return skip_value(p, 0);
  String dtype;
  fields->has_dtype = parse_string(p, &dtype);
  fields->tensor.dtype = dtype_named(fields->has_dtype ? dtype.text : "");
  return fields->has_dtype;
}

static bool place_tensor(const Parser *p, const char *name, Fields *fields) {
  aotp_tensor *tensor = &fields->tensor;
  const uint64_t begin = (uint64_t)fields->offsets[0], end = (uint64_t)fields->offsets[1];
  if (!fields->has_dtype || !fields->has_shape || fields->offset_count != 2)
    return explain(p->why, "'%s' needs a dtype, a shape and two data_offsets", name);
  if (begin > end || end > p->data_bytes)
    return explain(p->why, "'%s' lies outside the file, which may be cut short", name);
  if (tensor->rank > AOTP_MAX_RANK)
    *tensor = (aotp_tensor){0};
  if (tensor->dtype && aotp_layout_bytes(tensor) != end - begin)
    return explain(p->why, "the data_offsets of '%s' do not fit its type and shape", name);
  tensor->data = (void *)(p->end + begin);
  return true;
}

static bool parse_tensor(Parser *p, const char *name, void *user) {
  (void)user;
  if (strcmp(name, "__metadata__") == 0)
    return skip_value(p, 0);
  Fields fields = {0};
  if (!parse_object(p, parse_field, &fields) || !place_tensor(p, name, &fields))
    return false;
  FileTensor *added = tensor_file_add(p->file, name, strlen(name), p->why);
  if (added)
    added->tensor = fields.tensor;
  return added != NULL;
}

uint64_t tensor_file_header_bytes(const void *bytes, size_t size) {
  uint64_t header_bytes = 0;
  if (size >= sizeof header_bytes)
    memcpy(&header_bytes, bytes, sizeof header_bytes);
  return header_bytes <= MAX_HEADER_BYTES ? header_bytes : 0;
}

static bool explain_other_format(const void *bytes, size_t size, aotp_message *why) {
  static const struct {
    const char *magic, *what;
  } formats[] = {
      {"\x80\x02", "a pickle, as from torch.save"},
      {"\x80\x04", "a pickle"},
      {"\x89PNG", "a PNG picture"},
      {"\xff\xd8\xff", "a JPEG picture"},
      {"RIFF", "a WAV or other RIFF file"},
      {"AOTPWGTS", "a weights file"},
      {"version https://git-lfs", "a Git LFS pointer, which 'git lfs pull' replaces"},
  };
  for (size_t i = 0; i < sizeof formats / sizeof *formats; i++)
    if (size >= strlen(formats[i].magic) &&
        memcmp(bytes, formats[i].magic, strlen(formats[i].magic)) == 0)
      return explain(why, "it is %s; %s", formats[i].what, TENSOR_FILE_ADVICE);
  return explain(why,
                 size ? "it is no safetensors, .npy or .npz file, or is cut short" : "it is empty");
}

bool tensor_file_parse(TensorFile *file, const void *bytes, size_t size, aotp_message *why) {
  const uint64_t header_bytes = tensor_file_header_bytes(bytes, size);
  if (!header_bytes || header_bytes > size - sizeof header_bytes)
    return explain_other_format(bytes, size, why);
  const char *header = (const char *)bytes + sizeof header_bytes;
  Parser p = {header, header, header + header_bytes, size - sizeof header_bytes - header_bytes,
              file,   why};
  if (!parse_object(&p, parse_tensor, NULL))
    return false;
  while (p.at < p.end && (!*p.at || is_among(&p, " \t\r\n"))) // Writers pad with either.
    p.at++;
  return p.at == p.end || malformed(&p, "the header's end");
}

// ---- The tensors of a file ----

FileTensor *tensor_file_add(TensorFile *file, const char *name, size_t length, aotp_message *why) {
  if (file->count == MAX_TENSORS) {
    explain(why, "it holds more than %d tensors", MAX_TENSORS);
    return NULL;
  }
  if ((file->count & (file->count - 1)) == 0) {
    FileTensor *grown = realloc(file->tensors, (2 * file->count + 1) * sizeof *grown);
    if (!grown) {
      explain(why, "out of memory");
      return NULL;
    }
    file->tensors = grown;
  }
  FileTensor *added = &file->tensors[file->count++];
  *added = (FileTensor){.name = ""};
  bool fits = length < sizeof added->name;
  for (size_t i = 0; fits && i < length; i++)
    fits = name[i] >= ' ' && name[i] <= '~';
  memcpy(added->name, name, fits ? length : 0);
  return added;
}

void tensor_file_close(TensorFile *file) {
  for (size_t i = 0; i < file->count; i++)
    free(file->tensors[i].owned);
  free(file->tensors);
  free(file->owned);
  *file = (TensorFile){0};
}

static size_t index_of(const TensorFile *file, const char *name, size_t from) {
  while (from < file->count && strcmp(file->tensors[from].name, name) != 0)
    from++;
  return from;
}

bool tensor_file_has(const TensorFile *file, const char *name) {
  return index_of(file, name, 0) < file->count;
}

void tensor_file_list(const TensorFile *file, aotp_message *why) {
  enum { LISTED = 4 };
  for (size_t i = 0; i < file->count && i < LISTED; i++) {
    const aotp_message so_far = *why;
    explain(why, "%s%s'%s'%s", so_far.text, i ? ", " : ", only ",
            *file->tensors[i].name ? file->tensors[i].name : "?",
            i + 1 == LISTED && file->count > LISTED ? " and more" : "");
  }
}

void tensor_file_join_pairs(TensorFile *file, const aotp_tensor *found) {
  for (FileTensor *item = file->tensors; item < file->tensors + file->count; item++) {
    aotp_tensor *tensor = &item->tensor;
    if (tensor == found && tensor->dtype == AOTP_FLOAT64 && tensor->rank > 0 &&
        tensor->shape[tensor->rank - 1] == 2) {
      tensor->dtype = AOTP_COMPLEX128;
      tensor->shape[--tensor->rank] = 0;
    }
  }
}

const aotp_tensor *tensor_file_find(const TensorFile *file, const char *name, aotp_message *why) {
  const size_t index = index_of(file, name, 0);
  if (index == file->count)
    explain(why, "it has no tensor named '%s'", name);
  else if (index_of(file, name, index + 1) < file->count)
    explain(why, "it has two tensors named '%s'", name);
  else if (!file->tensors[index].tensor.dtype)
    explain(why, "'%s' has an unknown type, such as text or objects, or over %d dimensions", name,
            AOTP_MAX_RANK);
  else
    return &file->tensors[index].tensor;
  return NULL;
}

// ---- Writing ----

void print_json_string(FILE *stream, const char *text) {
  fputc('"', stream);
  for (const unsigned char *at = (const unsigned char *)text; *at; at++)
    fprintf(stream, *at < ' ' || *at == '"' || *at == '\\' ? "\\u%04x" : "%c", *at);
  fputc('"', stream);
}

static void print_header(FILE *header, const aotp_tensor *tensors, const aotp_tensor_info *named,
                         size_t count) {
  fputc('{', header);
  for (size_t i = 0, offset = 0; i < count; i++) {
    aotp_tensor stored = tensors[i];
    if (stored.dtype == AOTP_COMPLEX128 && stored.rank < AOTP_MAX_RANK) {
      stored.dtype = AOTP_FLOAT64;
      stored.shape[stored.rank++] = 2;
    }
    const aotp_message text = tensor_text(&stored);
    const size_t end = offset + aotp_layout_bytes(&tensors[i]);
    fputs(i ? "," : "", header);
    if (named)
      print_json_string(header, named[i].name);
    else
      fprintf(header, "\"output%zu\"", i);
    fprintf(header, ":{\"dtype\":\"%s\",\"shape\":%s,\"data_offsets\":[%zu,%zu]}",
            dtype_name(stored.dtype), strchr(text.text, '['), offset, end);
    offset = end;
  }
  fputc('}', header);
  fprintf(header, "%*s", (int)(-ftell(header) & 7), "");
}

bool tensor_file_write(const char *path, const aotp_tensor *tensors, const aotp_tensor_info *named,
                       size_t count, aotp_message *why) {
  char *header = NULL;
  size_t length = 0;
  FILE *text = open_memstream(&header, &length);
  if (text)
    print_header(text, tensors, named, count);
  FILE *stream = text && fclose(text) == 0 ? fopen(path, "wb") : NULL;
  bool ok = stream != NULL;
  if (ok) {
    const uint64_t header_bytes = length;
    fwrite(&header_bytes, sizeof header_bytes, 1, stream);
    fwrite(header, 1, header_bytes, stream);
    for (size_t i = 0; i < count; i++)
      fwrite(tensors[i].data, 1, aotp_layout_bytes(&tensors[i]), stream);
    ok = !ferror(stream);
    ok = fclose(stream) == 0 && ok;
  }
  if (!ok)
    explain(why, "%s", strerror(errno));
  free(header);
  return ok;
}
