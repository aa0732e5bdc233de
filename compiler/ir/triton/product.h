// What a launch of one of Inductor's matmul templates computes, read from its Triton source.
#ifndef TRITON_PRODUCT_H
#define TRITON_PRODUCT_H

#include "compiler/ir/ops.h"

// False unless the launch computes what `product` then does, and no more exactly.
bool launch_product(Program *program, const Op *op, MatmulOp *product);

#endif
