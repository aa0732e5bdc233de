#include "compiler/frontend/wrapper/shared_kernels.h"

#include "compiler/support/text.h"

#include <ctype.h>
#include <string.h>

// One model's idea of a kernel.
typedef struct {
  Wrapper *wrapper;
  const Function *launcher;
  KernelCode code;
  const char *source; // In Triton, from its `def` on.
} Version;

// All the models of a package, read once for them all.
typedef struct Siblings {
  TorchModels models;
  Wrapper *wrappers;
  Table versions; // By launcher: one for each model, with no `source` where it has no such kernel.
} Siblings;

static void origin_note(void *user, const Expr *expr) {
  if (expr_is(expr, EXPR_CALL, "loadKernel") && expr->count > 0)
    *(const char **)user = expr->operands[0]->name;
}

// False where the model has no such kernel; what is wrong with it is for its own import to say.
static bool version_read(TorchFiles *files, Wrapper *wrapper, const char *name, Version *version) {
  *version = (Version){.wrapper = wrapper, .launcher = wrapper_function(wrapper, name)};
  const char *origin = NULL;
  Diag ignored = {0};
  stmts_visit(version->launcher ? version->launcher->body : NULL, origin_note, &origin);
  if (!origin ||
      !torch_files_kernel(wrapper->arena, files, origin, NOWHERE, &version->code, &ignored))
    return false;
  Bytes comment = token_space(version->launcher->open + 1);
  const char *source =
      strstr(arena_copy(wrapper->arena, comment.data, comment.size), "@triton.jit");
  version->source = source ? source : "";
  return true;
}

static bool code_is_same(const KernelCode *a, const KernelCode *b) {
  Bytes x = a->ptx.text.data ? a->ptx.text : a->cubin,
        y = b->ptx.text.data ? b->ptx.text : b->cubin;
  return x.size == y.size && x.size > 0 && memcmp(x.data, y.data, x.size) == 0;
}

// Variables are numbered through the whole wrapper, and paths differ, so only numbers and marks
// count.
static bool launch_is_same(const Function *a, const Function *b) {
  bool same = a->close - a->open == b->close - b->open;
  for (const Token *x = a->open, *y = b->open; same && x < a->close; x++, y++)
    same = x->kind == y->kind && (x->kind == TOKEN_WORD || x->kind == TOKEN_STRING ||
                                  (x->size == y->size && memcmp(x->at, y->at, x->size) == 0));
  return same;
}

static bool is_word_char(char c) {
  return isalnum((unsigned char)c) || c == '_' || c == '.';
}

static size_t word_count(const char *text, const char *word) {
  size_t count = 0;
  for (const char *at = text; (at = strstr(at, word)); at++)
    count += (at == text || !is_word_char(at[-1])) && !is_word_char(at[strlen(word)]);
  return count;
}

// N, if the source of `fixed` is that of `open` with the line "xnumel = N" added; otherwise NULL.
static const char *fixed_count(const Version *fixed, const Version *open) {
  const char *line = strstr(fixed->source, "\n        xnumel = ");
  const char *rest = line ? strchr(line + 1, '\n') : NULL;
  size_t before = rest ? (size_t)(line - fixed->source) : 0;
  if (!rest || strncmp(fixed->source, open->source, before) != 0 ||
      !equal(rest, open->source + before))
    return NULL;
  const char *number = strchr(line, '=') + 2;
  return isdigit((unsigned char)*number)
             ? arena_copy(fixed->wrapper->arena, number, strspn(number, "0123456789"))
             : NULL;
}

// The parameter that the code would have to read, if it was compiled for any count of rows.
static const char *count_parameter(Arena *arena, const Version *version) {
  const char *name = strstr(version->source, "def "), *open = name ? strchr(name, '(') : NULL;
  const char *count = open ? strstr(open, "xnumel") : NULL;
  if (!count)
    return NULL;
  size_t index = 0;
  for (const char *at = open; at < count; at++)
    index += *at == ',';
  return arena_format(arena, "%.*s_param_%zu", (int)(open - name - 4), name + 4, index);
}

// The code was compiled from `owner`, with a count of rows fixed that `other` leaves open.
static bool is_owner(const Version *owner, const Version *other) {
  const char *parameter = count_parameter(owner->wrapper->arena, owner);
  return owner->code.ptx.text.data && parameter && fixed_count(owner, other) &&
         word_count(owner->code.ptx.text.data, parameter) == 1;
}

static bool has_block_per_row(const Function *launcher) {
  const Stmt *first = launcher->body;
  return first && first->kind == STMT_DECLARE && equal(first->name, "grid_0") &&
         expr_is(first->expr, EXPR_NAME, "xnumel");
}

// With a block for each row, the count serves only the mask "block < N", which no launched block
// fails. If N is in no other place of the source, that one comparison is all there is to lift.
static bool ptx_repair(const Version *owner, const char *count, Source *repaired) {
  Arena *arena = owner->wrapper->arena;
  const char *ptx = owner->code.ptx.text.data, *move = strstr(ptx, ", %ctaid.x;");
  if (!move || word_count(ptx, "%ctaid.x") != 1 || !has_block_per_row(owner->launcher) ||
      word_count(owner->source, count) != 1 || word_count(owner->source, "xnumel") != 3 ||
      !strstr(owner->source, "xmask = xindex < xnumel\n"))
    return false;
  const char *block = move;
  while (block > ptx && *block != '%')
    block--;
  const char *operands = arena_format(arena, " %.*s, %s;", (int)(move - block), block, count);
  const char *found = strstr(ptx, operands), *line = found;
  while (line && line > ptx && line[-1] != '\n')
    line--;
  if (!found || strstr(found + 1, operands) || !starts_with(line, "\tsetp.lt.u32"))
    return false;
  const char *rest = found + strlen(operands);
  const char *text =
      arena_format(arena, "%.*s2147483647;%s", (int)(rest - strlen(count) - 1 - ptx), ptx, rest);
  *repaired = (Source){owner->code.ptx.name, {text, strlen(text)}};
  return true;
}

static Siblings *siblings_read(const TorchFiles *files, const Wrapper *own) {
  if (*files->siblings)
    return *files->siblings;
  Siblings *siblings = NEW(own->arena, Siblings);
  if (!torch_files_find(own->arena, files->package, &siblings->models, own->diag))
    return NULL;
  const size_t count = siblings->models.count;
  siblings->versions.arena = own->arena;
  siblings->wrappers = NEW_ARRAY(own->arena, Wrapper, count);
  Diag *ignored = NEW(own->arena, Diag);
  for (size_t i = 0; count > 1 && i < count; i++)
    wrapper_read(own->arena, siblings->models.items[i].wrapper, &siblings->wrappers[i], ignored);
  return *files->siblings = siblings;
}

static const Version *versions_read(Siblings *siblings, const char *launcher) {
  Version *versions = table_get(&siblings->versions, launcher);
  if (versions)
    return versions;
  versions = NEW_ARRAY(siblings->versions.arena, Version, siblings->models.count);
  for (size_t i = 0; i < siblings->models.count; i++)
    if (table_get(&siblings->wrappers[i].functions, launcher))
      version_read(&siblings->models.items[i], &siblings->wrappers[i], launcher, &versions[i]);
  table_put(&siblings->versions, launcher, versions);
  return versions;
}

bool launching_choose(TorchFiles *files, Wrapper *wrapper, const char *launcher,
                      Launching *launching) {
  *launching = (Launching){.wrapper = wrapper, .function = wrapper_function(wrapper, launcher)};
  Siblings *siblings = launching->function ? siblings_read(files, wrapper) : NULL;
  Version own;
  if (!siblings || siblings->models.count < 2 || !version_read(files, wrapper, launcher, &own))
    return siblings != NULL;
  const Version *versions = versions_read(siblings, launcher);
  for (size_t i = 0; i < siblings->models.count; i++) {
    const Version *other = &versions[i];
    if (!other->source || !code_is_same(&own.code, &other->code) ||
        (equal(own.source, other->source) && launch_is_same(own.launcher, other->launcher)) ||
        is_owner(&own, other))
      continue;
    *launching = (Launching){.wrapper = other->wrapper, .function = other->launcher};
    return (is_owner(other, &own) &&
            ptx_repair(other, fixed_count(other, &own), &launching->repaired)) ||
           wrapper_error(wrapper, own.launcher->parameters[-1].at,
                         "the models '%s' and '%s' have different kernels named '%s', and PyTorch "
                         "packaged the code of one for both; export each model in its own process, "
                         "with its own TORCHINDUCTOR_CACHE_DIR",
                         files->name, siblings->models.items[i].name, launcher + strlen("call_"));
  }
  return true;
}
