// Calls of a user's own operators.
#ifndef WRAPPER_OWN_OPERATOR_H
#define WRAPPER_OWN_OPERATOR_H

#include "compiler/frontend/operators/operators.h"
#include "compiler/frontend/wrapper/proxy.h"

bool own_operator_proxied(Interpreter *in, const Expr *call, const Operator *declared,
                          const ProxyCall *proxied);
bool own_operator_shim(Interpreter *in, const Expr *call, const Operator *declared,
                       const Value *args);
// What to write for a proxied call's operator, as lines that each start with a newline; or NULL.
const char *own_operator_advice(Interpreter *in, const Expr *call);

#endif
