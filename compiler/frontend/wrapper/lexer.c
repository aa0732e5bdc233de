#include "compiler/frontend/wrapper/lexer.h"

#include <ctype.h>
#include <string.h>

typedef struct {
  const Source *source;
  const char *at, *end;
  Diag *diag;
  bool line_start, after_directive;
} Lexer;

static bool lexer_error(Lexer *lexer, const char *message) {
  return diag_error(lexer->diag, (Loc){lexer->source, lexer->at}, "%s", message);
}

static const char *lexer_find(const Lexer *lexer, const char *from, const char *text, size_t size) {
  return memmem(from, (size_t)(lexer->end - from), text, size);
}

// A backslash joins the next line to this one.
static void skip_line(Lexer *lexer) {
  do {
    const char *newline = lexer_find(lexer, lexer->at + 1, "\n", 1);
    lexer->at = newline ? newline : lexer->end;
  } while (lexer->at < lexer->end && lexer->at[-1] == '\\');
}

static bool skip_space(Lexer *lexer) {
  for (;;) {
    const char *at = lexer->at;
    if (isspace((unsigned char)*at)) {
      lexer->line_start |= *at == '\n';
      lexer->at++;
    } else if ((at[0] == '/' && at[1] == '/') || (*at == '#' && lexer->line_start)) {
      lexer->after_directive |= *at == '#';
      skip_line(lexer);
    } else if (at[0] == '/' && at[1] == '*') {
      const char *close = lexer_find(lexer, at + 2, "*/", 2);
      if (!close)
        return lexer_error(lexer, "this comment never ends; the wrapper is cut short");
      lexer->at = close + 2;
    } else {
      return true;
    }
  }
}

static bool is_word_char(char c) {
  return isalnum((unsigned char)c) || c == '_';
}

// These give the end of the token that starts at `at`, or NULL if it has none.

static const char *quoted_end(const Lexer *lexer, const char *at) {
  char quote = *at++;
  for (; at < lexer->end && *at != quote && *at != '\n'; at++)
    at += *at == '\\';
  return at < lexer->end && *at == quote ? at + 1 : NULL;
}

// R"tag( ... )tag"
static const char *raw_string_end(const Lexer *lexer, const char *at) {
  char close[20] = ")";
  size_t tag_size = strcspn(at + 2, "(");
  if (tag_size > 16 || at[2 + tag_size] != '(')
    return NULL;
  memcpy(close + 1, at + 2, tag_size);
  close[1 + tag_size] = '"';
  const char *found = lexer_find(lexer, at + 3 + tag_size, close, tag_size + 2);
  return found ? found + tag_size + 2 : NULL;
}

static const char *number_end(const char *at) {
  while (is_word_char(*at) || *at == '.' || ((*at == '+' || *at == '-') && (at[-1] | 32) == 'e'))
    at++;
  return at;
}

static const char *word_end(const char *at) {
  while (is_word_char(*at))
    at++;
  return at;
}

static const char *mark_end(const char *at) {
  static const char pairs[] = "::-><<>><=>===!=&&||++--+=-=*=/=%=&=|=^=";
  for (const char *pair = pairs; *pair; pair += 2)
    if (at[0] == pair[0] && at[1] == pair[1])
      return at + 2;
  return ispunct((unsigned char)*at) ? at + 1 : NULL;
}

static const char *token_end(const Lexer *lexer, TokenKind *kind) {
  const char *at = lexer->at;
  *kind = TOKEN_STRING;
  if (at[0] == 'R' && at[1] == '"')
    return raw_string_end(lexer, at);
  if (*at == '"' || *at == '\'') {
    *kind = *at == '"' ? TOKEN_STRING : TOKEN_CHAR;
    return quoted_end(lexer, at);
  }
  *kind = TOKEN_NUMBER;
  if (isdigit((unsigned char)at[*at == '.']))
    return number_end(at);
  *kind = is_word_char(*at) ? TOKEN_WORD : TOKEN_MARK;
  return *kind == TOKEN_WORD ? word_end(at) : mark_end(at);
}

bool lex(Arena *arena, const Source *source, Tokens *tokens, Diag *diag) {
  const char *text = source->text.data;
  Lexer lexer = {source, text, text + source->text.size, diag, true, false};
  PUSH(arena, tokens, (Token){.at = text, .kind = TOKEN_MARK});
  while (skip_space(&lexer)) {
    if (lexer.at == lexer.end) {
      PUSH(arena, tokens, (Token){.at = lexer.end, .kind = TOKEN_END});
      return true;
    }
    if (tokens->count > MAX_TOKENS)
      return diag_error(diag, (Loc){source, lexer.at}, "the wrapper is past the limit of %d tokens",
                        MAX_TOKENS);
    TokenKind kind;
    const char *end = token_end(&lexer, &kind);
    if (!end)
      return lexer_error(&lexer, kind == TOKEN_MARK ? "this character is not C++"
                                                    : "this literal never ends");
    PUSH(arena, tokens,
         (Token){lexer.at, (uint32_t)(end - lexer.at), (uint8_t)kind, lexer.after_directive});
    lexer.at = end;
    lexer.line_start = lexer.after_directive = false;
  }
  return false;
}

bool token_is(const Token *token, const char *text) {
  return token->at[0] == text[0] && strlen(text) == token->size &&
         memcmp(token->at, text, token->size) == 0;
}

bool token_is_listed(const Token *token, const char *const *list) {
  while (*list && !token_is(token, *list))
    list++;
  return *list != NULL;
}

Bytes token_space(const Token *token) {
  const char *start = token[-1].at + token[-1].size;
  return (Bytes){start, (size_t)(token->at - start)};
}

const char *token_string(Arena *arena, const Token *token) {
  if (token->at[0] == 'R') {
    size_t open = strcspn(token->at, "(") + 1;
    return arena_copy(arena, token->at + open, token->size - 2 * open + 1);
  }
  char *value = arena_alloc(arena, token->size, 1), *to = value;
  for (const char *at = token->at + 1; at < token->at + token->size - 1; at++) {
    bool escaped = *at == '\\';
    at += escaped;
    *to++ = (char)(escaped && *at == 'n' ? '\n' : escaped && *at == 't' ? '\t' : *at);
  }
  return value;
}
