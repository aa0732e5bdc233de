// Parses one function of the wrapper: the part of C++ that PyTorch's generators print.
#ifndef TORCH_PARSER_H
#define TORCH_PARSER_H

#include "compiler/torch/wrapper.h"

#define MAX_NESTING 200

bool function_parse(Wrapper *wrapper, Function *function);

#endif
