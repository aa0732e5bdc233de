// Hashes a wrapper's computation, so that a weights file fits only the exports of the same one.
#ifndef WRAPPER_IDENTITY_H
#define WRAPPER_IDENTITY_H

#include "compiler/frontend/wrapper/ast.h"
#include "runtime/hash.h"

// One for each version of the weights file. Stored files carry them, so neither may ever change.
typedef struct {
  aotp_hash first, second;
} Identity;

void identity_add(Identity *identity, const void *data, size_t size);
// The second hash takes each int_array_N as its items. PyTorch caches those arrays by the address
// of an object, so their numbers, and which are declared again, vary between exports of one model.
void identity_add_graph(Identity *identity, const Function *graph);

#endif
