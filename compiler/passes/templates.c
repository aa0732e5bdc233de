// Templates: a launch of a product that max_autotune wrote in Triton becomes a matmul, which the
// later passes can fuse.
//
// It is sound because launch_product accepts only a kernel that computes just what the matmul does,
// which takes its place among the ops. Both sum in float32, in different orders, and the matmul
// rounds only its result.
#include "compiler/ir/triton/product.h"
#include "compiler/passes/edits.h"
#include "compiler/passes/passes.h"
#include "compiler/ptx/port.h"

#define LAST_WITHOUT_MATMUL 75 // The built-in kernels need sm_80.

// A project may be built for any GPU that its kernels allow, long after it is written.
static bool rules_out_older_gpus(Program *program) {
  const Model *model = program->model;
  PtxObstacle obstacle;
  for (size_t i = 0; i < model->modules.count; i++)
    if (model->modules.items[i].ptx &&
        ptx_find_obstacle(&program->scratch, model->modules.items[i].ptx, LAST_WITHOUT_MATMUL,
                          &obstacle))
      return true;
  return false;
}

bool pass_templates(Program *program, Diag *diag) {
  Edits edits = edits_start(program, diag);
  bool may_replace = false;
  for (size_t at = 0; at < edits.count; at++) {
    MatmulOp product;
    if (!launch_product(program, &edits.ops[at], &product))
      continue;
    may_replace = may_replace || rules_out_older_gpus(program);
    if (!may_replace)
      return true;
    Builder b = edits_builder(&edits, at);
    add_matmul(&b, product);
    edits.dropped[at] = true;
  }
  edits_apply(&edits);
  return true;
}
