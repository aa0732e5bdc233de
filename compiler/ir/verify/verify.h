// Checks the IR after the front end and after every pass. A failure is a bug of ours, never the
// package's, so a rule objects only to what is wrong at every size.
#ifndef VERIFY_VERIFY_H
#define VERIFY_VERIFY_H

#include "compiler/ir/ops.h"

bool program_verify(Program *program, const char *after_pass, Diag *diag);
// Once, after the front end. A model may read memory that nothing wrote, and a kernel that writes a
// part of a buffer, or is opaque, seems to. This marks such buffers, so that no pass can add one.
void verify_allow_undefined(Program *program);

// The verify functions of ops.def: NULL, or what is wrong with the op's types and shapes. Its
// operands are known to be of the kinds that its row names.
#define OP(KIND, name, Type, file, verify, select, fields) const char *verify(const Op *op);
#include "compiler/ir/ops.def"

// Formulas that differ may be equal by a guard, so these are false only where they cannot be. An
// absent tensor agrees with any.
bool sizes_agree(Sym a, Sym b);
bool shapes_agree(const Tensor *a, const Tensor *b);
bool is_dim_of(Sym dim, const Tensor *tensor);

#endif
