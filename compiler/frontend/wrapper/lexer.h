// Splits the wrapper's C++ into tokens. Comments, preprocessor lines and dead code stay reachable
// as the space before each token.
#ifndef WRAPPER_LEXER_H
#define WRAPPER_LEXER_H

#include "compiler/frontend/wrapper/directives.h"

typedef enum {
  TOKEN_END,
  TOKEN_WORD,
  TOKEN_NUMBER,
  TOKEN_STRING,
  TOKEN_CHAR,
  TOKEN_MARK
} TokenKind;

typedef struct {
  const char *at;
  uint32_t size;
  uint8_t kind;
  bool after_pragma, after_directive; // The second is for any other preprocessor line.
  bool conditional;                   // Under an #if that cannot be decided.
} Token;

#define MAX_TOKENS 4000000 // A Llama of 30 layers has 100,000.

// Between a token of size 0 at the start of the text and one of kind TOKEN_END.
typedef LIST(Token) Tokens;

bool lex(Arena *arena, const Source *source, Tokens *tokens, Diag *diag);
// The same, adding what its preprocessor lines say to `directives`.
bool lex_file(Arena *arena, const Source *source, Tokens *tokens, Directives *directives,
              Diag *diag);
bool token_is(const Token *token, const char *text);
bool token_is_listed(const Token *token, const char *const *list); // The list ends with NULL.
#define token_in(token, ...) token_is_listed(token, (const char *const[]){__VA_ARGS__, NULL})
// The blanks and comments between a token and the one before.
Bytes token_space(const Token *token);
// The value of a string literal.
const char *token_string(Arena *arena, const Token *token);

#endif
