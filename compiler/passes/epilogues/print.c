// Prints an epilogue as three pieces of PTX. Each value goes to the first that can compute it, and
// for one lane if all agree. Strides are arguments, so that layers of different sizes share a text.
//
// The pieces find their mark's operands in %aotp_place0 to 2, and the result's lanes as float32 in
// %aotp_chunk0 to 7.
#include "compiler/passes/epilogues/epilogues.h"

#include "compiler/ir/body_ptx.h"
#include "runtime/dtype.h"
#include "runtime/ops/epilogue.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>

#define MAX_LANES 8
#define FETCH_INSTRUCTIONS 20 // For each element, take as long as the wait for other operands.

typedef enum { COLUMNS, FETCH, STORE, PIECES } Piece;

typedef struct {
  const Layout *layout;
  Arena *arena;
  Epilogue *epilogue;
  Text declarations, pieces[PIECES];
  size_t registers;
  BodyPrinter printers[MAX_LANES][PIECES];
} Printer;

// ---- Arguments ----

static const char *parameter(BodyPrinter *at, aotp_dtype type, EpilogueArg wanted) {
  Printer *p = at->user;
  size_t i = 0;
  for (; i < p->epilogue->args.count; i++) {
    const EpilogueArg *arg = &p->epilogue->args.items[i];
    if (wanted.tensor ? tensors_share_buffer(arg->tensor, wanted.tensor) &&
                            arg->tensor->offset_bytes == wanted.tensor->offset_bytes
                      : arg->size == wanted.size)
      break;
  }
  if (i == p->epilogue->args.count)
    PUSH(p->arena, &p->epilogue->args, wanted);
  p->epilogue->args.items[i].access |= wanted.access;
  return body_ptx_emit(at, type, type == AOTP_INT64 ? "ld.param.b64" : "ld.param.b32",
                       "[aotp_epilogue_%zu]", i);
}

static const char *pointer(BodyPrinter *at, const Tensor *tensor, Access access) {
  return parameter(at, AOTP_INT64, (EpilogueArg){tensor, access, NULL});
}

static const char *size_argument(BodyPrinter *at, Sym size) {
  if (sym_is(size, 0) || sym_is(size, 1))
    return size->value ? "1" : "0";
  return parameter(at, AOTP_INT32, (EpilogueArg){.size = size});
}

static const char *quotient_print(BodyPrinter *at, const char *a, Sym divisor) {
  if (!sym_is_constant(divisor) || divisor->value < 1)
    return body_ptx_emit(at, AOTP_INT32, "div.u32", "%s, %s", a, size_argument(at, divisor));
  return divisor->value > 1 ? body_ptx_quotient(at, AOTP_INT32, a, (uint64_t)divisor->value) : a;
}

// ---- Indices ----

// The sum over a place's dimensions of coordinate * stride. Written with quotients alone, it has no
// term for a dimension that continues the one inside it.
static const char *place_add(BodyPrinter *at, const BodyStrides *strides, Place place,
                             const char *sum) {
  const Layout *l = ((const Printer *)at->user)->layout;
  Syms *syms = l->body->syms;
  Sym step = sym_int(syms, 1), continued = sym_int(syms, 0);
  for (int i = 0; i < l->counts[place]; i++) {
    Sym stride = strides->strides[l->dims[place][i]], size = l->space.shape[l->dims[place][i]];
    if (stride != continued) {
      const char *quotient = arena_format(at->code->arena, "%%aotp_place%d", (int)place);
      quotient = quotient_print(at, quotient, step);
      const char *factor = size_argument(at, sym_sub(syms, stride, continued));
      sum = body_ptx_emit(at, AOTP_INT32, "mad.lo.s32", "%s, %s, %s", quotient, factor, sum);
    }
    step = sym_mul(syms, step, size);
    continued = sym_mul(syms, stride, size);
  }
  return sum;
}

// At the chunk's first lane.
static const char *index_print(BodyPrinter *at, const BodyStrides *strides) {
  const char *sum = size_argument(at, strides->offset);
  for (Place place = 0; place < PLACES; place++)
    sum = place_add(at, strides, place, sum);
  return sum;
}

static const char *address_print(BodyPrinter *at, const Tensor *tensor, Access access,
                                 const BodyStrides *strides) {
  const char *index = index_print(at, strides), *base = pointer(at, tensor, access);
  return body_ptx_emit(at, AOTP_INT64, "mad.wide.s32", "%s, %zu, %s", index,
                       aotp_dtype_bytes(tensor->dtype), base);
}

static const char *coordinate_print(BodyPrinter *at, const BodyNode *node, int lane) {
  const Layout *l = ((const Printer *)at->user)->layout;
  const BodyStrides *strides = l->nodes[node->id].strides;
  const char *first = index_print(at, strides);
  const char *stride = size_argument(at, strides->strides[l->dims[PLACE_COLUMN][0]]);
  const char *value =
      body_ptx_emit(at, AOTP_INT32, "mad.lo.s32", "%s, %d, %s", stride, lane, first);
  return node->type == AOTP_INT64 ? body_ptx_emit(at, AOTP_INT64, "cvt.s64.s32", "%s", value)
                                  : value;
}

// ---- Chunks ----

static int word_count(const Printer *p, aotp_dtype type) {
  return p->layout->lanes * (int)aotp_dtype_bytes(type) / 4;
}

static void words_move(Text *code, bool is_load, const char *const *words, int count,
                       const char *address) {
  for (int first = 0; first < count; first += 4) {
    const char *const *w = words + first;
    const char *place = arena_format(code->arena, "[%s+%d]", address, 4 * first);
    const char *vector =
        count == 2 ? arena_format(code->arena, "{%s, %s}", w[0], w[1])
                   : arena_format(code->arena, "{%s, %s, %s, %s}", w[0], w[1], w[2], w[3]);
    text_format(code, "\t%s.global.v%d.b32 %s, %s;\n", is_load ? "ld" : "st", count == 2 ? 2 : 4,
                is_load ? vector : place, is_load ? place : vector);
  }
}

// Gives all lanes their values.
static void words_unpack(Printer *p, Piece piece, const BodyNode *load, const char *const *words) {
  int per_word = 4 / (int)aotp_dtype_bytes(load->type);
  for (int lane = 0; lane < p->layout->lanes; lane += per_word) {
    BodyPrinter *at = &p->printers[lane][piece];
    const char **low = &at->values[load->id];
    if (per_word == 1) {
      *low = words[lane];
      continue;
    }
    const char **high = &p->printers[lane + 1][piece].values[load->id];
    *low = body_ptx_register(at, load->type);
    *high = body_ptx_register(at, load->type);
    text_format(at->code, "\tmov.b32 {%s, %s}, %s;\n", *low, *high, words[lane / 2]);
  }
}

static void vector_load(Printer *p, Piece piece, const BodyNode *load) {
  const NodeLayout *own = &p->layout->nodes[load->id];
  BodyPrinter *at = &p->printers[0][piece == STORE ? FETCH : piece];
  const char *words[MAX_LANES] = {0};
  int count = word_count(p, load->type);
  for (int i = 0; i < count; i++) {
    if (piece == COLUMNS) {
      words[i] = body_ptx_register(at, AOTP_INT32);
      continue;
    }
    text_format(&p->declarations, "\t.reg .b32 %%aotp_slot%zu_<%d>;\n", p->registers,
                AOTP_EPILOGUE_SLOTS);
    words[i] = arena_format(p->arena, "%%aotp_slot%zu_#", p->registers++);
  }
  words_move(at->code, true, words, count,
             address_print(at, load->tensor, ACCESS_READ, own->strides));
  words_unpack(p, piece, load, words);
}

static const char *pair_print(Printer *p, const BodyNode *value, int lane) {
  BodyPrinter *low = &p->printers[lane][STORE], *high = &p->printers[lane + 1][STORE];
  bool rounds = value->op == BODY_CAST && value->a->type == AOTP_FLOAT32;
  const char *x = body_ptx_value(low, rounds ? value->a : value);
  const char *y = body_ptx_value(high, rounds ? value->a : value);
  if (!rounds)
    return body_ptx_emit(low, AOTP_INT32, "mov.b32", "{%s, %s}", x, y);
  return body_ptx_emit(low, AOTP_INT32,
                       value->type == AOTP_FLOAT16 ? "cvt.rn.f16x2.f32" : "cvt.rn.bf16x2.f32",
                       "%s, %s", y, x);
}

static void words_compute(Printer *p, const BodyNode *value, const char **words) {
  int count = word_count(p, value->type);
  if (count == 0)
    words[0] = body_ptx_value(&p->printers[0][STORE], value);
  for (int i = 0; i < count; i++)
    words[i] = count < p->layout->lanes
                   ? pair_print(p, value, 2 * i)
                   : body_ptx_emit(&p->printers[i][STORE], AOTP_INT32, "mov.b32", "%s",
                                   body_ptx_value(&p->printers[i][STORE], value));
}

// ---- Values ----

static const char *supply(BodyPrinter *at, const BodyNode *node) {
  Printer *p = at->user;
  const NodeLayout *own = &p->layout->nodes[node->id];
  if (node->op == BODY_REAL) {
    float real = (float)node->real;
    uint32_t bits;
    memcpy(&bits, &real, sizeof bits);
    return arena_format(p->arena, "0f%08" PRIX32, bits);
  }
  int lane = 0;
  while (own->varies & BY_LANE && p->printers[lane]->values != at->values)
    lane++;
  Piece piece = own->varies & BY_ROW ? STORE : COLUMNS;
  assert(at->code >= &p->pieces[piece]);
  if (at != &p->printers[lane][piece])
    return body_ptx_value(&p->printers[lane][piece], node);
  if (own->is_result || (node->op == BODY_CAST && node->type == AOTP_FLOAT32 &&
                         p->layout->nodes[node->a->id].is_result)) {
    const char *copy = body_ptx_emit(at, AOTP_FLOAT32, "mov.b32", "%%aotp_chunk%d", lane);
    return body_ptx_cast(at, node->type, AOTP_FLOAT32, copy); // The next mark has other lanes.
  }
  if (own->is_vector) {
    vector_load(p, piece, node);
    return at->values[node->id];
  }
  if (node->op == BODY_LOAD)
    return body_ptx_load(at, node, pointer(at, node->tensor, ACCESS_READ));
  if (node->op == BODY_INTEGER && !sym_is_constant(node->integer))
    return parameter(at, node->type, (EpilogueArg){.size = node->integer});
  return own->strides ? coordinate_print(at, node, lane) : NULL;
}

// All values come before the first store, which may overwrite what a later one reads.
static void stores_print(Printer *p) {
  const Body *body = p->layout->body;
  const char **words = NEW_ARRAY(p->arena, const char *, body->stores.count *MAX_LANES);
  BodyPrinter *at = &p->printers[0][STORE];
  for (size_t i = 0; i < body->stores.count; i++)
    words_compute(p, body->stores.items[i].value, words + i * MAX_LANES);
  for (int lane = 0; body->summed && lane < p->layout->lanes; lane++) {
    text_format(&p->declarations, "\t.reg .b32 %%aotp_sum%d;\n\tmov.b32 %%aotp_sum%d, 0;\n", lane,
                lane);
    text_format(at->code, "\tadd.f32 %%aotp_sum%d, %%aotp_sum%d, %s;\n", lane, lane,
                body_ptx_value(&p->printers[lane][STORE], body->summed));
  }
  for (size_t i = 0; i < body->stores.count; i++) {
    const Tensor *tensor = body->stores.items[i].tensor;
    const char *address = address_print(at, tensor, ACCESS_WRITE, &p->layout->stores[i]);
    if (p->layout->lanes > 1)
      words_move(at->code, false, words + i * MAX_LANES, word_count(p, tensor->dtype), address);
    else
      text_format(at->code, "\tst.global.b%zu [%s], %s;\n", 8 * aotp_dtype_bytes(tensor->dtype),
                  address, words[i * MAX_LANES]);
  }
}

const Epilogue *epilogue_print(const Layout *layout) {
  const Body *body = layout->body;
  Arena *arena = body->arena;
  Printer p = {layout, arena, NEW(arena, Epilogue), .declarations = {.arena = arena}};
  text_add(&p.declarations, "\t.reg .b32 %aotp_place<3>;\n\t.reg .b32 %aotp_chunk<8>;\n");
  for (int lane = 0; lane < layout->lanes; lane++) {
    const char **values = NEW_ARRAY(arena, const char *, body->nodes.count);
    for (Piece piece = 0; piece < PIECES; piece++) {
      p.pieces[piece].arena = arena;
      p.printers[lane][piece] = (BodyPrinter){
          &p.pieces[piece], &p.declarations, "%aotp_v", &p.registers, values, supply, &p};
    }
  }
  stores_print(&p);
  Epilogue *epilogue = p.epilogue;
  epilogue->body = body;
  epilogue->result = layout->result ? layout->result->tensor : NULL;
  epilogue->declarations = text_string(&p.declarations);
  epilogue->columns = text_string(&p.pieces[COLUMNS]);
  epilogue->fetch = text_string(&p.pieces[FETCH]);
  epilogue->store = text_string(&p.pieces[STORE]);
  for (const char *at = epilogue->store; (at = strchr(at + 1, ';'));)
    epilogue->cost++;
  epilogue->cost /= (size_t)layout->lanes;
  epilogue->cost += *epilogue->fetch ? FETCH_INSTRUCTIONS : 0;
  return epilogue->args.count <= AOTP_EPILOGUE_ARGS ? epilogue : NULL;
}
