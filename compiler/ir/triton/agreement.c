// The source is only a comment; what runs is the PTX, with the launcher's grid. These checks do not
// prove the two equal. They notice another kernel's code, a shortened grid and a changed constant.
#include "compiler/ir/triton/reader.h"

#include <inttypes.h>
#include <string.h>

#define MAX_BLOCK 65536

static bool accesses_agree(const Reader *r) {
  const KernelSignature *signature = r->op->signature;
  for (size_t i = 0; i < signature->args.count; i++) {
    Access in_code = signature->args.items[i].access, in_source = r->accesses[i];
    if ((in_code | in_source) & ACCESS_WRITE && in_code != in_source)
      return false;
  }
  return true;
}

bool triton_grid_covers(const Reader *r, BodyAxis axis) {
  Sym blocks = triton_expanded(r->body->syms, r->op->operands[axis].scalar);
  for (int64_t block = 1; block <= MAX_BLOCK; block *= 2)
    if (blocks == sym_ceil_div(r->body->syms, r->body->sizes[axis], block))
      return true;
  return false;
}

// The compiler may negate a constant, and keeps those of few bits in many forms.
static bool constant_is_in(const char *ptx, const BodyNode *node, Arena *arena) {
  float real = (float)node->real;
  uint32_t bits;
  memcpy(&bits, &real, sizeof bits);
  return node->op != BODY_REAL || node->type != AOTP_FLOAT32 || bits % 0x2000 == 0 ||
         strstr(ptx, arena_format(arena, "0f%08" PRIX32, bits)) ||
         strstr(ptx, arena_format(arena, "0f%08" PRIX32, bits ^ 0x80000000U));
}

static bool constants_agree(const Reader *r, const char *ptx) {
  for (size_t i = 0; i < r->body->nodes.count; i++) {
    const BodyNode *node = r->body->nodes.items[i];
    if (node->op >= BODY_ADD && node->op <= BODY_MULTIPLY && node->is_data &&
        !(constant_is_in(ptx, node->a, r->names.arena) &&
          constant_is_in(ptx, node->b, r->names.arena)))
      return false;
  }
  return true;
}

bool triton_code_agrees(const Reader *r, const Program *program) {
  const Model *model = program->model;
  const PtxModule *ptx =
      model->modules.items[model->kernels.items[r->op->signature->kernel].module].ptx;
  return ptx && accesses_agree(r) && constants_agree(r, ptx->source.text.data);
}
