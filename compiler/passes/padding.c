// Padding: for cuBLAS's sake, Inductor may copy a product's rows into a matrix with a few more. The
// built-in kernels take any number of rows, so the product reads the original and the copy goes.
//
// It is sound because nothing else uses the copy, the original stays as it is until the product has
// run, and no op reads the rows of the result that are no longer written.
#include "compiler/ir/body.h"
#include "compiler/ir/ops.h"
#include "compiler/passes/edits.h"
#include "compiler/passes/passes.h"

#include "runtime/dtype.h"

static bool is_constant(const BodyNode *node) {
  return node->op == BODY_INTEGER && sym_is_constant(node->integer);
}

// The n of a mask that is x / depth < n; or 0.
static int64_t rows_kept(const BodyNode *mask, const BodyNode *x, Sym depth) {
  if (!mask || mask->op != BODY_LESS || !is_constant(mask->b))
    return 0;
  const BodyNode *row =
      mask->a->op == BODY_CAST && mask->a->type == AOTP_INT64 ? mask->a->a : mask->a;
  bool is_row =
      row->op == BODY_DIVIDE && row->a == x && is_constant(row->b) && row->b->integer == depth;
  return is_row ? mask->b->integer->value : 0;
}

// The first rows of `padded`, where the body takes them from; or NULL.
static const Tensor *original_of(Body *body, const Tensor *padded) {
  if (!body || body->is_reduction || body->assertions.count || body->stores.count != 1)
    return NULL;
  const BodyStore *store = body->stores.items;
  const BodyNode *x = body_index(body, AXIS_X), *load = store->value;
  if (store->mask || store->index != x || load->op != BODY_LOAD || load->a != x ||
      store->tensor->dtype != padded->dtype ||
      store->tensor->offset_bytes != padded->offset_bytes ||
      !tensor_is_dense_in(body->syms, padded, NULL) ||
      body->sizes[AXIS_X] != tensor_elements(body->syms, padded))
    return NULL;
  const int64_t rows = rows_kept(load->b, x, padded->shape[1]);
  if (rows < 1 || rows > padded->shape[0]->min)
    return NULL;
  Tensor *original = tensor_clone(body->arena, padded);
  original->buffer = load->tensor->buffer;
  original->offset_bytes = load->tensor->offset_bytes;
  original->shape[0] = sym_int(body->syms, rows);
  return original;
}

static bool ends_by(Syms *syms, const Tensor *tensor, Sym end_bytes) {
  return sym_at_least(syms, end_bytes,
                      sym_add(syms, tensor->offset_bytes, tensor_span_bytes(syms, tensor)));
}

static bool load_ends_by(const Body *body, const BodyNode *load, Sym end_bytes) {
  Syms *syms = body->syms;
  BodySpace space = body_space(body);
  BodyStrides read;
  if (!body_space_refine(body, &space, load->a) || !body_strides(body, &space, load->a, &read))
    return false;
  Sym count = sym_plus(syms, read.offset, 1);
  for (int d = 0; d < space.rank; d++) {
    if (read.strides[d]->min < 0)
      return false;
    count =
        sym_add(syms, count, sym_mul(syms, read.strides[d], sym_plus(syms, space.shape[d], -1)));
  }
  Sym bytes = sym_times(syms, count, (int64_t)aotp_dtype_bytes(load->type));
  return sym_at_least(syms, end_bytes, sym_add(syms, load->tensor->offset_bytes, bytes));
}

// A kernel gets only a pointer, so its view says nothing of how far it reads.
static bool use_ends_by(const Edits *edits, const Use *use, Sym end_bytes) {
  const Op *op = &edits->ops[use->op];
  if (!op->signature)
    return op_is_work(op) && !op->opaque && ends_by(edits->program->syms, use->tensor, end_bytes);
  const Body *body = launch_body(edits->program, op);
  for (size_t i = 0; body && i < body->nodes.count; i++) {
    const BodyNode *node = body->nodes.items[i];
    if (node->op == BODY_LOAD && tensors_share_buffer(node->tensor, use->tensor) &&
        !load_ends_by(body, node, end_bytes))
      return false;
  }
  return body;
}

static bool is_all_that_is_read(const Edits *edits, size_t writer, const Tensor *rows) {
  Syms *syms = edits->program->syms;
  const Buffer *buffer = buffer_resolve(rows->buffer);
  Sym end_bytes = sym_add(syms, rows->offset_bytes, tensor_span_bytes(syms, rows));
  for (const Use *use = edits->uses.of_buffer[buffer->id]; use; use = use->next)
    if (use->access & ACCESS_READ && use->op != writer && !use_ends_by(edits, use, end_bytes))
      return false;
  return buffer->kind == BUFFER_WORKSPACE && tensor_is_dense_in(syms, rows, NULL);
}

static const Tensor *first_rows(Arena *arena, const Tensor *matrix, Sym rows) {
  if (!matrix)
    return NULL;
  Tensor *first = tensor_clone(arena, matrix);
  first->shape[0] = rows;
  return first;
}

static void product_unpad(Edits *edits, size_t at) {
  Program *program = edits->program;
  MatmulOp m = op_matmul(&edits->ops[at]);
  const size_t copy = m.a->rank == 2 ? producer_find(edits, m.a, at) : at;
  if (copy == at || !(m.a = original_of(launch_body(program, &edits->ops[copy]), m.a)))
    return;
  m.out = first_rows(program->arena, m.out, m.a->shape[0]);
  m.bias = first_rows(program->arena, m.bias, m.a->shape[0]);
  if (!is_all_that_is_read(edits, at, m.out) || program->syms->fault)
    return;
  Builder b = edits_builder(edits, at);
  add_matmul(&b, m);
  edits->dropped[copy] = edits->dropped[at] = true;
}

bool pass_padding(Program *program, Diag *diag) {
  Edits edits = edits_start(program, diag);
  for (size_t at = 0; at < edits.count; at++)
    if (edits.ops[at].kind == OP_MATMUL) {
      product_unpad(&edits, at);
      program->syms->fault = NULL; // A formula that overflows only keeps this copy.
    }
  edits_apply(&edits);
  return true;
}
