// Splices an epilogue into a built-in kernel, at the marks of runtime/kernels/epilogue.cuh.
#include "compiler/passes/select/select.h"

#include "compiler/ir/body.h"
#include "runtime/hash.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>

#define MARK "// aotp:epilogue_"

static const char *word_next(Arena *arena, const char **at) {
  *at += strspn(*at, " ");
  size_t size = strcspn(*at, " \n");
  *at += size;
  return arena_copy(arena, *at - size, size);
}

static void piece_add(Text *text, const char *piece, const char *slot) {
  for (const char *hole; (hole = strchr(piece, '#')); piece = hole + 1)
    text_format(text, "%.*s%s", (int)(hole - piece), piece, slot);
  text_add(text, piece);
}

// mark = "flag" | "sum" lane register | "columns" batch column chunk?
//      | "fetch" slot batch row column | "store" slot batch row column chunk
// chunk = the register of each of eight lanes
static const char *mark_replace(Text *text, const char *at, const Epilogue *epilogue) {
  const char *kind = word_next(text->arena, &at);
  if (equal(kind, "flag")) {
    assert(ends_with(text->data, ", 0; "));
    text->data[text->size - strlen("0; ")] = '1';
    return at;
  }
  if (equal(kind, "sum")) {
    const char *lane = word_next(text->arena, &at), *to = word_next(text->arena, &at);
    if (epilogue->body->summed)
      text_format(text, "mov.b32 %s, %%aotp_sum%s;", to, lane);
    return at;
  }
  bool is_columns = equal(kind, "columns"), is_store = equal(kind, "store");
  const char *slot = is_columns ? "" : word_next(text->arena, &at);
  for (int place = 0; place < 3; place += 1 + is_columns)
    text_format(text, "mov.b32 %%aotp_place%d, %s;\n\t", place, word_next(text->arena, &at));
  for (int lane = 0; *at == ' '; lane++)
    text_format(text, "mov.b32 %%aotp_chunk%d, %s;\n\t", lane, word_next(text->arena, &at));
  piece_add(text,
            is_columns ? epilogue->columns
            : is_store ? epilogue->store
                       : epilogue->fetch,
            slot);
  return at;
}

static Bytes splice(Arena *arena, const char *ptx, const char *entry, const Epilogue *epilogue) {
  Text text = {.arena = arena};
  const char *head = strstr(ptx, arena_format(arena, ".entry %s(", entry));
  assert(head && strstr(head, MARK));
  const char *close = strchr(head, ')'), *at = strchr(close, '{') + 1;
  text_add_bytes(&text, ptx, (size_t)(close - ptx));
  for (size_t i = 0; i < epilogue->args.count; i++)
    text_format(&text, "\t, .param .u64 aotp_epilogue_%zu\n", i);
  text_format(&text, "%.*s\n%s", (int)(at - close), close, epilogue->declarations);
  for (const char *mark; (mark = strstr(at, MARK));) {
    text_add_bytes(&text, at, (size_t)(mark - at));
    at = mark_replace(&text, mark + strlen(MARK), epilogue);
  }
  text_add(&text, at);
  return text_bytes(&text);
}

static uint64_t epilogue_hash(const Epilogue *epilogue) {
  const char *texts[] = {epilogue->declarations, epilogue->columns, epilogue->fetch,
                         epilogue->store};
  aotp_hash hash = {0};
  for (size_t i = 0; i < COUNT(texts); i++)
    aotp_hash_add(&hash, texts[i], strlen(texts[i]) + 1);
  return aotp_hash_value(&hash);
}

const BuiltinKernel *kernel_fused(Builder *b, const BuiltinKernel *kernel,
                                  const Epilogue *epilogue) {
  if (!epilogue)
    return kernel;
  BuiltinKernel *fused = NEW(b->arena, BuiltinKernel);
  *fused = *kernel;
  fused->module =
      arena_format(b->arena, "%s%s%s_%016" PRIx64, kernel->entry, kernel->is_alone ? "_" : "",
                   kernel->is_alone ? kernel->module : "", epilogue_hash(epilogue));
  fused->text = splice(b->arena, kernel_text(b, kernel).data, kernel->entry, epilogue);
  fused->is_alone = false;
  return fused;
}
