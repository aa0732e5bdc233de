#include "compiler/support/diag.h"

#include <string.h>

size_t loc_line(Loc loc) {
  if (!loc.source || !loc.at)
    return 0;
  size_t line = 1;
  for (const char *at = loc.source->text.data; at < loc.at; at++)
    line += *at == '\n';
  return line;
}

static void diag_locate(Diag *diag, Loc loc) {
  const char *text = loc.source->text.data, *end = text + loc.source->text.size;
  const char *start = loc.at;
  while (start > text && start[-1] != '\n')
    start--;
  diag->line = loc_line(loc);
  diag->column = (size_t)(loc.at - start) + 1;
  size_t half = sizeof diag->excerpt / 2;
  diag->caret = diag->column - 1 < half ? diag->column - 1 : half;
  start = loc.at - diag->caret;
  for (size_t i = 0; i + 1 < sizeof diag->excerpt && start + i < end; i++) {
    if (start[i] == '\n' || start[i] == '\r')
      break;
    diag->excerpt[i] = (char)(start[i] == '\t' ? ' ' : start[i]);
  }
}

PRINTF_LIKE(3, 0) static void diag_record(Diag *diag, Loc loc, const char *format, va_list args) {
  if (diag->failed)
    return;
  diag->failed = true;
  vsnprintf(diag->message, sizeof diag->message, format, args);
  if (!loc.source)
    return;
  snprintf(diag->file, sizeof diag->file, "%s", loc.source->name);
  if (loc.at)
    diag_locate(diag, loc);
}

bool diag_error(Diag *diag, Loc loc, const char *format, ...) {
  va_list args;
  va_start(args, format);
  diag_record(diag, loc, format, args);
  va_end(args);
  return false;
}

bool diag_file_error(Diag *diag, const char *file, const char *format, ...) {
  va_list args;
  va_start(args, format);
  diag_record(diag, (Loc){&(Source){.name = file}, NULL}, format, args);
  va_end(args);
  return false;
}

static void print_plain(const char *text, FILE *stream) {
  for (; *text; text++) {
    bool control = ((unsigned char)*text < ' ' && *text != '\n') || *text == '\x7f';
    fputc(control ? '?' : *text, stream);
  }
}

void diag_print(const Diag *diag, FILE *stream) {
  print_plain(diag->file[0] ? diag->file : "aoti-package", stream);
  if (diag->line)
    fprintf(stream, ":%zu:%zu", diag->line, diag->column);
  fputs(": error: ", stream);
  print_plain(diag->message, stream);
  fputc('\n', stream);
  if (!diag->line)
    return;
  fputs("  ", stream);
  print_plain(diag->excerpt, stream);
  fprintf(stream, "\n  %*s^\n", (int)diag->caret, "");
}
