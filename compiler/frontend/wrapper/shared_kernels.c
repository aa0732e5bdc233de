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

static bool siblings_read(Siblings *siblings) {
  const Wrapper *own = siblings->wrapper;
  if (siblings->wrappers)
    return true;
  if (!torch_files_find(own->arena, siblings->files->package, &siblings->models, own->diag))
    return false;
  siblings->wrappers = NEW_ARRAY(own->arena, Wrapper, siblings->models.count);
  Diag *ignored = NEW(own->arena, Diag);
  for (size_t i = 0; i < siblings->models.count; i++)
    if (siblings->models.items[i].wrapper != own->source)
      wrapper_read(own->arena, siblings->models.items[i].wrapper, &siblings->wrappers[i], ignored);
  return true;
}

bool launching_choose(Siblings *siblings, const char *launcher, Launching *launching) {
  Wrapper *wrapper = siblings->wrapper;
  *launching = (Launching){.wrapper = wrapper, .function = wrapper_function(wrapper, launcher)};
  if (!launching->function || !siblings_read(siblings))
    return false;
  Version own, other;
  if (siblings->models.count < 2 || !version_read(siblings->files, wrapper, launcher, &own))
    return true;
  for (size_t i = 0; i < siblings->models.count; i++) {
    TorchFiles *files = &siblings->models.items[i];
    if (!siblings->wrappers[i].source ||
        !version_read(files, &siblings->wrappers[i], launcher, &other) ||
        !code_is_same(&own.code, &other.code) || is_owner(&own, &other) ||
        (equal(own.source, other.source) && launch_is_same(own.launcher, other.launcher)))
      continue;
    *launching = (Launching){.wrapper = other.wrapper, .function = other.launcher};
    return (is_owner(&other, &own) &&
            ptx_repair(&other, fixed_count(&other, &own), &launching->repaired)) ||
           wrapper_error(wrapper, own.launcher->parameters[-1].at,
                         "the models '%s' and '%s' have different kernels named '%s', and PyTorch "
                         "packaged the code of one for both; export each model in its own process, "
                         "with its own TORCHINDUCTOR_CACHE_DIR",
                         siblings->files->name, files->name, launcher + strlen("call_"));
  }
  return true;
}
