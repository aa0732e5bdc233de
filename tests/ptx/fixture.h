// What the tests of this folder share. Each takes an Arena as its state.
#ifndef TESTS_PTX_FIXTURE_H
#define TESTS_PTX_FIXTURE_H

#include "compiler/ptx/ptx.h"
#include "compiler/support/text.h"

#include <setjmp.h>
#include <string.h>

#include <cmocka.h>

#define HEADER ".version 8.5\n.target sm_90a\n.address_size 64\n"
#define REGISTERS ".reg .pred p, q; .reg .b16 h<4>; .reg .b32 r<8>; .reg .b64 d<8>; .reg .b128 w;\n"

int arena_setup(void **state);
int arena_teardown(void **state);

// Both fail the test on an error.
const PtxModule *parse(Arena *arena, const char *text);
// A kernel `k` of REGISTERS and `code`.
const PtxModule *parse_code(Arena *arena, const char *code);
Bytes read_file(Arena *arena, const char *path);
void assert_contains(const char *text, const char *part);
void assert_lacks(const char *text, const char *part);

#endif
