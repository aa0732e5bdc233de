// What the fuzz targets share.
#ifndef FUZZ_INPUT_H
#define FUZZ_INPUT_H

#include "compiler/ir/model.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition) require(condition, #condition)
void require(bool holds, const char *condition);
// Requires a message exactly when a stage has failed, and returns `ok`.
bool succeeded(bool ok, const Diag *diag);

// As a package would hold it: with no NUL inside, and one after.
Bytes input_text(Arena *arena, const uint8_t *data, size_t size);
// input: ('\f' path '\n' text)*
Package input_package(Arena *arena, const uint8_t *data, size_t size);
// Takes an imported model through the rest of the stages, in memory.
void make_project(Arena *arena, Model *model);

#endif
