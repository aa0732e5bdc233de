// Prints the expressions of a body as PTX, for one point, to be spliced into a built-in kernel. The
// arithmetic is Triton's. Truth values lie in .pred registers, 16-bit floats in .b16, 64-bit types
// in .b64 and the rest in .b32.
#ifndef IR_BODY_PTX_H
#define IR_BODY_PTX_H

#include "compiler/ir/body.h"

typedef struct BodyPrinter BodyPrinter;
struct BodyPrinter {
  Text *code;
  Text
      *declarations; // Of its registers. They go in front of the code, in its scope or further out.
  const char *prefix; // Of their names, such as "%e".
  size_t *registers;  // How many have been declared.
  // By node id, the register that holds each value so far. Set those that the kernel already has.
  // For another point, copy the printer and give it other `values`.
  const char **values;
  // Asked first about each node that has no value: gives its register, or NULL to have it printed.
  // It must answer for indices, loads and integers that are not constants.
  const char *(*supply)(BodyPrinter *printer, const BodyNode *node);
  void *user;
};

// False for a reduction, and for a function that runtime/kernels/body_math.cu lacks. It does not
// look at the operands.
bool body_ptx_can_print(const BodyNode *node);
// The register that holds the value, after any code that this takes.
const char *body_ptx_value(BodyPrinter *printer, const BodyNode *node);
// For `supply`: prints a load, with its index and mask, from the global address in `pointer`.
const char *body_ptx_load(BodyPrinter *printer, const BodyNode *load, const char *pointer);
const char *body_ptx_cast(BodyPrinter *p, aotp_dtype to, aotp_dtype from, const char *a);
// Of an integer from 0 to 2 ^ (its bits - 1), by a divisor above 1.
const char *body_ptx_quotient(BodyPrinter *printer, aotp_dtype type, const char *a,
                              uint64_t divisor);
const char *body_ptx_register(BodyPrinter *printer, aotp_dtype type); // A new one.
// Prints "`instruction` NEW, `operands`;" and gives the new register.
const char *body_ptx_emit(BodyPrinter *printer, aotp_dtype type, const char *instruction,
                          const char *operands, ...) PRINTF_LIKE(4, 5);

#endif
