// Parses one function of the wrapper: the part of C++ that PyTorch's generators print.
#ifndef WRAPPER_PARSER_H
#define WRAPPER_PARSER_H

#include "compiler/frontend/wrapper/wrapper.h"

#define MAX_NESTING 200

bool function_parse(Wrapper *wrapper, Function *function);
// From 1, the loosest; 0 for a token that is no binary operator.
int binary_precedence(const Token *token);

#endif
