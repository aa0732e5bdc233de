// Recovers how the inputs' dynamic sizes relate to the wrapper's symbols. The wrapper only solves
// for each symbol from one size; of the other sizes, before PyTorch 2.13, it states just bounds.
#include "compiler/frontend/wrapper/interpreter.h"

#include "runtime/arithmetic.h"

#define MAX_RELATED_SYMBOLS 8
#define MAX_REPEATS 8 // Of one symbol in a sum.

typedef struct {
  Syms *syms;
  Sym variable;
  bool others; // The formula has other variables too.
  int64_t value;
} Probe;

static void variable_note(void *user, Sym variable) {
  Probe *probe = user;
  probe->others |= probe->variable && probe->variable != variable;
  probe->variable = variable;
}

static Sym variable_probe(void *user, Sym variable) {
  (void)variable;
  const Probe *probe = user;
  return sym_int(probe->syms, probe->value);
}

// The smallest size for which a rising formula reaches `target`.
static int64_t size_reaching(Probe *probe, Sym formula, int64_t target) {
  int64_t low = 0, high = INT32_MAX;
  while (low < high) {
    probe->value = low + (high - low) / 2;
    if (sym_substitute(probe->syms, formula, variable_probe, probe)->value >= target)
      high = probe->value;
    else
      low = probe->value + 1;
  }
  return low;
}

// The formula is (size - shift) / scale, perhaps in floats that round a little low.
static bool line_recover(Probe *probe, Sym formula, DynamicSize *size) {
  const int64_t first = 1 << 16, steps = 64;
  int64_t start = size_reaching(probe, formula, first);
  int64_t scale = (size_reaching(probe, formula, first + steps) - start + steps / 2) / steps;
  int64_t low = INT64_MAX, high = INT64_MIN;
  for (int64_t symbol = first; symbol < first + 8; symbol++) {
    int64_t shift = size_reaching(probe, formula, symbol) - scale * symbol;
    low = aotp_min(low, shift);
    high = aotp_max(high, shift);
  }
  size->scale = scale;
  size->shift = low;
  return scale > 0 && start > 0 && high - low <= 1 && !probe->syms->fault;
}

// Inductor's symbols are s0, s1...; other names only pass a size along.
static bool is_symbol_name(const char *name) {
  return name[0] == 's' && name[1] >= '0' && name[1] <= '9';
}

void inputs_name_size(Interpreter *in, const char *name, Sym *value) {
  Syms *syms = in->syms;
  Probe probe = {.syms = syms};
  sym_visit_variables(*value, variable_note, &probe);
  DynamicSize *size = NULL;
  for (size_t i = 0; i < in->dynamic_sizes.count; i++)
    if (in->dynamic_sizes.items[i].given == probe.variable)
      size = &in->dynamic_sizes.items[i];
  if (!size || size->symbol || probe.others || (*value)->is_float || !is_symbol_name(name))
    return;
  if (*value == size->given) {
    sym_rename(size->given, program_name(in->program, name));
    *size = (DynamicSize){size->input, size->dim, size->given, size->given, 1, 0};
  } else if (line_recover(&probe, *value, size)) {
    Sym exact = sym_binary(syms, SYM_FLOOR_DIV, sym_plus(syms, size->given, -size->shift),
                           sym_int(syms, size->scale));
    exact = sym_binary(syms, SYM_MAX, exact, sym_int(syms, 0));
    *value = size->symbol = sym_define(syms, program_name(in->program, name), exact);
    PUSH(in->arena, &in->program->definitions, size->symbol);
  }
}

// A formula with the bounds that the export gave it. Lower bounds are exact, as the other numbers
// here are; PyTorch's bound of 2 has not been relaxed.
typedef struct {
  Sym formula;
  int64_t min, max;
} Bounded;

typedef struct {
  Interpreter *in;
  Bounded size;
  Sym fits;  // The size is one of the formulas that its bounds allow.
  Sym exact; // The last of them, if it leaves nothing open.
  size_t count;
} Candidates;

static void candidate_add(Candidates *all, Sym fits, Sym exact) {
  if (exact && exact == all->exact)
    return;
  all->fits = sym_binary(all->in->syms, SYM_OR, all->fits, fits);
  all->exact = exact;
  all->count++;
}

// The size may be scale * base + shift, for a positive scale.
static void candidate_try(Candidates *all, Bounded base) {
  Syms *syms = all->in->syms;
  Bounded size = all->size;
  if ((size.max == INT64_MAX) != (base.max == INT64_MAX))
    return;
  Sym above = sym_plus(syms, size.formula, -size.min);
  Sym base_above = sym_plus(syms, base.formula, -base.min);
  if (size.max == INT64_MAX && size.min != base.min) {
    Sym zero = sym_int(syms, 0), quotient = sym_binary(syms, SYM_DIV, above, base_above);
    Sym multiple = sym_binary(syms, SYM_EQUAL, sym_mul(syms, quotient, base_above), above);
    Sym positive = sym_binary(syms, SYM_OR, sym_binary(syms, SYM_LESS, zero, quotient),
                              sym_binary(syms, SYM_EQUAL, base_above, zero));
    candidate_add(all, sym_binary(syms, SYM_AND, multiple, positive), NULL);
    return;
  }
  int64_t width = size.max - size.min, base_width = base.max - base.min;
  if (base_width <= 0 || width <= 0 || width % base_width != 0)
    return;
  Sym exact = sym_plus(syms, sym_times(syms, base_above, width / base_width), size.min);
  candidate_add(all, sym_binary(syms, SYM_EQUAL, size.formula, exact), exact);
}

static void candidate_try_same(Candidates *all, Bounded base) {
  if (base.min == all->size.min && base.max == all->size.max)
    candidate_try(all, base);
}

static Bounded bounded_pair(Syms *syms, Bounded a, Bounded b, bool product) {
  const int64_t large = INT32_MAX;
  bool open = a.max > large || b.max > large;
  int64_t a_min = aotp_min(a.min, large), b_min = aotp_min(b.min, large);
  if (product)
    return (Bounded){sym_mul(syms, a.formula, b.formula), a_min * b_min,
                     open ? INT64_MAX : upper_bound_of(a.max * b.max)};
  return (Bounded){sym_add(syms, a.formula, b.formula), a_min + b_min,
                   open ? INT64_MAX : a.max + b.max};
}

// Such as 2 * a + b, from joining tensors of which several have one length.
static void candidates_try_repeats(Candidates *all, Bounded a, Bounded b) {
  Syms *syms = all->in->syms;
  Bounded as = a;
  for (int i = 1; i <= MAX_REPEATS; i++, as = bounded_pair(syms, as, a, false)) {
    Bounded sum = bounded_pair(syms, as, b, false);
    for (int j = 1; j <= MAX_REPEATS; j++, sum = bounded_pair(syms, sum, b, false))
      if (i != j)
        candidate_try_same(all, sum);
  }
}

static Bounded bounds_declared(const Interpreter *in, const DynamicSize *size) {
  const DeclaredInput *input = &in->declared->inputs[size->input];
  return (Bounded){size->given, input->min[size->dim], input->max[size->dim]};
}

// False if there are too many, or one has no stated lower bound.
static bool symbols_collect(const Interpreter *in, Bounded *symbols, size_t *count) {
  for (size_t i = 0; i < in->dynamic_sizes.count; i++) {
    const DynamicSize *size = &in->dynamic_sizes.items[i];
    Bounded given = bounds_declared(in, size);
    if (!size->symbol)
      continue;
    if (*count == MAX_RELATED_SYMBOLS || given.min == UNSTATED || given.min > INT32_MAX)
      return false;
    symbols[(*count)++] =
        (Bounded){size->symbol, (given.min - size->shift) / size->scale,
                  given.max == INT64_MAX ? INT64_MAX : (given.max - size->shift) / size->scale};
  }
  return true;
}

Sym input_size_relate(Interpreter *in, const DynamicSize *size) {
  Bounded symbols[MAX_RELATED_SYMBOLS];
  size_t count = 0;
  Candidates all = {.in = in, .size = bounds_declared(in, size), .fits = sym_int(in->syms, 0)};
  if (all.size.min == UNSTATED || !symbols_collect(in, symbols, &count))
    return size->given;
  for (size_t i = 0; i < count; i++)
    candidate_try_same(&all, symbols[i]);
  // Nearly always the size is simply a symbol, which then has the very same bounds.
  for (size_t i = all.count ? count : 0; i < count; i++) {
    candidate_try(&all, symbols[i]);
    for (size_t j = 0; j < i; j++) {
      Bounded sum = bounded_pair(in->syms, symbols[i], symbols[j], false);
      candidate_try(&all, sum);
      candidates_try_repeats(&all, symbols[i], symbols[j]);
      candidate_try(&all, bounded_pair(in->syms, symbols[i], symbols[j], true));
      for (size_t k = 0; k < j; k++)
        candidate_try_same(&all, bounded_pair(in->syms, sum, symbols[k], false));
    }
  }
  if (all.count == 1 && all.exact)
    return all.exact;
  const char *message = arena_format(
      in->arena, "input%zu has size %%lld in dimension %d, which does not fit the other sizes",
      size->input, size->dim);
  if (all.count > 0 && !sym_is(all.fits, 1))
    PUSH(in->arena, &in->program->guards, (Guard){all.fits, message, {size->given}});
  return size->given;
}
