// Bodies that passes make, as ops of their own.
#include "compiler/passes/epilogues/epilogues.h"

#include "compiler/passes/select/select.h"

bool add_body(Builder *b, const Body *body) {
  Layout layout;
  const Epilogue *epilogue = layout_find(body, NULL, &layout) ? epilogue_print(&layout) : NULL;
  if (!epilogue)
    return false;
  Sym lanes = sym_int(b->syms, layout.lanes);
  Sym chunks = exact_quotient(b->syms, layout_size(&layout, PLACE_COLUMN), lanes);
  add_pointwise(b, (PointwiseOp){layout_size(&layout, PLACE_ROW), chunks, lanes, epilogue, NULL});
  return true;
}

void select_pointwise(Builder *b, const Op *op) {
  PointwiseOp p = op_pointwise(op);
  p.kernel = kernel_fused(b, kernel_named(b, "pointwise", "pointwise", 0), p.epilogue);
  add_pointwise(b, p);
}
