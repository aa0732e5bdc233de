#include "runtime/ops/matvec.h"

#include "runtime/arithmetic.h"

#define RESERVED_SHARED_BYTES 1024 // The driver's, for each block.
#define LEAST_STAGES 2
#define MAX_ARGS (3 + 4 * AOTP_MATVEC_PRODUCTS + AOTP_MATVEC_BODY_TENSORS)

// Shares the units out evenly, among about `most` blocks. Returns how many there are.
static int64_t blocks_assign(aotp_streaming_params *p, int64_t most) {
  int64_t units = 0, blocks = 0;
  for (int i = 0; i < AOTP_MATVEC_PRODUCTS; i++)
    units += p->weights[i].units;
  for (int64_t each = aotp_ceil_div(units, most); blocks == 0 || blocks > most; each++) {
    blocks = 0;
    for (aotp_streamed_weight *w = p->weights; w < p->weights + AOTP_MATVEC_PRODUCTS; w++) {
      w->first_block = (int32_t)blocks;
      w->blocks = (int32_t)aotp_ceil_div(w->units, each);
      blocks += w->blocks;
    }
  }
  return blocks;
}

// One weight's units go round all multiprocessors, though not evenly. Returns how many blocks.
static int64_t blocks_spread(aotp_streaming_params *p, int64_t blocks, int64_t most) {
  if (p->weights[1].units || p->weights[2].units || p->weights[0].units < most)
    return blocks;
  p->weights[0].blocks = p->weights[1].first_block = p->weights[2].first_block = (int32_t)most;
  return most;
}

// Of the block that has the most.
static int64_t block_units(const aotp_streaming_params *p) {
  int64_t most = 1;
  for (const aotp_streamed_weight *w = p->weights; w < p->weights + AOTP_MATVEC_PRODUCTS; w++)
    if (w->blocks)
      most = aotp_max(most, aotp_ceil_div(w->units, w->blocks));
  return most;
}

// Places two turns of sums for a batch, and the rows.
static void shared_place(aotp_streaming_params *p, int pitch) {
  const int line_bytes = AOTP_MATVEC_WARPS * AOTP_UNIT_COLUMNS * (int)sizeof(float);
  p->rows_start = AOTP_MATVEC_PROLOGUE_BYTES + 2 * p->batch * p->block_rows * line_bytes;
  p->rings_start = (int32_t)aotp_ceil_div(p->rows_start + p->block_rows * pitch, 128) * 128;
}

static aotp_launch_shape shape_choose(aotp_streaming_params *p, int weight, int input,
                                      const aotp_device *device) {
  p->pieces = (int32_t)aotp_ceil_div(p->depth, aotp_piece_depth(weight));
  const int pitch = aotp_staged_pitch(weight, input, p->pieces);
  const int stage_bytes = AOTP_MATVEC_WARPS * aotp_piece_bytes(weight);
  for (int64_t rows = aotp_min(p->rows, AOTP_MATVEC_ROWS);; rows = (rows + 1) / 2) {
    p->block_rows = (int32_t)rows;
    p->batch = (int32_t)(AOTP_MATVEC_ROWS / rows);
    shared_place(p, pitch);
    if (rows == 1 || p->rings_start + LEAST_STAGES * stage_bytes <= device->shared_bytes)
      break;
  }
  const int64_t row_blocks = aotp_ceil_div(p->rows, p->block_rows);
  const int64_t most = aotp_max(device->multiprocessors / row_blocks, AOTP_MATVEC_PRODUCTS);
  int64_t blocks = blocks_assign(p, most);
  p->batch = (int32_t)aotp_min(p->batch, block_units(p));
  shared_place(p, pitch);

  // The rings hold all that a block reads, or else grow to half of a multiprocessor's shared
  // memory. The other half is for the next kernel, which fills its own while this one ends.
  const int64_t turns = block_units(p) * aotp_ceil_div(p->pieces, AOTP_MATVEC_WARPS);
  const int64_t room = (device->shared_bytes - RESERVED_SHARED_BYTES) / 2 - p->rings_start;
  p->stages = (int32_t)aotp_min(aotp_min(turns, AOTP_MATVEC_MOST_STAGES),
                                aotp_max(room / stage_bytes, LEAST_STAGES));
  int64_t shared_bytes = p->rings_start + p->stages * stage_bytes;

  // Beside another kernel, the GPU puts two blocks on one multiprocessor and none on the next. One
  // that reads much would then take twice as long, so it asks for over half of the memory.
  if (turns > AOTP_MATVEC_MOST_STAGES) {
    shared_bytes = aotp_max(shared_bytes, (device->shared_bytes + RESERVED_SHARED_BYTES) / 2);
    blocks = blocks_spread(p, blocks, most);
  }
  const int64_t finishers = (int64_t)p->batch * p->block_rows * AOTP_UNIT_COLUMNS;
  return (aotp_launch_shape){
      {blocks, row_blocks, 1},
      {32 * (uint32_t)(AOTP_MATVEC_WARPS + aotp_ceil_div(finishers, 32)), 1, 1},
      (uint32_t)shared_bytes};
}

static void units_count(aotp_streamed_weight *w, int64_t distance) {
  const int64_t strips = aotp_ceil_div(w->columns, AOTP_STRIP_COLUMNS);
  w->distance = (int32_t)distance;
  w->reciprocal = distance ? (uint32_t)aotp_ceil_div(INT64_C(1) << 31, distance) : 0;
  w->units = (int32_t)(distance ? aotp_ceil_div(strips, 2 * distance) * distance : strips);
}

typedef struct {
  aotp_arg items[MAX_ARGS];
  aotp_ptr pointers[MAX_ARGS];
  size_t count;
} Args;

static void pointer_add(Args *args, const aotp_view *view, uint32_t access) {
  aotp_ptr *pointer = &args->pointers[args->count];
  *pointer = aotp_data_of(view);
  args->items[args->count++] = (aotp_arg){pointer, sizeof *pointer, AOTP_ARG_POINTER | access};
}

static void pointers_add(Args *args, const aotp_view *const *views, uint32_t access) {
  for (; *views; views++)
    pointer_add(args, *views, access);
}

void aotp_matvec(aotp_run *run, size_t kernel, int64_t rows, int64_t depth, int64_t dtype,
                 const aotp_view *a, const aotp_view *a_scales, const aotp_view *const *outs,
                 const aotp_view *const *weights, const aotp_view *const *scales,
                 const aotp_view *const *biases, int64_t out_dtype, int64_t group,
                 const int64_t *distances, const aotp_view *const *reads,
                 const aotp_view *const *writes, const aotp_view *const *updates) {
  aotp_streaming_params p;
  if (rows == 0 || weights[0]->shape[0] == 0 ||
      !aotp_streaming_init(run, &p, rows, depth, a, a_scales))
    return;
  p.is_paired = distances[0] == 0;
  Args args = {.items = {AOTP_STRUCT(p)}, .count = 1};
  pointer_add(&args, a, AOTP_ARG_READ);
  pointer_add(&args, a_scales, AOTP_ARG_READ);
  for (int i = 0; i < AOTP_MATVEC_PRODUCTS; i++) {
    const aotp_streamed_product product = {outs[i], weights[i], scales[i], biases[i]};
    if (weights[i] && !aotp_streaming_add(run, &p, i, &product, (aotp_dtype)out_dtype, group))
      return;
    if (i == 0 || !p.is_paired)
      units_count(&p.weights[i], distances[i]);
    pointer_add(&args, outs[i], AOTP_ARG_WRITE);
    pointer_add(&args, weights[i], AOTP_ARG_READ);
    pointer_add(&args, scales[i], AOTP_ARG_READ);
    pointer_add(&args, biases[i], AOTP_ARG_READ);
  }
  pointers_add(&args, reads, AOTP_ARG_READ);
  pointers_add(&args, writes, AOTP_ARG_WRITE);
  pointers_add(&args, updates, AOTP_ARG_READ | AOTP_ARG_WRITE);
  const aotp_launch_shape shape =
      shape_choose(&p, (int)weights[0]->dtype, (int)dtype, aotp_run_device(run));
  aotp_streaming_work(run, &p, weights[0]->dtype, (aotp_dtype)dtype);
  aotp_launch(run, kernel, shape, args.items, args.count);
}
