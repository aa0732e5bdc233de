#include "compiler/lower/lower.h"

#include "compiler/lower/copy.h"
#include "compiler/support/text.h"

static const Lowering lowerings[] = {
    // Products and convolutions.

    // Copies.
    {"copy_", "tti", lower_copy},

    // Attention, selection and indexing.
};

const Lowering *lowering_find(const char *name) {
  for (const Lowering *row = lowerings; row < lowerings + COUNT(lowerings); row++)
    if (equal(row->name, name))
      return row;
  return NULL;
}
