#include "compiler/frontend/manifest/tuning.h"

#include "compiler/support/text.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#define HEADING "aoti-package tuning "
#define VERSION "1"
#define SEPARATOR " = "
#define BLANKS " \t\r"
#define REMEDY "package the model without --tuning, build it, and run its runner with --tune again"

typedef struct {
  Arena *arena;
  Models *models;
  Diag *diag;
  Loc loc;              // Of the line at hand.
  const char *identity; // Of the last header, as text; or NULL.
} Reader;

static bool is_for(const Reader *r, const Model *model) {
  return equal(r->identity, arena_format(r->arena, "%016" PRIx64, model_file_identity(model)));
}

// header: "aoti-package tuning" version identity
static bool header_read(Reader *r, const char *rest) {
  if (!starts_with(rest, VERSION " "))
    return diag_error(r->diag, r->loc,
                      "this tool reads version " VERSION " of the format; " REMEDY);
  r->identity = rest + strlen(VERSION " ");
  for (size_t i = 0; i < r->models->count; i++)
    if (is_for(r, &r->models->items[i]))
      return true;
  return diag_error(r->diag, r->loc,
                    "it was made for another model, or another export of this one; " REMEDY);
}

// variant: kernel ("/" digit+)?
static bool has_variant(const Model *model, const char *variant) {
  size_t size = strcspn(variant, "/");
  const char *splits = variant + size;
  if (*splits && (!splits[1] || splits[1 + strspn(splits + 1, "0123456789")]))
    return false;
  for (size_t i = 0; i < model->kernels.count; i++)
    if (!strncmp(model->kernels.items[i].name, variant, size) &&
        !model->kernels.items[i].name[size])
      return true;
  return false;
}

// The rows stay sorted by their work.
static void row_add(Arena *arena, Model *model, aotp_tuning_info row) {
  size_t at = model->tuning.count;
  while (at > 0 && strcmp(model->tuning.items[at - 1].work, row.work) >= 0)
    at--;
  if (at == model->tuning.count || !equal(model->tuning.items[at].work, row.work)) {
    PUSH(arena, &model->tuning, row);
    memmove(model->tuning.items + at + 1, model->tuning.items + at,
            (model->tuning.count - 1 - at) * sizeof row);
  }
  model->tuning.items[at] = row;
}

// row: work " = " variant
static bool row_read(Reader *r, char *line) {
  char *equals = strrchr(line, '=');
  if (!r->identity)
    return diag_error(r->diag, r->loc,
                      "this is no tuning file; give one that the runner's --tune wrote");
  if (!equals || equals == line || !starts_with(equals - 1, SEPARATOR))
    return diag_error(r->diag, r->loc, "expected WORK" SEPARATOR "VARIANT");
  equals[-1] = '\0';
  const aotp_tuning_info row = {line, equals + 2 + strspn(equals + 2, BLANKS)};
  for (Model *model = r->models->items; model < r->models->items + r->models->count; model++) {
    if (!is_for(r, model))
      continue;
    if (!has_variant(model, row.variant))
      return diag_error(r->diag, r->loc,
                        "'%s' has no kernel '%s', as another version of the tool or other options "
                        "were used; " REMEDY,
                        model->name, row.variant);
    if (model->tuning.count == TUNING_MAX_ROWS)
      return diag_error(r->diag, r->loc, "a model may have at most %d rows", TUNING_MAX_ROWS);
    row_add(r->arena, model, row);
  }
  return true;
}

// Files may have been joined, so any line may start with a byte-order mark.
bool tuning_parse(Arena *arena, const Source *source, Models *models, Diag *diag) {
  Reader r = {arena, models, diag, {source, NULL}, NULL};
  char *copy = arena_copy(arena, source->text.data, source->text.size), *rest = copy;
  if (strlen(copy) < source->text.size)
    return diag_error(diag, r.loc,
                      "it is no UTF-8 text; give a file that the runner's --tune wrote");
  for (char *line; (line = strsep(&rest, "\n"));) {
    line += starts_with(line, "\xef\xbb\xbf") ? 3 : 0;
    line += strspn(line, BLANKS);
    for (size_t size = strlen(line); size > 0 && strchr(BLANKS, line[size - 1]);)
      line[--size] = '\0';
    r.loc.at = source->text.data + (line - copy);
    if (*line && *line != '#' &&
        !(starts_with(line, HEADING) ? header_read(&r, line + strlen(HEADING))
                                     : row_read(&r, line)))
      return false;
  }
  return r.identity || diag_error(diag, (Loc){source, NULL},
                                  "it is empty; give a file that the runner's --tune wrote");
}

bool tuning_read(Arena *arena, const char *path, Models *models, Diag *diag) {
  FILE *file = fopen(path, "rbe");
  char *text = arena_alloc(arena, TUNING_MAX_BYTES + 2, 1);
  size_t size = file ? fread(text, 1, TUNING_MAX_BYTES + 1, file) : 0;
  bool ok =
      (file && !ferror(file)) || diag_file_error(diag, path, "cannot read it: %s", strerror(errno));
  if (file)
    fclose(file);
  if (size > TUNING_MAX_BYTES)
    return diag_file_error(diag, path, "it is larger than the limit of %" PRIu64 " MiB",
                           TUNING_MAX_BYTES / MIB);
  return ok && tuning_parse(arena, &(Source){path, {text, size}}, models, diag);
}
