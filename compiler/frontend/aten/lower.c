#include "compiler/frontend/aten/lower.h"
#include "compiler/support/text.h"

static const Lowering lowerings[] = {
#define FALLBACK(name, signature, lower) {name, signature, lower},
#include "compiler/frontend/aten/fallbacks.def"
};

const Lowering *lowering_find(const char *name) {
  for (const Lowering *row = lowerings; row < lowerings + COUNT(lowerings); row++)
    if (equal(row->name, name))
      return row;
  return NULL;
}
