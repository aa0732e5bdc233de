// An empty program for each test to lower calls into.
#ifndef TESTS_ATEN_FIXTURE_H
#define TESTS_ATEN_FIXTURE_H

#include "compiler/frontend/aten/lower.h"

#include <setjmp.h>

#include <cmocka.h>

typedef struct {
  Arena arena;
  Syms syms;
  Diag diag;
  Model model;
  Program program;
  Builder builder;
  Sym n, m; // Sizes of 0 to 4096, and of 0 and up.
  Call call;
  Ops selected; // Of all calls so far; the program has those of the last.
} Fixture;

int fixture_new(void **state);
int fixture_free(void **state);
#define LOWER_TEST(name) cmocka_unit_test_setup_teardown(name, fixture_new, fixture_free)

// Sizes are written as "2 n 3*n*m". NULL strides are row-major.
Operand tensor(Fixture *f, aotp_dtype dtype, const char *shape, const char *strides);
Operand list(Fixture *f, const char *sizes);
Operand integer(Fixture *f, int64_t value);
Operand real(Fixture *f, double value);
#define ABSENT ((Operand){.kind = OPERAND_NONE})

// Lowers the row called `name` into `f->call`, after checking the operands against its signature.
// Then selects kernels for its ops, and verifies them before and after.
bool lower_operands(Fixture *f, const char *name, const Operand *args, size_t count);
#define LOWER(f, name, ...)                                                                        \
  lower_operands(f, name, (Operand[]){__VA_ARGS__},                                                \
                 sizeof((Operand[]){__VA_ARGS__}) / sizeof(Operand))

void assert_layout(Fixture *f, const Tensor *tensor, const char *shape, const char *strides);
// The ops so far, as "copy sort".
void assert_ops(Fixture *f, const char *names);
void assert_ir(Fixture *f, const char *text); // The program's run, as printed.
// Also clears the error, for the next call.
void assert_refused(Fixture *f, bool lowered, const char *part_of_message);
const Operand *last_operands(const Fixture *f);

#endif
