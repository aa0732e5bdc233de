// Splits PTX text into tokens, dropping comments.
#ifndef PTX_LEX_H
#define PTX_LEX_H

#include "compiler/support/diag.h"

typedef enum {
  PTX_END,
  PTX_WORD,   // ld, %r1, $L__BB0_2
  PTX_DOTTED, // .reg, .L2::cache_hint, .x
  PTX_NUMBER, // 12, 0x1F, 0f3F800000, 9.0
  PTX_STRING,
  PTX_PUNCTUATION, // One character.
} PtxTokenKind;

// The comments "// aotp:wait" and "// aotp:launch_dependents" of built-in kernels.
enum { PTX_MARK_WAIT = 1, PTX_MARK_LAUNCH = 2 };

typedef struct {
  const char *at;
  uint32_t symbol; // What a word names; set by the parser. 0 for none.
  unsigned size : 26;
  unsigned kind : 3;
  unsigned spaced : 1; // Space or a comment comes before it.
  unsigned marks : 2;  // Those that come before it.
} PtxToken;

// The tokens, the last of them PTX_END; NULL on failure.
PtxToken *ptx_lex(Arena *arena, const Source *source, Diag *diag);

bool ptx_token_is(const PtxToken *token, const char *text);
// `choices` is split by '|', and one that ends in '*' is a prefix: ".shared*|.local".
bool ptx_token_in(const PtxToken *token, const char *choices);
// False for anything but an integer that fits.
bool ptx_token_integer(const PtxToken *token, uint64_t *value);
Bytes ptx_token_bytes(const PtxToken *token);

// For "%.*s" in a message; cut short.
#define PTX_TOKEN_TEXT(token) ((token)->size < 200 ? (int)(token)->size : 200), (token)->at

#endif
