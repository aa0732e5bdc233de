#include "compiler/frontend/wrapper/lexer.h"

#include "compiler/support/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  const Source *source;
  const char *at, *end;
  Diag *diag;
  Directives *directives;
  bool line_start, after_pragma, after_directive;
} Lexer;

static bool lexer_error(Lexer *lexer, const char *message) {
  return diag_error(lexer->diag, (Loc){lexer->source, lexer->at}, "%s", message);
}

static const char *lexer_find(const Lexer *lexer, const char *from, const char *text, size_t size) {
  return memmem(from, (size_t)(lexer->end - from), text, size);
}

// A backslash joins the next line to this one, even with blanks after it.
static const char *after_splices(const char *at) {
  for (const char *end; *at == '\\' && *(end = at + 1 + strspn(at + 1, " \t\f\v")) == '\n';)
    at = end + 1;
  return at;
}

static bool is_comment(const char *at) {
  return *at == '/' && (*after_splices(at + 1) == '/' || *after_splices(at + 1) == '*');
}

static bool skip_comment(Lexer *lexer) {
  const char *at = after_splices(lexer->at + 1);
  if (*at == '/') {
    while (at < lexer->end && *at != '\n')
      at = after_splices(at + 1);
    lexer->at = at;
    return true;
  }
  while ((at = lexer_find(lexer, at + 1, "*", 1)))
    if (*after_splices(at + 1) == '/') {
      lexer->at = after_splices(at + 1) + 1;
      return true;
    }
  return lexer_error(lexer, "this comment never ends; the wrapper is cut short");
}

static bool is_word_char(char c) {
  return isalnum((unsigned char)c) || c == '_';
}

// These give the end of the token that starts at `at`, or NULL if it has none.

static const char *quoted_end(const Lexer *lexer, const char *at) {
  char quote = *at++;
  for (at = after_splices(at); at < lexer->end && *at != quote && *at != '\n';) {
    at = *at == '\\' && at + 1 < lexer->end ? after_splices(at + 1) : at;
    at = after_splices(at + (at < lexer->end));
  }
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
  while (is_word_char(*at) || *at == '.' || (*at == '\'' && is_word_char(at[1])) ||
         ((*at == '+' || *at == '-') && (at[-1] | 32) == 'e'))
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
  return ispunct((unsigned char)*at) && *at != '\\' ? at + 1 : NULL;
}

static const char *token_end(const Lexer *lexer, TokenKind *kind) {
  const char *at = lexer->at;
  *kind = TOKEN_STRING;
  size_t prefix = starts_with(at, "u8") ? 2 : *at == 'u' || *at == 'U' || *at == 'L';
  if (at[prefix] == 'R' && at[prefix + 1] == '"') {
    *kind = prefix ? TOKEN_CHAR : TOKEN_STRING; // Nothing reads other encodings.
    return raw_string_end(lexer, at + prefix);
  }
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

// As a compiler passes over text that need not be C++: an open quote takes the rest of its line.
static const char *loose_token_end(const Lexer *lexer) {
  TokenKind kind;
  const char *end = token_end(lexer, &kind);
  if (end || kind == TOKEN_MARK)
    return end ? end : lexer->at + 1;
  return lexer->at + strcspn(lexer->at, "\n");
}

// Without its splices, and with one space for any run of blanks and comments inside it.
static bool directive_read(Lexer *lexer, Text *line) {
  for (bool spaced = false; (lexer->at = after_splices(lexer->at)) < lexer->end;) {
    const char *at = lexer->at;
    if (*at == '\n')
      break;
    if (is_comment(at) || isspace((unsigned char)*at)) {
      spaced = line->size > 0;
      if (*at != '/')
        lexer->at++;
      else if (!skip_comment(lexer))
        return false;
      continue;
    }
    lexer->at = loose_token_end(lexer);
    text_add(line, spaced ? " " : "");
    text_add_bytes(line, at, (size_t)(lexer->at - at));
    spaced = false;
  }
  return true;
}

static bool directive_run(Lexer *lexer) {
  Loc loc = {lexer->source, lexer->at};
  Text line = {.arena = lexer->directives->macros.arena};
  lexer->at += *lexer->at == '#' ? 1 : strlen("%:");
  if (!directive_read(lexer, &line))
    return false;
  bool is_pragma = starts_with(text_string(&line), "pragma ");
  lexer->after_pragma |= is_pragma;
  lexer->after_directive |= !is_pragma;
  const char *fault = directive_apply(lexer->directives, text_string(&line));
  return !fault || diag_error(lexer->diag, loc, "%s", fault);
}

static bool skip_space(Lexer *lexer) {
  for (bool ok = true; ok;) {
    const char *at = lexer->at;
    bool is_dead = lexer->directives->state == CODE_DEAD && at < lexer->end;
    if (isspace((unsigned char)*at)) {
      lexer->line_start |= *at == '\n';
      lexer->at++;
    } else if (after_splices(at) > at &&
               (is_dead || at == lexer->source->text.data || isspace((unsigned char)at[-1]) ||
                isspace((unsigned char)*after_splices(at)))) {
      lexer->at = after_splices(at);
    } else if (is_comment(at)) {
      ok = skip_comment(lexer);
    } else if (lexer->line_start && (*at == '#' || starts_with(at, "%:"))) {
      ok = directive_run(lexer);
    } else if (is_dead) {
      lexer->at = loose_token_end(lexer);
      lexer->line_start = false;
    } else {
      return true;
    }
  }
  return false;
}

static const char *token_fault(const char *at, TokenKind kind) {
  if (after_splices(at) > at)
    return "unsupported line splice, which may cut a token in two; join the lines";
  return kind == TOKEN_MARK ? "this character is not C++" : "this literal never ends";
}

bool lex_file(Arena *arena, const Source *source, Tokens *tokens, Directives *directives,
              Diag *diag) {
  const char *text = source->text.data;
  Lexer lexer = {source, text, text + source->text.size, diag, directives, .line_start = true};
  PUSH(arena, tokens, (Token){.at = text, .kind = TOKEN_MARK});
  while (skip_space(&lexer)) {
    if (lexer.at == lexer.end) {
      PUSH(arena, tokens, (Token){.at = lexer.end, .kind = TOKEN_END});
      return directives->open.count == 0 ||
             lexer_error(&lexer, "an #if has no #endif; the wrapper is cut short");
    }
    if (tokens->count > MAX_TOKENS)
      return diag_error(diag, (Loc){source, lexer.at}, "the wrapper is past the limit of %d tokens",
                        MAX_TOKENS);
    TokenKind kind;
    const char *end = token_end(&lexer, &kind);
    if (!end)
      return lexer_error(&lexer, token_fault(lexer.at, kind));
    PUSH(arena, tokens,
         (Token){lexer.at, (uint32_t)(end - lexer.at), (uint8_t)kind, lexer.after_pragma,
                 lexer.after_directive, directives->state == CODE_UNKNOWN});
    lexer.at = end;
    lexer.line_start = lexer.after_pragma = lexer.after_directive = false;
  }
  return false;
}

bool lex(Arena *arena, const Source *source, Tokens *tokens, Diag *diag) {
  return lex_file(arena, source, tokens, &(Directives){.macros = {.arena = arena}}, diag);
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

// escape = octal{1,3} | "x" hexadecimal+ | any other character
static char escape_take(const char **at) {
  static const char letters[] = "abfnrtv", controls[] = "\a\b\f\n\r\t\v";
  const char *start = *at;
  bool is_hexadecimal = *start == 'x';
  size_t count =
      strspn(start + is_hexadecimal, is_hexadecimal ? "0123456789abcdefABCDEF" : "01234567");
  if (count == 0) {
    const char *letter = strchr(letters, *(*at)++);
    return *(letter ? &controls[letter - letters] : start);
  }
  count = !is_hexadecimal && count > 3 ? 3 : count;
  *at += is_hexadecimal + count;
  char digits[4] = {0};
  size_t kept = is_hexadecimal && count > 2 ? 2 : count;
  memcpy(digits, *at - kept, kept);
  return (char)strtol(digits, NULL, is_hexadecimal ? 16 : 8);
}

const char *token_string(Arena *arena, const Token *token) {
  if (token->at[0] == 'R') {
    size_t open = strcspn(token->at, "(") + 1;
    return arena_copy(arena, token->at + open, token->size - 2 * open + 1);
  }
  char *value = arena_alloc(arena, token->size, 1), *to = value;
  for (const char *at = token->at + 1; (at = after_splices(at)) < token->at + token->size - 1;) {
    *to = *at++;
    if (*to == '\\') {
      at = after_splices(at);
      *to = escape_take(&at);
    }
    to++;
  }
  return value;
}
