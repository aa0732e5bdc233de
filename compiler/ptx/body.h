// A parsed module as the rest of this folder sees it: statements over tokens, with names resolved.
#ifndef PTX_BODY_H
#define PTX_BODY_H

#include "compiler/ptx/lex.h"
#include "compiler/ptx/ptx.h"
#include "compiler/support/table.h"
#include "compiler/support/text.h"

typedef struct {
  const PtxToken *first, *end;
} PtxSpan;

typedef enum {
  PTX_NO_SPACE, // A generic address, or a function.
  PTX_REGISTER,
  PTX_PARAMETER,
  PTX_LOCAL,
  PTX_SHARED,
  PTX_CONSTANT,
  PTX_GLOBAL,
} PtxSpace;

typedef struct {
  const PtxToken *name;
  PtxSpace space;
  uint32_t element_bytes; // 0 for a predicate.
  uint64_t size_bytes;
  PtxSpan initializer;
  bool is_function;
  bool names_a_file; // A string that only tells a failed assertion its source file.
  size_t definition; // Of a function: 1 + its index, or 0 where it is only declared.
} PtxSymbol;

typedef LIST(uint32_t) PtxSymbolIds;

typedef struct {
  const PtxToken *name;
  bool is_entry;
  size_t entry; // Its index in the module's entries.
  PtxSymbolIds params, results;
  unsigned marks; // All that its body holds.
} PtxFunction;

typedef enum {
  PTX_DIRECTIVE,
  PTX_DECLARATION,
  PTX_HEAD, // Of a function, up to its body.
  PTX_OPEN,
  PTX_CLOSE,
  PTX_LABEL,
  PTX_INSTRUCTION,
  PTX_MARK, // `span.first->marks` says which.
} PtxStatementKind;

typedef struct {
  PtxSpan span; // Without the ';' or ':' that ends it.
  PtxStatementKind kind;
  uint32_t function; // 1 + the index of the function that it is part of, or 0.
} PtxStatement;

// Something in the module that older architectures lack.
typedef struct {
  int architecture; // The first that has it.
  bool specific;    // It is only in the module's own target, suffix included.
  bool rewritable;
  const char *topic; // Such as "bf16 arithmetic".
  const char *name;  // Such as "add.rn.bf16x2".
  const PtxStatement *statement;
  bool obsolete; // The reverse: `architecture` is the first that lacks it.
} PtxNeed;

// Debug directives are left out.
typedef struct PtxBody {
  LIST(PtxStatement) statements;
  LIST(PtxSymbol) symbols; // The first is a placeholder.
  LIST(PtxFunction) functions;
  const PtxToken *texture_mode; // An option of .target, or NULL.
  Table entries;                // By name.
  LIST(PtxNeed) needs;          // The first place of each kind.
} PtxBody;

#define PTX_MAX_OPERANDS 16

// @!%p1 ld.global.v2.b32 {%r1, %r2}, [%rd1 + 8]
typedef struct {
  PtxSpan guard; // "!%p1"; empty where there is none.
  const PtxToken *opcode;
  PtxSpan modifiers;
  PtxSpan operands[PTX_MAX_OPERANDS];
  size_t operand_count;
} PtxInstruction;

// Takes a statement that the parser accepted.
PtxInstruction ptx_instruction(const PtxStatement *statement);
// The first modifier among `choices` (as for ptx_token_in), or NULL.
const PtxToken *ptx_modifier(const PtxInstruction *instruction, const char *choices);
// The opcode with its modifiers, cut short.
const char *ptx_instruction_name(Arena *arena, const PtxInstruction *instruction);
// Takes the part of `rest` before its first comma outside brackets, and drops that comma.
PtxSpan ptx_span_next(PtxSpan *rest);
// What is between the span's outer brackets; itself where it has none.
PtxSpan ptx_span_inside(PtxSpan span);
// As written, with one space for each gap.
void ptx_span_print(Text *text, PtxSpan span);
// PTX_NO_SPACE for a token that names none.
PtxSpace ptx_token_space(const PtxToken *token);
// Of a type such as .f32 or .bf16x2; 0 for anything else.
uint32_t ptx_type_bytes(const PtxToken *token);

#endif
