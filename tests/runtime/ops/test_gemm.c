// What the host side of matmuls and convolutions launches. No kernel runs here.
#include "runtime/ops/convolution.h"
#include "runtime/ops/gemm_variants.h"
#include "runtime/ops/matmul.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { FIRST_KERNEL, OTHER_KERNEL, HOPPER_KERNEL, SUM_KERNEL, MOST_LAUNCHES = 8 };
enum { OUT = 0x100000, A = 0x200000, B = 0x300000, BIAS = 0x400000, PARTIALS = 0x500000 };

static const aotp_kernel_info kernels[] = {
    {.name = "small"}, {.name = "large"}, {.name = "hopper"}};
static const aotp_variant variants[] = {{FIRST_KERNEL, AOTP_TILE_16x16, 1},
                                        {OTHER_KERNEL, AOTP_TILE_128x128, 1},
                                        {HOPPER_KERNEL, AOTP_TILE_COUNT + AOTP_HOPPER_128x128, 1},
                                        {0}};
static const aotp_variant splitting[] = {{FIRST_KERNEL, AOTP_TILE_16x16, 16}, {0}};
const aotp_program aotp_this_program = {.kernels = kernels};

typedef struct {
  size_t kernel;
  aotp_launch_shape shape;
  aotp_ptr pointers[4];
  aotp_gemm_params params;
  aotp_pixel_map a; // Of Hopper's kernel.
  aotp_hopper_plan plan;
} Launch;

struct aotp_run {
  Launch launches[MOST_LAUNCHES];
  size_t count;
  bool failed, on_hopper;
  const char *tuned; // The variant that a tuning file names.
};

void aotp_launch(aotp_run *run, size_t kernel, aotp_launch_shape shape, const aotp_arg *args,
                 size_t count) {
  assert_true(run->count < MOST_LAUNCHES);
  Launch *launch = &run->launches[run->count++];
  *launch = (Launch){.kernel = kernel, .shape = shape};
  if (kernel == HOPPER_KERNEL) {
    memcpy(&launch->a, args[1].value, sizeof launch->a);
    memcpy(&launch->plan, args[count - 1].value, sizeof launch->plan);
    return;
  }
  for (size_t i = 0; i + 1 < count; i++)
    memcpy(&launch->pointers[i], args[i].value, sizeof(aotp_ptr));
  memcpy(&launch->params, args[count - 1].value, sizeof launch->params);
}

bool aotp_kernel_usable(const aotp_run *run, size_t kernel) {
  return kernel != HOPPER_KERNEL || run->on_hopper;
}

bool aotp_may_choose(const aotp_run *run) {
  return run->tuned;
}

size_t aotp_choose(aotp_run *run, const char *work, const char *const *names, size_t count,
                   size_t usual) {
  assert_non_null(strstr(work, "matmul float16 1x4096x1024x1024 "));
  for (size_t i = 0; i < count; i++)
    if (strcmp(names[i], run->tuned) == 0)
      return i;
  return usual;
}

void aotp_work(aotp_run *run, aotp_math math, double operations, double bytes) {
  (void)run;
  assert_true(math == AOTP_MATH_HALF && operations >= 0 && bytes == 0);
}

uint32_t aotp_alignment(const aotp_run *run, aotp_ptr ptr) {
  (void)run;
  ptr |= 256;
  return (uint32_t)(ptr & -ptr);
}

bool aotp_is_constant(const aotp_run *run, aotp_ptr ptr) {
  (void)run;
  return ptr == B;
}

const aotp_device *aotp_run_device(const aotp_run *run) {
  static const aotp_device device = {90, 132, 227 * 1024};
  (void)run;
  return &device;
}

void aotp_fail(aotp_run *run, aotp_status status, const char *format, ...) {
  assert_int_equal(status, AOTP_ERROR_ARGUMENT);
  assert_non_null(strstr(format, "32-bit index"));
  run->failed = true;
}

bool aotp_failed(const aotp_run *run) {
  return run->failed;
}

static aotp_view matrix(aotp_ptr data, int64_t rows, int64_t columns, int64_t pitch) {
  return (aotp_view){data, AOTP_FLOAT16, 2, {rows, columns}, {pitch, 1}};
}

static aotp_run multiplied_in(aotp_run run, aotp_view out, int64_t depth, double alpha, double beta,
                              const aotp_view *partials) {
  const int64_t pitch = (depth + 7) / 8 * 8;
  const aotp_view a = matrix(A, out.shape[0], depth, pitch);
  const aotp_view b = {B, AOTP_FLOAT16, 2, {depth, out.shape[1]}, {1, pitch}};
  const aotp_view bias = matrix(BIAS, out.shape[0], out.shape[1], 0);
  aotp_matmul(&run, &out, &a, &b, &bias, alpha, beta, partials ? splitting : variants, SUM_KERNEL,
              partials, AOTP_GEMM_TENSOR_CORES, 0, NULL);
  return run;
}

static aotp_run multiplied(aotp_view out, int64_t depth, double alpha, double beta,
                           const aotp_view *partials) {
  return multiplied_in((aotp_run){0}, out, depth, alpha, beta, partials);
}

static Launch only_launch(aotp_run run) {
  assert_int_equal(run.count, 1);
  return run.launches[0];
}

static uint32_t flags_of(aotp_view out, int64_t depth) {
  return only_launch(multiplied(out, depth, 1, 1, NULL)).params.flags;
}

static void divisors_are_exact(void **state) {
  (void)state;
  for (int64_t value = 1; value <= INT32_MAX; value += value / 16 + 1) {
    const aotp_divisor divisor = aotp_divisor_of(value);
    const int64_t last = INT32_MAX / value * value;
    const int64_t numbers[] = {0, value - 1, value, last - 1, last, INT32_MAX};
    for (size_t i = 0; i < AOTP_COUNT(numbers); i++) {
      const uint32_t n = (uint32_t)numbers[i];
      const uint32_t upper = (uint32_t)((uint64_t)n * divisor.multiplier >> 32);
      assert_int_equal((n + upper) >> divisor.shift, n / value);
    }
  }
}

static void every_tile_fits_every_gpu(void **state) {
  (void)state;
  for (int id = 0; id < AOTP_TILE_COUNT; id++)
    assert_in_range(aotp_tile_shared_bytes(aotp_tile_at(id), INT32_MAX), 1, 99 * 1024);
}

static void the_sizes_of_a_run_pick_the_kernel(void **state) {
  (void)state;
  assert_int_equal(only_launch(multiplied(matrix(OUT, 2, 1024, 1024), 1024, 1, 1, NULL)).kernel,
                   FIRST_KERNEL);
  const Launch large = only_launch(multiplied(matrix(OUT, 4097, 1024, 1024), 1024, 1, 1, NULL));

  assert_int_equal(large.kernel, OTHER_KERNEL);
  assert_int_equal(large.shape.grid[0], 33 * 8);
}

static size_t kernel_for(aotp_run run, aotp_view out, double alpha) {
  return only_launch(multiplied_in(run, out, 1024, alpha, 1, NULL)).kernel;
}

static void hopper_gets_only_what_its_kernel_can_do(void **state) {
  (void)state;
  const aotp_run hopper = {.on_hopper = true};
  assert_int_equal(kernel_for(hopper, matrix(OUT, 4096, 1024, 1024), 1), HOPPER_KERNEL);
  assert_int_equal(kernel_for(hopper, matrix(OUT, 4096, 1024, 1024), 2), OTHER_KERNEL);
  assert_int_equal(kernel_for(hopper, matrix(OUT + 8, 4096, 1024, 1024), 1), OTHER_KERNEL);
  assert_int_equal(kernel_for(hopper, matrix(OUT, 4096, 1024, 1028), 1), OTHER_KERNEL);
  assert_int_equal(kernel_for(hopper, matrix(OUT, 4096, 1020, 1024), 1), OTHER_KERNEL);
}

static void hopper_s_blocks_take_equal_turns(void **state) {
  (void)state;
  const Launch launch = only_launch(multiplied_in((aotp_run){.on_hopper = true},
                                                  matrix(OUT, 4097, 1024, 1024), 1000, 1, 1, NULL));
  assert_int_equal(launch.plan.tiles, 33 * 8);
  assert_int_equal(launch.plan.tap_stages, 16);
  assert_int_equal(launch.shape.grid[0], 33 * 8 / 2);
  assert_int_equal(launch.a.map.view.shape[1], 4097);
  assert_int_equal(launch.a.map.view.shape[2], 1000);
}

static void a_tuning_file_picks_among_the_usable_variants(void **state) {
  (void)state;
  const aotp_view out = matrix(OUT, 4096, 1024, 1024);
  assert_int_equal(kernel_for((aotp_run){.tuned = "small"}, out, 1), FIRST_KERNEL);
  assert_int_equal(kernel_for((aotp_run){.tuned = "hopper"}, out, 1), OTHER_KERNEL);
}

static Launch convolved_on_hopper(int64_t dilation) {
  const int64_t side = 1024, reach = 2 * dilation, outputs = (side + 2 - reach - 1) / 2 + 1;
  const aotp_view out = {
      OUT, AOTP_FLOAT16, 4, {1, 128, outputs, outputs}, {0, 1, 128 * outputs, 128}};
  const aotp_view input = {A, AOTP_FLOAT16, 5, {1, 1, 64, side, side}, {0, 0, 1, 64 * side, 64}};
  const aotp_view weight = {B, AOTP_FLOAT16, 5, {1, 128, 64, 3, 3}, {0, 576, 1, 192, 64}};
  aotp_run run = {.on_hopper = true};
  aotp_convolution(&run, &out, &input, &weight, NULL, (int64_t[]){2, 2}, (int64_t[]){1, 1},
                   (int64_t[]){dilation, dilation}, false, variants, 0, NULL, 0, 0, 0, NULL);
  return only_launch(run);
}

static void a_map_of_pixels_spans_the_windows(void **state) {
  (void)state;
  const Launch launch = convolved_on_hopper(1);
  assert_int_equal(launch.kernel, HOPPER_KERNEL);
  assert_true(launch.a.lower[1] == -1 && launch.a.upper[1] == -2 && launch.a.steps[1] == 2);
  assert_int_equal(convolved_on_hopper(200).kernel, OTHER_KERNEL);
}

static void wide_accesses_need_alignment(void **state) {
  (void)state;
  assert_int_equal(flags_of(matrix(OUT, 4, 8, 8), 8), AOTP_GEMM_B_CONSTANT | AOTP_GEMM_OUT_VECTORS |
                                                          AOTP_GEMM_OUT_EVEN |
                                                          AOTP_GEMM_OUT_CHUNKS);
  assert_false(flags_of(matrix(OUT + 4, 4, 8, 8), 8) & AOTP_GEMM_OUT_VECTORS);
  assert_false(flags_of(matrix(OUT, 4, 8, 10), 8) & AOTP_GEMM_OUT_VECTORS);
  assert_true(flags_of(matrix(OUT, 4, 8, 8), 9) & AOTP_GEMM_RAGGED);
}

static void a_term_whose_factor_is_zero_is_not_read(void **state) {
  (void)state;
  const aotp_view out = matrix(OUT, 4, 8, 8);
  assert_int_equal(only_launch(multiplied(out, 8, 1, 0, NULL)).pointers[3], 0);
  const Launch bias_alone = only_launch(multiplied(out, 8, 0, 2, NULL));
  assert_int_equal(bias_alone.params.depth, 0);
  assert_int_equal(bias_alone.pointers[3], BIAS);
}

static void a_split_adds_the_bias_once(void **state) {
  (void)state;
  const aotp_view partials = {PARTIALS, AOTP_FLOAT32, 4, {16, 1, 7, 12}, {84, 84, 12, 1}};
  const aotp_run run = multiplied(matrix(OUT, 7, 10, 10), 65536, 3, 2, &partials);
  const Launch *parts = &run.launches[0], *sum = &run.launches[1];
  assert_int_equal(run.count, 2);
  assert_int_equal(parts->pointers[0], PARTIALS);
  assert_int_equal(parts->pointers[3], 0);
  assert_int_equal(parts->params.split_stride, partials.strides[0]);
  assert_true(parts->params.alpha == 1 && sum->params.alpha == 3);
  assert_int_equal(sum->kernel, SUM_KERNEL);
  assert_int_equal(sum->params.splits, 16);
  assert_int_equal(sum->pointers[2], BIAS);
}

static void empty_and_oversized_matmuls_launch_nothing(void **state) {
  (void)state;
  const aotp_run empty = multiplied(matrix(OUT, 0, 8, 8), 8, 1, 1, NULL);
  assert_true(empty.count == 0 && !empty.failed);
  const aotp_run huge = multiplied(matrix(OUT, INT32_MAX, 8, 8), 8, 1, 1, NULL);
  assert_true(huge.count == 0 && huge.failed);
}

enum { INPUTS = 5, MOST_TAPS = 6, MOST_OUTPUTS = 48, CHANNELS = 8 };

// How often each output is written, and which input each of its taps reads, counted from 1.
typedef struct {
  int writes[MOST_OUTPUTS];
  int reads[MOST_OUTPUTS][MOST_TAPS];
} Reach;

static void follow_launch(Reach *reach, const Launch *launch) {
  const aotp_axis *axis = &launch->params.axes[AOTP_SPATIAL_AXES - 1];
  for (int o = 0; o < launch->params.rows; o++) {
    const int output = (int)(launch->pointers[0] - OUT) / 2 + o * axis->out_stride;
    reach->writes[output]++;
    for (int t = 0; t < launch->params.depth / CHANNELS; t++) {
      const int tap = ((int)(launch->pointers[2] - B) / 2 + t * axis->weight_stride) / CHANNELS;
      const int input = axis->origin + o * axis->step + t * axis->tap_step;
      if (input >= 0 && input < axis->inputs)
        reach->reads[output][tap] += input + 1;
    }
  }
}

static void check_phases(int64_t taps, int64_t stride, int64_t padding, int64_t dilation) {
  const int64_t outputs = INPUTS * stride - 2 * padding + dilation * (taps - 1);
  const aotp_view out = {OUT, AOTP_FLOAT16, 3, {1, 1, outputs}, {0, 0, 1}};
  const aotp_view input = {A, AOTP_FLOAT16, 4, {1, 1, CHANNELS, INPUTS}, {0, 0, 1, CHANNELS}};
  const aotp_view weight = {B, AOTP_FLOAT16, 4, {1, 1, CHANNELS, taps}, {0, 0, 1, CHANNELS}};
  aotp_run run = {0};
  aotp_convolution(&run, &out, &input, &weight, NULL, &stride, &padding, &dilation, true, variants,
                   0, NULL, 0, 0, 0, NULL);
  Reach got = {0}, want = {0};
  for (size_t i = 0; i < run.count; i++)
    follow_launch(&got, &run.launches[i]);
  for (int64_t output = 0; output < outputs; output++) {
    want.writes[output] = 1;
    for (int i = 0; i < INPUTS; i++)
      for (int64_t tap = 0; tap < taps; tap++)
        if (i * stride - padding + tap * dilation == output)
          want.reads[output][tap] = i + 1;
  }
  assert_memory_equal(&got, &want, sizeof want);
}

static void phases_cover_a_transposed_convolution_exactly(void **state) {
  (void)state;
  for (int64_t taps = 1; taps <= MOST_TAPS; taps++)
    for (int64_t stride = 1; stride <= 4; stride++)
      for (int64_t padding = 0; padding <= 2; padding++)
        for (int64_t dilation = 1; dilation <= 4; dilation++)
          check_phases(taps, stride, padding, dilation);
}

static void an_oversized_image_is_refused(void **state) {
  (void)state;
  const int64_t length = INT32_MAX / 4, zero = 0, one = 1;
  const aotp_view out = {OUT, AOTP_FLOAT16, 3, {1, 1, length}, {0, 0, 1}};
  const aotp_view input = {A, AOTP_FLOAT16, 4, {1, 1, CHANNELS, length}, {0, 0, 1, CHANNELS}};
  const aotp_view weight = {B, AOTP_FLOAT16, 4, {1, 1, CHANNELS, 1}, {0, 0, 1, CHANNELS}};
  aotp_run run = {0};
  aotp_convolution(&run, &out, &input, &weight, NULL, &one, &zero, &one, false, variants, 0, NULL,
                   0, 0, 0, NULL);
  assert_true(run.count == 0 && run.failed);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(divisors_are_exact),
      cmocka_unit_test(every_tile_fits_every_gpu),
      cmocka_unit_test(the_sizes_of_a_run_pick_the_kernel),
      cmocka_unit_test(hopper_gets_only_what_its_kernel_can_do),
      cmocka_unit_test(hopper_s_blocks_take_equal_turns),
      cmocka_unit_test(a_tuning_file_picks_among_the_usable_variants),
      cmocka_unit_test(a_map_of_pixels_spans_the_windows),
      cmocka_unit_test(wide_accesses_need_alignment),
      cmocka_unit_test(a_term_whose_factor_is_zero_is_not_read),
      cmocka_unit_test(a_split_adds_the_bias_once),
      cmocka_unit_test(empty_and_oversized_matmuls_launch_nothing),
      cmocka_unit_test(phases_cover_a_transposed_convolution_exactly),
      cmocka_unit_test(an_oversized_image_is_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
