#include "compiler/project/identifiers.h"

#include <ctype.h>
#include <string.h>

static const char *skip_word(const char *at) {
  while (isalnum((unsigned char)*at) || *at == '_')
    at++;
  return at;
}

// An unmatched quote, as in an #error line, ends with its line.
static const char *skip_literal(const char *at) {
  char quote = *at++;
  while (*at && *at != quote && *at != '\n')
    at += at[0] == '\\' && at[1] ? 2 : 1;
  return *at ? at + 1 : at;
}

static const char *skip_comment(const char *at) {
  while (*at && (at[0] != '*' || at[1] != '/'))
    at++;
  return *at ? at + 2 : at;
}

Bytes identifier_next(const char *at) {
  while (*at) {
    if (isalpha((unsigned char)*at) || *at == '_')
      return (Bytes){at, (size_t)(skip_word(at) - at)};
    if (isdigit((unsigned char)*at))
      at = skip_word(at);
    else if (*at == '"' || *at == '\'')
      at = skip_literal(at);
    else if (at[0] == '/' && at[1] == '/')
      at = strchrnul(at, '\n');
    else if (at[0] == '/' && at[1] == '*')
      at = skip_comment(at + 2);
    else
      at++;
  }
  return (Bytes){0};
}

bool identifier_is(Bytes identifier, const char *name) {
  return identifier.size == strlen(name) && memcmp(identifier.data, name, identifier.size) == 0;
}
