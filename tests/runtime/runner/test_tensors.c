// The safetensors parser and the pass rule.
#include "runtime/runner/tensor-file.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define ENTRY(fields) "{\"a\":{" fields "}}"
#define BYTES_0_TO_8 "\"data_offsets\":[0,8]"

static aotp_message why;

// The header with 8 bytes of data, less `cut` bytes, in memory of exactly that size.
static bool parse(TensorFile *file, const char *header, size_t cut) {
  const uint64_t length = strlen(header);
  const size_t size = 16 + length - cut;
  char whole[1024];
  memcpy(whole, &length, sizeof length);
  snprintf(whole + 8, sizeof whole - 8, "%s01234567", header);
  void *bytes = malloc(size);
  *file = (TensorFile){0};
  const bool ok = bytes && tensor_file_parse(file, memcpy(bytes, whole, size), size, &why);
  file->owned = bytes;
  return ok;
}

static const char elaborate[] =
    " {\n\"__metadata__\" : {\"k\\\"\": \"\\ud83d\\ude00 }\", \"n\": null, \"l\": [1.5e3, {}, []]},"
    "\"in\\u0070ut0\": {\"data_offsets\": [ 1, 7 ], \"new\": true, \"shape\": [3], \"dtype\": "
    "\"BF16\"},"
    "\"\xc3\xa9\": {\"dtype\": \"F4\", \"shape\": [1,1,1,1,1,1,1,1,2], \"data_offsets\": [0, 1]},"
    "\"scalar\": {\"dtype\": \"U8\", \"shape\": [], \"data_offsets\": [7, 8]},"
    "\"empty\": {\"dtype\": \"I64\", \"shape\": [9007199254740992, 9007199254740992, 0], "
    "\"data_offsets\": [8, 8]}}   ";

static void any_writers_header_is_read(void **state) {
  (void)state;
  TensorFile file;
  assert_true(parse(&file, elaborate, 0));
  const aotp_tensor *input = tensor_file_find(&file, "input0", &why);
  assert_string_equal(tensor_text(input).text, "BF16[3]");
  assert_memory_equal(input->data, "123456", 6);
  assert_int_equal(aotp_layout_bytes(tensor_file_find(&file, "scalar", &why)), 1);
  assert_int_equal(aotp_layout_bytes(tensor_file_find(&file, "empty", &why)), 0);
  tensor_file_close(&file);
}

static void every_cut_is_refused(void **state) {
  (void)state;
  for (size_t cut = 1; cut < sizeof elaborate + 15; cut++) {
    TensorFile file;
    assert_false(parse(&file, elaborate, cut));
    tensor_file_close(&file);
  }
}

static void bad_headers_are_refused_with_the_cause(void **state) {
  (void)state;
  char deep[512] = "{\"__metadata__\":";
  memset(strchr(deep, '\0'), '[', 400);
  const char *const rows[][2] = {
      {"[]", "expected { at byte 8"},
      {"{} x", "the header's end"},
      {"{\"a", "expected \""},
      {"{\"\\u12\":1}", "an escape"},
      {deep, "less nesting"},
      {ENTRY("\"dtype\":\"U8\"," BYTES_0_TO_8), "needs a dtype, a shape"},
      {ENTRY("\"dtype\":\"U8\",\"shape\":[-8]," BYTES_0_TO_8), "a size"},
      {ENTRY("\"dtype\":\"U8\",\"shape\":[99999999999999999999]," BYTES_0_TO_8), "smaller size"},
      {ENTRY("\"dtype\":\"I64\",\"shape\":[2305843009213693953]," BYTES_0_TO_8), "do not fit"},
      {ENTRY("\"dtype\":\"U8\",\"shape\":[9],\"data_offsets\":[0,9]"), "outside the file"},
      {ENTRY("\"dtype\":\"U8\",\"shape\":[0],\"data_offsets\":[2,1]"), "outside the file"},
      {ENTRY("\"dtype\":\"F4\",\"shape\":[16]," BYTES_0_TO_8), "unknown type"},
      {ENTRY("\"dtype\":\"U8\",\"shape\":[8]," BYTES_0_TO_8
             "},\"a\":{\"dtype\":\"U8\",\"shape\":[8]," BYTES_0_TO_8),
       "two tensors named 'a'"},
  };
  for (size_t i = 0; i < sizeof rows / sizeof rows[0]; i++) {
    TensorFile file;
    assert_false(parse(&file, rows[i][0], 0) && tensor_file_find(&file, "a", &why));
    if (!strstr(why.text, rows[i][1]))
      fail_msg("%s gave: %s", rows[i][0], why.text);
    tensor_file_close(&file);
  }
}

static bool passes(aotp_dtype dtype, int64_t count, void *got, void *want, double tolerance) {
  return tensor_passes(&(aotp_tensor){.data = got, .dtype = dtype, .rank = 1, .shape = {count}},
                       &(aotp_tensor){.data = want, .dtype = dtype, .rank = 1, .shape = {count}},
                       tolerance, &why);
}

static bool pair_passes(double got_0, double got_1, double want_0, double want_1,
                        double tolerance) {
  return passes(AOTP_FLOAT64, 2, (double[]){got_0, got_1}, (double[]){want_0, want_1}, tolerance);
}

static void the_error_is_relative_to_the_norm(void **state) {
  (void)state;
  assert_true(pair_passes(3, 5, 3, 4, 0.21));
  assert_false(pair_passes(3, 5, 3, 4, 0.19));
  assert_false(pair_passes(3e300, 5e300, 3e300, 4e300, 0.19));
  assert_true(pair_passes(0, -0.0, 0, 0, 0));
  assert_false(pair_passes(0, 1e-300, 0, 0, 1e9));
  assert_true(passes(AOTP_FLOAT32, 0, NULL, NULL, 0));
}

static void nan_never_passes_and_infinities_must_agree(void **state) {
  (void)state;
  assert_false(pair_passes(NAN, 1, NAN, 1, 1e9));
  assert_false(pair_passes(1, 1, NAN, 1, 1e9));
  assert_false(pair_passes(INFINITY, 1, -INFINITY, 1, 1e9));
  assert_true(pair_passes(-INFINITY, 1, -INFINITY, 1, 0));
  assert_false(pair_passes(-INFINITY, 2, -INFINITY, 1, 0.5));
}

static void each_float_type_is_decoded(void **state) {
  (void)state;
  static const struct {
    aotp_dtype dtype;
    uint64_t minus_one, two, nan, half_of_smallest_normal, smallest_normal;
  } rows[] = {
      {AOTP_FLOAT8_E4M3FN, 0xb8, 0x40, 0x7f, 0x04, 0x08},
      {AOTP_FLOAT8_E5M2, 0xbc, 0x40, 0x7d, 0x02, 0x04},
      {AOTP_FLOAT16, 0xbc00, 0x4000, 0x7e00, 0x200, 0x400},
      {AOTP_BFLOAT16, 0xbf80, 0x4000, 0x7fc0, 0x40, 0x80},
      {AOTP_FLOAT32, 0xbf800000, 0x40000000, 0x7fc00000, 0x400000, 0x800000},
      {AOTP_COMPLEX64, 0xbf80000000000000, 0x4000000000000000, 0x7fc0000000000000, 0x400000,
       0x800000},
  };
  for (size_t i = 0; i < sizeof rows / sizeof rows[0]; i++) {
    uint64_t bits[] = {rows[i].minus_one, rows[i].two, rows[i].nan, rows[i].half_of_smallest_normal,
                       rows[i].smallest_normal};
    assert_false(passes(rows[i].dtype, 1, &bits[0], &bits[1], 0));
    assert_string_equal(why.text, "error 1.5, tolerance 0");
    assert_false(passes(rows[i].dtype, 1, &bits[2], &bits[2], 1));
    assert_true(passes(rows[i].dtype, 1, &bits[3], &bits[4], 1));
    assert_string_equal(why.text, "error 0.5, tolerance 1");
  }
  assert_true(passes(AOTP_FLOAT8_E4M3FN, 1, "\x7e", "\x7d", 0.1)); // 448 and 416 are finite.
}

static void integers_must_be_equal(void **state) {
  (void)state;
  assert_true(passes(AOTP_BOOL, 2, "\1\0", "\1\0", 0));
  assert_false(passes(AOTP_INT64, 2, (int64_t[]){0, INT64_MAX}, (int64_t[]){0, INT64_MAX - 1}, 1));
  assert_string_equal(why.text, "1 of 2 elements differ, first element 1");
  assert_false(tensor_passes(&(aotp_tensor){.data = "", .dtype = AOTP_BOOL},
                             &(aotp_tensor){.data = "", .dtype = AOTP_UINT8}, 1, &why));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(any_writers_header_is_read),
      cmocka_unit_test(every_cut_is_refused),
      cmocka_unit_test(bad_headers_are_refused_with_the_cause),
      cmocka_unit_test(the_error_is_relative_to_the_norm),
      cmocka_unit_test(nan_never_passes_and_infinities_must_agree),
      cmocka_unit_test(each_float_type_is_decoded),
      cmocka_unit_test(integers_must_be_equal),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
