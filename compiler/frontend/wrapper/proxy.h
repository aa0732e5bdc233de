// Calls of PyTorch's proxy executor, which runs the operators that have no C shim:
//   aoti_torch_proxy_executor_call_function(executor, node, integer count, integers,
//                                           tensor count, tensors)
// The wrapper passes only tensors and integers. The operator's name, and its other arguments, are
// in a node of the JSON file beside the wrapper.
#ifndef WRAPPER_PROXY_H
#define WRAPPER_PROXY_H

#include "compiler/frontend/wrapper/interpreter.h"

#define PROXY_FUNCTION "aoti_torch_proxy_executor_call_function"

typedef struct {
  const char *name;
  Value value; // A list, or a complex number, is an array.
} ProxyArg;

typedef struct {
  const char *target;       // Such as "aten::sort.stable".
  LIST(ProxyArg) args;      // In the schema's order; one that is keyword-only may be left out.
  LIST(Variable *) results; // With lists flattened; NULL for None, and for a mutated argument.
} ProxyCall;

// Reads the JSON for the calls that follow, and frees it.
void proxy_open(Interpreter *in);
void proxy_close(Interpreter *in);
// The operator of a call, or NULL if the package does not say.
const char *proxy_target(const Interpreter *in, const Expr *call);
// A schema that fits the call, guessed from its arguments; NULL if none does.
const char *proxy_schema(const Interpreter *in, const Expr *call, size_t *result_count);
bool proxy_decode(Interpreter *in, const Expr *call, const Value *args, ProxyCall *decoded);

#endif
