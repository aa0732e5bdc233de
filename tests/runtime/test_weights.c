// Weights from the library, a file or memory; and files that must be refused.
#include "tests/runtime/rig.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const char path[] = "./toy.weights"; // In the test's folder, beside the program.

static void write_file(const void *data, size_t bytes) {
  FILE *file = fopen(path, "wb");
  assert_non_null(file);
  assert_int_equal(fwrite(data, 1, bytes, file), bytes);
  OK(fclose(file));
}

static void expect_first_answer(float want) {
  rig_start();
  OK(rig_run(1));
  assert_float_equal(rig.y[0], want, 0);
  rig_stop();
}

TEST(retrained_weights_replace_the_packaged_ones) {
  ToyWeights retrained = toy_weights;
  retrained.bias[0] = 7;
  toy_seal(&retrained.header, toy.payload_bytes);
  write_file(&retrained, sizeof retrained);
  const float packaged = toy_answer(1, 0, 1);
  expect_first_answer(packaged);
  rig.model_options.weights_path = path;
  expect_first_answer(packaged + 7);
  rig.model_options.weights = &retrained;
  rig.model_options.weights_bytes = sizeof retrained;
  assert_int_equal(rig_load(), AOTP_ERROR_ARGUMENT);
  rig.model_options.weights_path = NULL;
  expect_first_answer(packaged + 7);
  OK(unlink(path));
}

TEST(a_packaged_file_is_found_beside_the_program) {
  rig.program.embedded = NULL;
  rig.program.weights_folder = "installed/toy";
  write_file(&toy_weights, sizeof toy_weights);
  expect_first_answer(toy_answer(1, 0, 1));
  OK(unlink(path));
  assert_int_equal(rig_load(), AOTP_ERROR_WEIGHTS);
  assert_contains(aotp_model_error(rig.model), "toy.weights is not beside");
  assert_contains(aotp_model_error(rig.model), "installed/toy");
}

TEST(and_in_an_install_tree_that_was_moved) {
  char places[3][sizeof path + 32];
  const char *const below[] = {"", "/toy", "/toy/toy.weights"};
  for (size_t i = 0; i < AOTP_COUNT(places); i++) {
    snprintf(places[i], sizeof places[i], "%.*s/../share%s", (int)(strrchr(path, '/') - path), path,
             below[i]);
    assert_true(i == 2 || mkdir(places[i], 0777) == 0 || errno == EEXIST);
  }
  rig.program.embedded = NULL;
  write_file(&toy_weights, sizeof toy_weights);
  OK(rename(path, places[2]));
  expect_first_answer(toy_answer(1, 0, 1));
  for (size_t i = AOTP_COUNT(places); i-- > 0;)
    OK(remove(places[i]));
}

static void expect_refusal(const char *cause) {
  assert_int_equal(rig_load(), AOTP_ERROR_WEIGHTS);
  assert_contains(aotp_model_error(rig.model), rig.model_options.weights_path);
  assert_contains(aotp_model_error(rig.model), cause);
  rig_stop();
}

TEST(bad_files_are_refused_with_the_cause) {
  static const struct {
    size_t flipped, bytes;
    const char *cause;
  } rows[] = {
      {0, sizeof(ToyWeights), "no weights file"},
      {offsetof(aotp_weights_header, version), sizeof(ToyWeights), "version"},
      {offsetof(aotp_weights_header, identity), sizeof(ToyWeights), "another computation"},
      {offsetof(aotp_weights_header, zero), sizeof(ToyWeights), "header is damaged"},
      {sizeof(ToyWeights) - 1, sizeof(ToyWeights), "checksum"},
      {sizeof(ToyWeights), sizeof(ToyWeights) - 1, "cut short"},
      {sizeof(ToyWeights), 0, "cut short"},
      {sizeof(ToyWeights), sizeof(ToyWeights) + 1, "after its end"},
  };
  rig.model_options.weights_path = path;
  for (size_t i = 0; i < AOTP_COUNT(rows); i++) {
    unsigned char bytes[sizeof(ToyWeights) + 1] = {0};
    memcpy(bytes, &toy_weights, sizeof toy_weights);
    bytes[rows[i].flipped] ^= 2;
    write_file(bytes, rows[i].bytes);
    expect_refusal(rows[i].cause);
  }
  OK(unlink(path));
  expect_refusal("No such file");
  rig.model_options.weights_path = ".";
  assert_int_equal(rig_load(), AOTP_ERROR_WEIGHTS);
}

TEST(load_only_weights_are_freed) {
  OK(rig_load());
  assert_int_equal(fake_device_bytes(), 3 * sizeof toy_weights.bias);
}

// ---- Weights of many pieces ----

static const aotp_weight_info large[] = {
    {"odd", AOTP_WEIGHT_SHARED, 0, 1000003},
    {"neighbour", AOTP_WEIGHT_SHARED, 1000192, 3000000},
    {"empty", AOTP_WEIGHT_SHARED, 4000256, 0},
    {"state", AOTP_WEIGHT_STATE, 4000256, 194048},
    {"at_a_piece's_start", AOTP_WEIGHT_SHARED, 4194304, 5},
    {"derived", AOTP_WEIGHT_DERIVED, 0, 300},
    {"packed", AOTP_WEIGHT_SHARED, 4194309, 26000000},
};

static void touch_each(aotp_run *run) {
  for (size_t i = 0; i < AOTP_COUNT(large); i++)
    toy_add(run, TOY_ADD, aotp_weight(run, i), 0, 0, 1);
}

TEST(large_weights_arrive_whole_through_pinned_memory) {
  const size_t payload_bytes = 4194309 + 26000000,
               bytes = sizeof(aotp_weights_header) + payload_bytes;
  aotp_weights_header *file = test_malloc(bytes);
  unsigned char *payload = (unsigned char *)(file + 1);
  for (size_t i = 0; i < payload_bytes; i++)
    payload[i] = (unsigned char)(i % 251);
  toy_seal(file, payload_bytes);
  rig.program.weights = large;
  rig.program.weight_count = AOTP_COUNT(large);
  rig.program.payload_bytes = payload_bytes;
  rig.program.prepare = NULL;
  rig.program.run = touch_each;
  rig.model_options.weights = file;
  rig.model_options.weights_bytes = bytes;
  fake_hook(NULL, NULL);
  rig_start();
  OK(rig_run(1));
  assert_int_equal(fake_calls("cuMemHostAlloc"), 1);
  for (size_t i = 0; i < AOTP_COUNT(large); i++) {
    assert_int_equal(fake_arg(fake_step(i), 0) % 256, 0);
    if (large[i].kind != AOTP_WEIGHT_DERIVED)
      OK(memcmp(fake_pointer(fake_step(i), 0), payload + large[i].offset, large[i].bytes));
  }

  // Two whole pieces that change places are damage too.
  unsigned char *piece = payload + 9 * AOTP_WEIGHTS_PIECE_BYTES;
  for (size_t i = 0; i < AOTP_WEIGHTS_PIECE_BYTES; i++) {
    unsigned char first = piece[i];
    piece[i] = piece[i + AOTP_WEIGHTS_PIECE_BYTES];
    piece[i + AOTP_WEIGHTS_PIECE_BYTES] = first;
  }
  aotp_model *damaged;
  assert_int_equal(aotp_model_load(&rig.program, &rig.model_options, &damaged), AOTP_ERROR_WEIGHTS);
  aotp_model_unload(damaged);
  test_free(file);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      RIGGED(retrained_weights_replace_the_packaged_ones),
      RIGGED(a_packaged_file_is_found_beside_the_program),
      RIGGED(and_in_an_install_tree_that_was_moved),
      RIGGED(bad_files_are_refused_with_the_cause),
      RIGGED(load_only_weights_are_freed),
      RIGGED(large_weights_arrive_whole_through_pinned_memory),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
