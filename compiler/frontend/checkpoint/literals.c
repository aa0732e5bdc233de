#include "compiler/frontend/checkpoint/literals.h"

#include "compiler/support/convert.h"
#include "compiler/support/text.h"
#include "runtime/dtype.h"

#include <stdlib.h>
#include <string.h>

// tmp4 = 0.25    tmp4 = tl.full([1], 0.25, tl.float32)
static void line_read(Table *literals, const char *line) {
  line += strspn(line, " ");
  if (!starts_with(line, "tmp"))
    return;
  line += strcspn(line, "=\n");
  if (starts_with(line, "= tl.full(["))
    line += strcspn(line, "]\n");
  line += strspn(line, "=], ");
  char *end;
  double value = strtod(line, &end);
  if (end > line && (*end == ',' || *end == '\n'))
    *table_slot(literals, (Bytes){arena_copy(literals->arena, &value, sizeof value),
                                  sizeof value}) = literals;
}

Table literals_find(Arena *arena, const TorchModels *models) {
  Table literals = {.arena = arena};
  for (size_t i = 0; i < models->count; i++)
    for (const char *at = models->items[i].wrapper->text.data; (at = strchr(at, '\n'));)
      line_read(&literals, ++at);
  return literals;
}

static bool includes_as(const Table *literals, const char *element, aotp_dtype dtype,
                        aotp_dtype as) {
  union {
    double real;
    int64_t whole;
  } narrow;
  double value = 0;
  if (!convert_is_possible(as, dtype) || !convert_elements(&narrow, as, element, dtype, 1))
    return false;
  if (as == AOTP_INT64)
    value = (double)narrow.whole;
  else
    convert_elements(&value, AOTP_FLOAT64, &narrow, as, 1);
  return table_find(literals, (Bytes){(const char *)&value, sizeof value}) != NULL;
}

bool literals_include(const Table *literals, const void *data, aotp_dtype dtype, size_t count) {
  static const aotp_dtype types[] = {AOTP_FLOAT64, AOTP_FLOAT32, AOTP_FLOAT16, AOTP_BFLOAT16,
                                     AOTP_INT64};
  for (size_t i = 0; i < COUNT(types); i++) {
    size_t found = 0;
    while (found < count &&
           includes_as(literals, (const char *)data + found * aotp_dtype_bytes(dtype), dtype,
                       types[i]))
      found++;
    if (found == count)
      return true;
  }
  return false;
}
