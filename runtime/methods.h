// A program's methods. Needs no GPU.
#ifndef AOTP_METHODS_H
#define AOTP_METHODS_H

#include "runtime/program.h"

size_t aotp_method_count(const aotp_program *program);
// Its signature bears the name by which messages know it.
aotp_method_info aotp_method_at(const aotp_program *program, size_t index);
// The method's index, or their number with the reason in `why`, which may be NULL. No name stands
// for the first.
size_t aotp_method_find(const aotp_program *program, const char *name, aotp_message *why);

#endif
