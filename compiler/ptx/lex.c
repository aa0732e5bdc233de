#include "compiler/ptx/lex.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define MAX_TEXT_MIB 64
#define MAX_TOKENS 16000000

typedef struct {
  const Source *source;
  const char *at, *end;
  Diag *diag;
} Lexer;

static bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

static bool is_word_part(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$';
}

static bool is_space(char c) {
  return c == ' ' || (c >= '\t' && c <= '\r') || c == '\032'; // DOS ends files with the last.
}

static bool lexer_sees(const Lexer *lexer, const char pair[2]) {
  return lexer->end - lexer->at >= 2 && lexer->at[0] == pair[0] && lexer->at[1] == pair[1];
}

static unsigned comment_marks(const char *at, const char *end) {
  while (at < end && is_space(*at))
    at++;
  while (at < end && is_space(end[-1]))
    end--;
  PtxToken text = {.at = at, .size = (unsigned)(end - at)};
  if (ptx_token_is(&text, "aotp:wait"))
    return PTX_MARK_WAIT;
  return ptx_token_is(&text, "aotp:launch_dependents") ? PTX_MARK_LAUNCH : 0;
}

// "#" "line"? number string number*, to the end of its line. NULL for anything else.
static const char *line_marker_end(const char *at, const char *end) {
  const char *newline = memchr(at, '\n', (size_t)(end - at));
  end = newline ? newline : end;
  const char *open = memchr(at, '"', (size_t)(end - at));
  const char *close = open ? memchr(open + 1, '"', (size_t)(end - open - 1)) : NULL;
  if (!close)
    return NULL;
  at += 1 + strspn(at + 1, " \t");
  at += strncmp(at, "line", strlen("line")) == 0 ? strlen("line") : 0;
  at += strspn(at, " \t");
  if (!is_digit(*at) || at + strspn(at, "0123456789 \t") != open)
    return NULL;
  for (at = close + 1; at < end && (is_digit(*at) || is_space(*at));)
    at++;
  return at == end ? end : NULL;
}

static bool skip_space(Lexer *lexer, PtxToken *token) {
  for (;; token->spaced = true) {
    size_t left = (size_t)(lexer->end - lexer->at);
    if (left && is_space(*lexer->at)) {
      lexer->at++;
    } else if (lexer_sees(lexer, "//")) {
      const char *end = memchr(lexer->at, '\n', left);
      end = end ? end : lexer->end;
      token->marks |= comment_marks(lexer->at + 2, end);
      lexer->at = end;
    } else if (left && *lexer->at == '#') {
      const char *end = line_marker_end(lexer->at, lexer->end);
      if (!end)
        return diag_error(lexer->diag, (Loc){lexer->source, lexer->at},
                          "ptxas takes no preprocessor line but '#line NUMBER \"FILE\"'; run the "
                          "file through cpp first");
      lexer->at = end;
    } else if (lexer_sees(lexer, "/*")) {
      Loc start = {lexer->source, lexer->at};
      for (lexer->at += 2; !lexer_sees(lexer, "*/"); lexer->at++)
        if (lexer->at == lexer->end)
          return diag_error(lexer->diag, start, "this comment is never closed");
      lexer->at += 2;
    } else {
      return true;
    }
  }
}

// To ptxas, a backslash or a line's end is a byte like any other.
static bool scan_string(Lexer *lexer) {
  const size_t left = (size_t)(lexer->end - lexer->at);
  const char *close = memchr(lexer->at, '"', strnlen(lexer->at, left));
  if (!close)
    return diag_error(lexer->diag, (Loc){lexer->source, lexer->at - 1},
                      "this string is never closed");
  lexer->at = close + 1;
  return true;
}

static void scan_word(Lexer *lexer, PtxTokenKind kind) {
  while (lexer->at < lexer->end) {
    if (is_word_part(*lexer->at) || (kind == PTX_NUMBER && *lexer->at == '.'))
      lexer->at++;
    else if (kind == PTX_DOTTED && lexer_sees(lexer, "::"))
      lexer->at += 2;
    else
      break;
  }
}

static bool scan_token(Lexer *lexer, PtxToken *token) {
  *token = (PtxToken){0};
  if (!skip_space(lexer, token))
    return false;
  token->at = lexer->at;
  if (lexer->at == lexer->end)
    return true;
  char c = *lexer->at++;
  if (c == '"') {
    token->kind = PTX_STRING;
    if (!scan_string(lexer))
      return false;
  } else if (c == '.' || c == '%' || is_word_part(c)) {
    token->kind = c == '.' ? PTX_DOTTED : is_digit(c) ? PTX_NUMBER : PTX_WORD;
    scan_word(lexer, token->kind);
  } else if (c && strchr(",;:(){}[]<>@!|+-*/&^~?=", c)) {
    token->kind = PTX_PUNCTUATION;
  } else {
    return diag_error(lexer->diag, (Loc){lexer->source, token->at},
                      "byte 0x%02x has no meaning in PTX; give PTX text as a compiler writes it",
                      (unsigned char)c);
  }
  token->size = (unsigned)(lexer->at - token->at);
  return true;
}

// Counts the tokens, and stores them unless `tokens` is NULL. 0 on failure.
static size_t scan_all(const Source *source, PtxToken *tokens, Diag *diag) {
  const char *text = source->text.data;
  Lexer lexer = {source, text, text + source->text.size, diag};
  if (source->text.size && !lexer.end[-1]) // NVRTC counts its terminator.
    lexer.end--;
  for (size_t count = 0; count < MAX_TOKENS; count++) {
    PtxToken token;
    if (!scan_token(&lexer, &token))
      return 0;
    if (tokens)
      tokens[count] = token;
    if (token.kind == PTX_END)
      return count + 1;
  }
  diag_file_error(diag, source->name, "a PTX file may hold %d tokens at most; split it",
                  MAX_TOKENS);
  return 0;
}

PtxToken *ptx_lex(Arena *arena, const Source *source, Diag *diag) {
  if (source->text.size >= (size_t)MAX_TEXT_MIB << 20) {
    diag_file_error(diag, source->name, "a PTX file must be under %d MiB; split it", MAX_TEXT_MIB);
    return NULL;
  }
  size_t count = scan_all(source, NULL, diag);
  if (!count)
    return NULL;
  PtxToken *tokens = NEW_ARRAY(arena, PtxToken, count);
  scan_all(source, tokens, diag);
  return tokens;
}

bool ptx_token_is(const PtxToken *token, const char *text) {
  return strlen(text) == token->size && memcmp(token->at, text, token->size) == 0;
}

bool ptx_token_in(const PtxToken *token, const char *choices) {
  for (const char *at = choices;; at++) {
    size_t same = 0;
    while (same < token->size && at[same] != '|' && at[same] == token->at[same])
      same++;
    at += same;
    if (*at == '*' || (same == token->size && same && (*at == '|' || !*at)))
      return true;
    at = strchr(at, '|');
    if (!at)
      return false;
  }
}

bool ptx_token_integer(const PtxToken *token, uint64_t *value) {
  char text[72] = {0};
  if (token->kind != PTX_NUMBER || token->size >= sizeof text)
    return false;
  memcpy(text, token->at, token->size);
  bool binary = ptx_token_in(token, "0b*|0B*");
  char *end;
  errno = 0;
  *value = strtoull(binary ? text + 2 : text, &end, binary ? 2 : 0);
  return !errno && !end[*end == 'U'];
}

Bytes ptx_token_bytes(const PtxToken *token) {
  return (Bytes){token->at, token->size};
}
