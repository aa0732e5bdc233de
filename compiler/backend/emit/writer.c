#include "compiler/backend/emit/writer.h"

#include <string.h>

#define LINE_COLUMNS 100

void write_line(Writer *w, const char *format, ...) {
  va_list args;
  va_start(args, format);
  text_format(&w->text, "%*s%s\n", 2 * w->indent, "", arena_vformat(w->arena, format, args));
  va_end(args);
}

void write_blank(Writer *w) {
  const char *end = w->text.data + w->text.size;
  if (w->text.size >= 2 && end[-2] != '\n' && end[-2] != '{')
    text_add(&w->text, "\n");
}

void write_open(Writer *w, const char *head) {
  write_line(w, "%s {", head);
  w->indent++;
}

void write_close(Writer *w) {
  w->indent--;
  write_line(w, "}");
}

void write_list(Writer *w, const char *head, const Strings *items, const char *tail) {
  size_t line_start = w->text.size;
  text_format(&w->text, "%*s%s", 2 * w->indent, "", head);
  for (size_t i = 0; i < items->count; i++) {
    const char *after = i + 1 < items->count ? "," : tail;
    size_t end = w->text.size - line_start + 1 + strlen(items->items[i]) + strlen(after);
    if (i > 0 && end > LINE_COLUMNS) {
      line_start = w->text.size + 1;
      text_format(&w->text, "\n%*s", 2 * w->indent + 4, "");
    } else if (i > 0) {
      text_add(&w->text, " ");
    }
    text_format(&w->text, "%s%s", items->items[i], after);
  }
  text_format(&w->text, "%s\n", items->count ? "" : tail);
}

size_t size_slot(const Writer *w, Sym variable) {
  return variable->id < w->size_slot_count ? w->size_slots[variable->id] - 1 : SIZE_MAX;
}

const char *function_name(const Writer *w, const char *role) {
  const Model *model = w->program->model;
  return model->is_method ? arena_format(w->arena, "aotp_this_%s_%s", role, model->source_name)
                          : arena_format(w->arena, "aotp_this_%s", role);
}
