// Shared by the files that turn C++ into PTX. They parse and emit in one pass, and inline every
// call. A vector is one register in each of a group of threads, which all compute the scalars.
//
// The first error moves `token` to an end for good, so that parsing unwinds with no checks.
#ifndef CPU_TRANSLATOR_H
#define CPU_TRANSLATOR_H

#include "compiler/frontend/cpu/step.h"

#define MAX_CALL_ARGS 8
#define TEMPLATE_NUMBERS 3

typedef struct {
  const char *name;
  size_t count;
  struct {
    const char *name;
    aotp_dtype dtype; // 0: that of the template's argument.
  } fields[3];
} Record;

typedef enum { TYPE_VOID, TYPE_AUTO, TYPE_NUMBER, TYPE_RECORD, TYPE_LAMBDA } TypeKind;

typedef struct {
  TypeKind kind;
  aotp_dtype dtype;
  const Record *record;
  bool vector;     // It differs between lanes. A mask is a vector of bool.
  bool pointer;    // To the rest of this type.
  Sym array_count; // Of a std::array.
} Type;

// A parameter of a kernel: one of the step's, or memory that it allocates.
typedef struct {
  const char *name;
  aotp_dtype dtype;
  Operand operand;
  Sym scratch_count;        // Elements for each group of threads.
  const char *reg, *extent; // `extent` holds the bytes from a pointer to its buffer's end, or NULL.
  bool used;
} Parameter;

typedef struct Binding Binding;

// An integer is extended to 64 bits; a float of fewer than 32 is held as the float that it equals.
typedef struct Val {
  Type type;
  const char *reg;      // Or an integer constant.
  Sym sym;              // Of a size or a constant.
  bool is_variable;     // `reg` may be assigned to.
  bool in_memory;       // `reg` is its address.
  bool lane_address;    // That address, or this pointer, differs between lanes.
  bool computed;        // It is no plain formula of the loops' counters.
  Parameter *parameter; // That it is or points into; NULL for a thread's own array.
  struct Val *fields;
  const Token *code;    // A lambda's parameters or body,
  const Binding *scope; // and what it sees.
} Val;

struct Binding {
  const Token *name;
  Val value;
  const Binding *outer;
};

// A call being inlined.
typedef struct {
  Val result;
  const Token *end; // After its body.
  size_t end_label;
  bool in_library;
  Type type;                     // The template's first type, which the library calls T,
  Val numbers[TEMPLATE_NUMBERS]; // and its numbers, N0 to N2.
} Frame;

typedef struct {
  Arena *arena;
  Syms *syms;
  const Wrapper *file;
  Tokens library;
  const Token *token;
  const Token *site; // The last token of the package's own code, for errors.
  bool failed, half_of_shift;
  int nesting;
  size_t fuel;
  Strings math; // The functions of cpu_math.cu that are called.

  // Of the kernel being written.
  Text code, arrays;
  size_t name_count;
  LIST(Parameter *) parameters;
  const Binding *scope;
  Frame *frame;
  int64_t lanes;  // Threads in a group.
  int64_t width;  // Of the vectors in the latest vectorised loop.
  bool scattered; // Two iterations may write one element.
} Translator;

// ---- tokens.c ----

// Returns a value that is safe to go on with.
Val refuse(Translator *t, const char *format, ...) PRINTF_LIKE(2, 3);
Val refuse_token(Translator *t, const char *wanted);
void jump(Translator *t, const Token *token);
const Token *advance(Translator *t);
bool accept_token(Translator *t, const char *text);
void expect_token(Translator *t, const char *text);
// Takes `close`, or else the comma before any item but the first. False at the list's end.
bool list_continues(Translator *t, const char *close, size_t taken);
// The token after the bracket that closes `open`, and that after a statement.
const Token *after_brackets(const Token *open);
const Token *after_statement(const Token *first);
// Skips namespaces: the last word of `a::b::c`.
const Token *last_word(const Token *token);
// Around each construct that can nest. False past the limit.
bool nesting_enter(Translator *t);
void name_bind(Translator *t, const Token *name, Val value);
const Binding *binding_find(const Translator *t, const Token *name);

// ---- types.c ----

Type type_number(aotp_dtype dtype);
bool dtype_is_float(aotp_dtype dtype);
bool dtype_is_signed(aotp_dtype dtype);
Type type_of_field(Type record, size_t index);
// That of C++'s arithmetic on both, but for the promotion of small integers.
Type type_common(Type a, Type b);
// False, with no token taken, where there is no type.
bool type_parse(Translator *t, Type *type);
// "<" (type | number),* ">", if it is there, into the frame's `type` and `numbers`.
void template_parse(Translator *t, Frame *frame);

// ---- values.c, memory.c ----

void emit(Translator *t, const char *format, ...) PRINTF_LIKE(2, 3);
size_t label_new(Translator *t);
void label_place(Translator *t, size_t label);
void jump_unless(Translator *t, Val condition, size_t label);
Val val_new(Translator *t, Type type);
Val val_integer(Translator *t, int64_t value);
Val val_convert(Translator *t, Val value, Type type);
// Loads it if need be, and refuses all but a number.
Val val_number(Translator *t, Val value);
Val val_binary(Translator *t, const char *symbol, Val a, Val b);
Val val_to_bits(Translator *t, Val value);
Val val_from_bits(Translator *t, Val bits, Type type);

Val val_load(Translator *t, Val value);
void val_assign(Translator *t, Val place, Val value);
// A new variable of that type, or of the value's own for `auto`.
Val val_copy(Translator *t, Val value, Type type);
Val pointer_offset(Translator *t, Val pointer, Val count);
Val pointer_target(Translator *t, Val pointer);
Val pointer_is_inside(Translator *t, Val pointer);
Val array_new(Translator *t, Type element, Sym count);
Val scratch_new(Translator *t, Type element, Sym count);
void lanes_sync(Translator *t);

// ---- expressions.c, statements.c, calls.c, math.c ----

Val expression(Translator *t);
Val unary(Translator *t);
// Up to `close`; a list in braces gives each of its items. Returns the new count.
size_t arguments(Translator *t, const char *close, Val *args, size_t count);
// type(args), or type{args}.
Val construct(Translator *t, Type type, const Val *args, size_t count);

void statement(Translator *t);
// The step of the vectorised loop whose "+=" this is, or 0.
int64_t vector_step(const Token *token);

// `frame` holds the template's arguments. A member's object is its first argument.
Val call_named(Translator *t, const Token *name, bool is_member, Frame frame, const Val *args,
               size_t count);
Val call_lambda(Translator *t, Val lambda, const Val *args, size_t count);

// False where cpu_math.cu has no such function.
bool math_call(Translator *t, const char *name, const Val *args, size_t count, Val *result);
// The head of a module, with the functions that were called.
void math_write(const Translator *t, Text *module);

#endif
