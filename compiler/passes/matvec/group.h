// What becomes one matrix-vector launch: products of the same rows, the launch that computes those
// rows, and the pointwise launches that take the results.
#ifndef MATVEC_GROUP_H
#define MATVEC_GROUP_H

#include "compiler/ir/body.h"
#include "compiler/passes/select/streaming.h"

#define GROUP_EPILOGUES 6
#define GROUP_STREAMERS (32 * AOTP_MATVEC_WARPS)

// Which point of a body a thread takes, in each row.
typedef enum {
  BY_COLUMN, // That of its column, less an offset.
  BY_UNIT,   // Those of first strips count through; those of second strips take none.
} Mapping;

// The stores of a launch that depend on one product, or on a pair.
typedef struct {
  const Op *op;
  const Body *body;
  size_t product;
  Mapping mapping;
  int64_t offset, width; // Points in a row.
} GroupEpilogue;

typedef struct {
  QuantisedMatmulOp op; // Whatever its weight's type.
  int64_t columns;
  int64_t distance;    // As aotp_matvec takes it.
  bool is_overwritten; // In full, by an epilogue.
} GroupProduct;

typedef struct {
  GroupProduct products[AOTP_MATVEC_PRODUCTS];
  GroupEpilogue epilogues[GROUP_EPILOGUES];
  size_t product_count, epilogue_count;
  int64_t rows;
  Body *prologue;         // Or NULL. Its stores are those that go to global memory.
  const BodyNode *staged; // Its value for each element of the row.
} Group;

// ---- fit.c: which bodies the kernel can take ----

// The product whose result a node loads, or NULL.
const GroupProduct *group_source(const Group *group, const BodyNode *node);
// How many elements the tensor of such a load starts after the result.
int64_t source_offset(const GroupProduct *product, const BodyNode *load);
// Each adds the launch if it can, and may leave the group changed if not. They see to the buffers
// that the launch shares with the products; others are the caller's concern.
bool group_take_epilogue(Program *program, Group *group, const Op *op);
bool group_take_prologue(Program *program, Group *group, const Op *op);
BodyAxis prologue_axis(const Body *prologue);
// Whether it stores one element for each point of the prologue, in order from the tensor's first.
bool prologue_store_is_row(const Body *prologue, const BodyStore *store);

// ---- print_prologue.c, print_epilogue.c, print.c: bodies as PTX ----

typedef struct {
  const Tensor *tensor;
  Access access;
} BodyPointer;

// PTX for the marks of runtime/kernels/matvec.cu, which put their operands in the registers named.
typedef struct {
  const Program *program;
  Text declarations;
  Text constants;
  Text prologue; // %mv_rows, %mv_scratch: shared addresses.
  Text places;   // %mv_product, %mv_row, %mv_column, %mv_unit, %mv_exists
  Text operands;
  Text epilogue; // %mv_bits
  size_t registers;
  LIST(BodyPointer) pointers;
} GroupCode;

// The register that holds the tensor's address.
const char *code_pointer(GroupCode *code, const Tensor *tensor, Access access);
// Whether no op of a run writes it, so that it may be read before the kernel's predecessors end.
bool code_may_load_early(const GroupCode *code, const Tensor *tensor);
// Prints a store of registers, under the predicate `when`.
void code_store(GroupCode *code, Text *text, const BodyStore *store, const char *index,
                const char *value, const char *when);
void prologue_print(GroupCode *code, const Group *group);
void epilogues_print(GroupCode *code, const Group *group);
// Gives the op a kernel with the group's bodies, and their tensors. `kernels` keeps those made.
void group_print(Builder *b, const Group *group, Table *kernels, MatvecOp *op);

#endif
