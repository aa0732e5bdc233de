// Kernels that give each matrix of a batch, or each of its columns, to a team of threads: a few
// lanes of a warp for a small matrix, and a block for a large one. Kernels include this file too.
#ifndef AOTP_OPS_TEAMS_H
#define AOTP_OPS_TEAMS_H

#include "runtime/program.h"

#define AOTP_TEAM_THREADS 1024 // At most.
#define AOTP_TEAM_SHARED_BYTES (96 * 1024)
#define AOTP_TEAM_OPERANDS 6
#define AOTP_TEAM_BATCH_DIMS (AOTP_MAX_RANK - 2)

// Strides are in elements. A vector has one column, and a scalar one row too.
typedef struct {
  int32_t rows, columns, row_stride, column_stride;
  int64_t batch_strides[AOTP_TEAM_BATCH_DIMS];
} aotp_team_operand;

typedef struct {
  aotp_team_operand operands[AOTP_TEAM_OPERANDS];
  int64_t batch_sizes[AOTP_TEAM_BATCH_DIMS]; // The innermost first.
  int64_t teams;
  double real;
  int32_t batch_rank, parts; // A matrix has `parts` teams.
  int32_t work_size, mode;
} aotp_team_plan;

typedef struct {
  // The kernel's pointers, the written ones first; any may be NULL. It then takes the scratch and
  // the plan. All start with the batch dimensions of `matrices`.
  const aotp_view *views[AOTP_TEAM_OPERANDS];
  size_t count, written;
  const aotp_view *matrices; // Their size sets that of a team, and their type that of its memory.
  bool by_column;            // A team takes one column of them.
  // The elements that a team works in: shared memory if they fit, and otherwise a row of `scratch`.
  int64_t work_size;
  const aotp_view *scratch;
  int64_t mode; // These two are the kernel's own.
  double real;
} aotp_team_job;

void aotp_teams_launch(aotp_run *run, size_t kernel, const aotp_team_job *job);

#endif
