// Sharing the GPU: matmuls that read the same rows and nothing of each other's, such as those for
// queries, keys and values, run at once. Each gets a part of the multiprocessors by its width, and
// so picks its tiles as if they were one product. Otherwise each would fill the GPU with small
// tiles, and wait for the one before it.
//
// A share changes only which variant runs and on how many blocks, so any share is sound.
#include "compiler/ir/ops.h"
#include "compiler/passes/passes.h"

#include "runtime/arithmetic.h"
#include "runtime/ops/gemm_params.h"

// Matmuls that lie further apart do not start together.
enum { MOST_SIBLINGS = 4, MOST_OPS_APART = 8 };

static Sym columns_of(const Op *op) {
  const Tensor *b = op_matmul(op).b;
  return b->shape[b->rank - 1];
}

static bool may_share(const Op *op, const Tensor *rows) {
  if (op->kind != OP_MATMUL)
    return false;
  MatmulOp m = op_matmul(op);
  return !m.share && sym_is_constant(columns_of(op)) && columns_of(op)->value > 0 &&
         buffer_resolve(m.a->buffer) == buffer_resolve(rows->buffer) &&
         tensor_same_layout(m.a, rows);
}

static bool waits_for_none_since(const Uses *uses, size_t op, size_t first) {
  for (const Use *own = uses->of_op[op]; own < uses->of_op[op + 1]; own++)
    for (const Use *other = uses->of_op[first]; other < uses->of_op[op]; other++)
      if (own->buffer == other->buffer && (own->access | other->access) & ACCESS_WRITE)
        return false;
  return true;
}

static void share_set(Builder *b, Op *op, int64_t share) {
  MatmulOp m = op_matmul(op);
  m.share = sym_int(b->syms, aotp_max(1, share));
  Ops made = {0};
  b->ops = &made;
  add_matmul(b, m);
  op->operands = made.items[0].operands;
  b->ops = NULL;
}

static void siblings_share(Builder *b, const Ops *run, const Uses *uses, size_t first) {
  const Tensor *rows = op_matmul(&run->items[first]).a;
  Op *siblings[MOST_SIBLINGS];
  size_t count = 0;
  double columns = 0;
  for (size_t i = first; i < run->count && i <= first + MOST_OPS_APART && count < MOST_SIBLINGS &&
                         op_is_work(&run->items[i]);
       i++)
    if (may_share(&run->items[i], rows) && waits_for_none_since(uses, i, first)) {
      siblings[count++] = &run->items[i];
      columns += (double)columns_of(&run->items[i])->value;
    }
  for (size_t i = 0; count > 1 && i < count; i++)
    share_set(b, siblings[i],
              (int64_t)(AOTP_WHOLE_GPU * (double)columns_of(siblings[i])->value / columns));
}

bool pass_share(Program *program, Diag *diag) {
  Builder b = builder_new(program, diag);
  const Uses uses = uses_find(program, &program->run);
  for (size_t i = 0; i < program->run.count; i++) {
    const Op *op = &program->run.items[i];
    if (op->kind == OP_MATMUL && may_share(op, op_matmul(op).a))
      siblings_share(&b, &program->run, &uses, i);
  }
  return true;
}
