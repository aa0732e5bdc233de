// What varies with PyTorch's version and options: the functions, types and names that a wrapper may
// use. A wrapper is matched by its form alone; versions appear only in messages.
#ifndef WRAPPER_DIALECT_H
#define WRAPPER_DIALECT_H

#include "compiler/frontend/wrapper/interpreter.h"

// For the end of a message about a form that we do not know. `version` is the package's, or NULL.
const char *dialect_versions_text(Arena *arena, const char *version);

bool dialect_has_function(const char *name);
// Runs any function that a wrapper calls: one of the dialect's, a launcher or an ATen fallback.
Builtin dialect_call;
// Whether a variable may have this type.
bool dialect_has_type(const char *type);
// An object of PyTorch's runtime, such as a device, a cache of streams or a profiler's record. It
// has no bearing on results, and stands as VALUE_OPAQUE.
bool dialect_is_runtime_type(const char *type);
bool dialect_is_runtime_name(const char *name);
bool dialect_is_runtime_method(const char *name);
// A statement of the model's constructor that only sets up PyTorch's runtime.
bool dialect_is_glue(const Expr *expr);

#endif
