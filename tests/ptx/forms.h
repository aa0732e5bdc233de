// Every form of every instruction that is rewritten, each as a kernel of its own.
#ifndef TESTS_PTX_FORMS_H
#define TESTS_PTX_FORMS_H

#include "compiler/support/arena.h"

#define FORM_THREADS 128 // Of a block.

// Thread i of kernel formN(inputs, results) reads inputs[i] and writes all of results[i].
typedef struct {
  uint64_t a, b, c, d;
} FormInput;
typedef struct {
  uint64_t memory[2]; // What atomics work on; starts as c and d.
  uint32_t words[4];
  uint16_t halves[8];
  uint64_t wide;
  uint32_t predicates[2];
} FormResult;

typedef struct {
  Strings code; // Of formN.
  Bytes ptx;    // For sm_90.
} Forms;

// Those that are rewritten for `architecture`, which is 75 or 80.
Forms forms_for(Arena *arena, int architecture);

#endif
