#include "tests/runtime/toy.h"

#include <stdio.h>
#include <string.h>

#define IDENTITY 0x746f79
#define ARRAY_BYTES sizeof toy_weights.bias
#define PARAMETERS                                                                                 \
  "(.param .u64 .ptr a, .param .u64 .ptr b, .param .u64 .ptr out, .param .u32 count) .reqntid 32"
#define LARGE_SHARED_BYTES (100 * 1024)

ToyWeights toy_weights;
static _Alignas(8) unsigned char fatbin[512];

void toy_seal(aotp_weights_header *header, uint64_t payload_bytes) {
  aotp_checksum hash = {0};
  aotp_checksum_add(&hash, header + 1, payload_bytes);
  *header = (aotp_weights_header){.version = 1,
                                  .header_bytes = sizeof *header,
                                  .identity = IDENTITY,
                                  .payload_bytes = payload_bytes,
                                  .checksum = aotp_checksum_value(&hash)};
  memcpy(header->magic, AOTP_WEIGHTS_MAGIC, sizeof header->magic);
}

void toy_build(const char *target) {
  char ptx[384];
  snprintf(ptx, sizeof ptx,
           ".version 8.2\n.target %s\n.entry add" PARAMETERS " {}\n"
           ".entry add_cluster" PARAMETERS " .reqnctapercluster 1 {}\n",
           target);
  fake_fatbin(fatbin, ptx);
  for (size_t i = 0; i < TOY_ELEMENTS; i++) {
    toy_weights.bias[i] = (float)i;
    toy_weights.total[i] = 1000;
    toy_weights.seed[i] = 50;
  }
  toy_seal(&toy_weights.header, toy.payload_bytes);
}

void toy_play(void *user, const FakeStep *step) {
  (void)user;
  const float *a = fake_pointer(step, 0), *b = fake_pointer(step, 1);
  float *out = fake_pointer(step, 2);
  for (size_t i = 0, count = fake_arg(step, 3); i < count; i++)
    out[i] = a[i] + b[i];
}

float toy_answer(float x, size_t i, int nth) {
  return x + 100 + 1000 + (float)nth * (x + (float)i);
}

aotp_tensor toy_tensor(void *data, int64_t batch) {
  return (aotp_tensor){.data = data, .dtype = AOTP_FLOAT32, .rank = 2, .shape = {batch, TOY_WIDTH}};
}

void toy_add(aotp_run *run, size_t kernel, aotp_ptr a, aotp_ptr b, aotp_ptr out, int64_t count) {
  const aotp_launch_shape shape = {
      {(count + 31) / 32, 1, 1}, {32, 1, 1}, kernel == TOY_ADD_LARGE ? LARGE_SHARED_BYTES : 0};
  const aotp_arg args[] = {AOTP_READS(a), AOTP_READS(b), AOTP_WRITES(out),
                           AOTP_VALUE(int32_t, count)};
  aotp_launch(run, kernel, shape, args, AOTP_COUNT(args));
}

static void derive_shapes(aotp_shapes *shapes) {
  shapes->sizes[0] = shapes->inputs[0].shape[0] * TOY_WIDTH;
  shapes->outputs[0].shape[0] = shapes->inputs[0].shape[0];
  shapes->workspace_bytes = 2 * shapes->sizes[0] * (int64_t)sizeof(float);
}

static void prepare(aotp_run *run) {
  const aotp_ptr seed = aotp_weight(run, TOY_SEED);
  toy_add(run, TOY_ADD, seed, seed, aotp_weight(run, TOY_DOUBLED), TOY_ELEMENTS);
}

static void list_steps(aotp_run *run) {
  const int64_t count = aotp_sizes(run)[0], bytes = count * (int64_t)sizeof(float);
  const aotp_ptr x = aotp_input(run, 0), total = aotp_weight(run, TOY_TOTAL);
  const aotp_ptr a = aotp_buffer(run, 0, bytes), b = aotp_buffer(run, bytes, bytes);
  aotp_step(run, "aten.add");
  toy_add(run, TOY_ADD, x, aotp_weight(run, TOY_BIAS), a, count);
  toy_add(run, TOY_ADD, x, aotp_weight(run, TOY_DOUBLED), b, count);
  aotp_step(run, "aten.add_");
  toy_add(run, TOY_ADD_WAITING, total, a, total, count);
  aotp_step(run, "aten.add");
  toy_add(run, TOY_ADD, b, total, aotp_output(run, 0), count);
}

static const aotp_module_info modules[] = {{"plain", fatbin, false, 0},
                                           {"waiting", fatbin, true, 0}};
static const aotp_kernel_info kernels[] = {
    {.name = "add", .entry = "add"},
    {.name = "add_barrier", .entry = "add", .barrier = true},
    {.name = "add_waiting", .entry = "add", .module = 1},
    {.name = "add_large", .entry = "add"},
    {.name = "add_cluster", .entry = "add_cluster"},
};
static const aotp_weight_info weights[] = {
    {"bias", AOTP_WEIGHT_SHARED, 0, ARRAY_BYTES},
    {"total", AOTP_WEIGHT_STATE, ARRAY_BYTES, ARRAY_BYTES},
    {"seed", AOTP_WEIGHT_LOAD_ONLY, 2 * ARRAY_BYTES, ARRAY_BYTES},
    {"doubled", AOTP_WEIGHT_DERIVED, 0, ARRAY_BYTES},
};
static const aotp_tensor_info ports[] = {
    {"x",
     AOTP_FLOAT32,
     2,
     {AOTP_DYNAMIC, TOY_WIDTH},
     {0, TOY_WIDTH},
     {TOY_MAX_BATCH, TOY_WIDTH},
     0},
    {"y",
     AOTP_FLOAT32,
     2,
     {AOTP_DYNAMIC, TOY_WIDTH},
     {0, TOY_WIDTH},
     {TOY_MAX_BATCH, TOY_WIDTH},
     0},
};

const aotp_program toy = {
    .signature = {.name = "toy",
                  .input_count = 1,
                  .output_count = 1,
                  .inputs = ports,
                  .outputs = ports + 1,
                  .architectures = "90",
                  .weights_bytes = 3 * ARRAY_BYTES,
                  .state_bytes = ARRAY_BYTES},
    .toolkit = "12.2",
    .modules = modules,
    .kernels = kernels,
    .weights = weights,
    .module_count = AOTP_COUNT(modules),
    .kernel_count = AOTP_COUNT(kernels),
    .weight_count = AOTP_COUNT(weights),
    .identity = IDENTITY,
    .payload_bytes = 3 * ARRAY_BYTES,
    .embedded = (const unsigned char *)&toy_weights,
    .embedded_end = (const unsigned char *)(&toy_weights + 1),
    .shapes = derive_shapes,
    .size_count = 1,
    .prepare = prepare,
    .run = list_steps,
};
