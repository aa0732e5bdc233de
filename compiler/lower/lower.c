#include "compiler/lower/lower.h"

#include "compiler/lower/copy.h"
#include "compiler/support/text.h"

static const Lowering lowerings[] = {
    // Products and convolutions.

    // Copies.
    {"copy_", "tti", lower_copy},
    {"clone", "tr", lower_clone},
    {"clone_preserve_strides", "tr", lower_clone_preserve_strides},
    {"fill__Scalar", "tf", lower_fill},
    {"aten_fill__Scalar", "tf", lower_fill},
    {"zero_", "t", lower_zero},

    // Attention, selection and indexing.
};

const Lowering *lowering_find(const char *name) {
  for (const Lowering *row = lowerings; row < lowerings + COUNT(lowerings); row++)
    if (equal(row->name, name))
      return row;
  return NULL;
}
