// The file being emitted. Shared by the files of this stage.
#ifndef EMIT_WRITER_H
#define EMIT_WRITER_H

#include "compiler/ir/program.h"
#include "compiler/support/text.h"

typedef struct {
  Arena *arena;
  Program *program;
  Text text;
  int indent;
  const char **kernel_names; // Of their enumerators.
  const char **buffer_names; // By id; set on first use.
  size_t *size_slots;        // By the id of a variable: its index in `sizes`, plus 1.
  size_t size_slot_count;
} Writer;

// A line at the current indent.
void write_line(Writer *w, const char *format, ...) PRINTF_LIKE(2, 3);
void write_blank(Writer *w);
// A line that ends with '{', after which the indent grows, and the '}' that undoes it.
void write_open(Writer *w, const char *head);
void write_close(Writer *w);
// head, items with commas between, tail; folded to the width of a line.
void write_list(Writer *w, const char *head, const Strings *items, const char *tail);
// A variable's index in `sizes`, or SIZE_MAX for one that ops set.
size_t size_slot(const Writer *w, Sym variable);
// The C function for "shapes", "prepare" or "run".
const char *function_name(const Writer *w, const char *role);

void emit_op(Writer *w, const Op *op, size_t index); // Its buffers and variables are declared.
void emit_shapes(Writer *w);
void emit_launch_functions(Writer *w);
const char *launch_function_name(const Writer *w, const KernelSignature *signature);
// `name` is "prepare" or "run".
void emit_ops(Writer *w, const Ops *ops, const char *name);

#endif
