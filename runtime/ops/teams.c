#include "runtime/ops/teams.h"

#include "runtime/arithmetic.h"
#include "runtime/dtype.h"

enum { WARP = 32, SMALL_BLOCK = 128, COLUMNS_OF_A_GROUP = 4, TALL = 256, FEW_TEAMS = 4096 };
enum { MOST_TOGETHER = 64 }; // CUDA's limit on the third size of a block.

static bool batch_continues(const aotp_team_plan *plan, const aotp_team_job *job, int dim) {
  int inner = plan->batch_rank - 1;
  for (size_t i = 0; inner >= 0 && i < job->count; i++)
    if (job->views[i] && job->views[i]->strides[dim] !=
                             plan->operands[i].batch_strides[inner] * plan->batch_sizes[inner])
      return false;
  return inner >= 0;
}

// Dimensions merge wherever all the operands allow, which saves the kernel its divisions.
static void batch_describe(aotp_team_plan *plan, const aotp_team_job *job) {
  for (int dim = job->matrices->rank - 3; dim >= 0; dim--) {
    int64_t size = job->matrices->shape[dim];
    plan->teams *= size;
    if (size == 1)
      continue;
    if (batch_continues(plan, job, dim)) {
      plan->batch_sizes[plan->batch_rank - 1] *= size;
      continue;
    }
    for (size_t i = 0; i < job->count; i++)
      plan->operands[i].batch_strides[plan->batch_rank] =
          job->views[i] ? job->views[i]->strides[dim] : 0;
    plan->batch_sizes[plan->batch_rank++] = size;
  }
}

// False if an index within one matrix would overflow.
static bool matrix_describe(aotp_team_operand *operand, const aotp_view *view, int batch_rank) {
  int64_t sizes[] = {1, 1}, strides[] = {0, 0};
  for (int axis = 0; batch_rank + axis < view->rank; axis++) {
    sizes[axis] = view->shape[batch_rank + axis];
    strides[axis] = sizes[axis] > 1 ? view->strides[batch_rank + axis] : 0;
  }
  operand->rows = (int32_t)sizes[0];
  operand->columns = (int32_t)sizes[1];
  operand->row_stride = (int32_t)strides[0];
  operand->column_stride = (int32_t)strides[1];
  return aotp_max(sizes[0], sizes[1]) <= INT32_MAX / 2 &&
         (sizes[0] - 1) * strides[0] + (sizes[1] - 1) * strides[1] <= INT32_MAX;
}

static int64_t power_of_two(int64_t wanted, int64_t most) {
  int64_t power = 1;
  while (power < wanted && power < most)
    power *= 2;
  return power;
}

// A block is lanes x groups x teams. Only the lanes bear on the order of sums, and they follow from
// the rows alone, so a matrix gives the same bits in a batch of any size.
static aotp_launch_shape shape_choose(const aotp_team_job *job, int64_t teams, int64_t team_bytes) {
  int64_t rows = job->matrices->shape[job->matrices->rank - 2];
  int64_t columns = job->by_column ? 1 : job->matrices->shape[job->matrices->rank - 1];
  int64_t lanes = power_of_two(rows, WARP);
  int64_t groups =
      power_of_two(rows > TALL ? columns : columns / COLUMNS_OF_A_GROUP, AOTP_TEAM_THREADS / lanes);
  if (teams <= FEW_TEAMS) // The GPU has threads to spare.
    groups = aotp_max(groups, power_of_two(columns, WARP / lanes));
  int64_t together = lanes * groups > WARP ? 1 : SMALL_BLOCK / (lanes * groups);
  together = aotp_min(together, MOST_TOGETHER);
  together = aotp_min(together, AOTP_TEAM_SHARED_BYTES / aotp_max(team_bytes, 1));
  return (aotp_launch_shape){{aotp_ceil_div(teams, together), 1, 1},
                             {(uint32_t)lanes, (uint32_t)groups, (uint32_t)together},
                             (uint32_t)(together * team_bytes)};
}

void aotp_teams_launch(aotp_run *run, size_t kernel, const aotp_team_job *job) {
  const aotp_view *matrices = job->matrices;
  int64_t parts = job->by_column ? matrices->shape[matrices->rank - 1] : 1;
  aotp_team_plan plan = {.teams = parts,
                         .real = job->real,
                         .parts = (int32_t)parts,
                         .work_size = (int32_t)job->work_size,
                         .mode = (int32_t)job->mode};
  batch_describe(&plan, job);
  if (plan.teams == 0)
    return;
  aotp_arg args[AOTP_TEAM_OPERANDS + 2];
  aotp_ptr pointers[AOTP_TEAM_OPERANDS] = {0};
  for (size_t i = 0; i < job->count; i++) {
    const aotp_view *view = job->views[i];
    if (view && !matrix_describe(&plan.operands[i], view, matrices->rank - 2)) {
      aotp_fail(run, AOTP_ERROR_ARGUMENT, "a matrix is too large for 32-bit indices");
      return;
    }
    pointers[i] = view ? view->data : 0;
    args[i] = (aotp_arg){&pointers[i], sizeof pointers[i],
                         AOTP_ARG_POINTER | (i < job->written ? AOTP_ARG_WRITE : AOTP_ARG_READ)};
  }
  int64_t work_bytes = job->work_size * (int64_t)aotp_dtype_bytes(matrices->dtype);
  bool fits = work_bytes <= AOTP_TEAM_SHARED_BYTES;
  args[job->count] = AOTP_WRITES(fits ? 0 : job->scratch->data);
  args[job->count + 1] = AOTP_STRUCT(plan);
  aotp_launch(run, kernel, shape_choose(job, plan.teams, fits ? work_bytes : 0), args,
              job->count + 2);
}
