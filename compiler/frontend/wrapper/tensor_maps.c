// Host-side TMA descriptors: PyTorch's StableTMADescriptor, and its helpers that fill a
// CUtensorMap. A map stays a view and a format here, as its address is known only to a run.
#include "compiler/frontend/wrapper/interpreter.h"

#include "runtime/dtype.h"

#include <string.h>

#define RANK AOTP_TENSOR_MAP_RANK
#define MAX_BOX 256
#define ALIGNMENT 16

// Of the driver's enumerations.
enum { TYPE_COUNT = 13, SWIZZLE_128_BYTES = 3, PROMOTE_128_BYTES = 2 };

static Value struct_new(Interpreter *in, size_t count) {
  Variable *members = NEW_ARRAY(in->arena, Variable, count);
  for (size_t i = 0; i < count; i++)
    members[i].block = in->b.block;
  return (Value){VALUE_STRUCT, .variable = members, .count = count};
}

Value descriptor_new(Interpreter *in) {
  static const char *const members[][2] = {{"m", NULL},
                                           {"global_address", NULL},
                                           {"block_shape", "uint32_t"},
                                           {"kernel_shape", "int32_t"},
                                           {"global_shape", "uint64_t"},
                                           {"strides", "int64_t"}};
  Value descriptor = struct_new(in, COUNT(members));
  for (size_t i = 0; i < COUNT(members); i++) {
    Variable *member = &descriptor.variable[i];
    member->name = members[i][0];
    member->value = members[i][1] ? struct_new(in, RANK) : (Value){0};
    for (size_t dim = 0; dim < member->value.count; dim++) {
      member->value.variable[dim].name = member->name;
      member->value.variable[dim].type = members[i][1];
    }
  }
  return descriptor;
}

Value struct_copy(Interpreter *in, Value value) {
  if (value.kind != VALUE_STRUCT)
    return value;
  Value copy = struct_new(in, value.count);
  for (size_t i = 0; i < value.count; i++) {
    copy.variable[i] = value.variable[i];
    copy.variable[i].block = in->b.block;
    copy.variable[i].value = struct_copy(in, value.variable[i].value);
  }
  return copy;
}

Variable *struct_member(Value value, const char *name) {
  for (size_t i = 0; value.kind == VALUE_STRUCT && i < value.count; i++)
    if (equal(value.variable[i].name, name))
      return &value.variable[i];
  return NULL;
}

// What every helper comes to. Dimensions are outermost first.
typedef struct {
  size_t rank, element_bytes;
  Value box[RANK], shape[RANK], strides[RANK];
  TensorMapFormat format;
} Request;

static bool arrays_read(Interpreter *in, const Expr *call, const Value *args, Request *request) {
  if (!as_constant(in, args[0], call->at, RANK, &request->rank))
    return false;
  Value *const arrays[] = {request->box, request->shape, request->strides};
  for (size_t i = 0; i < COUNT(arrays); i++) {
    if (!as_kind(in, args[1 + i], call->at, VALUE_STRUCT))
      return false;
    for (size_t dim = 0; dim < request->rank; dim++) // No struct is shorter than RANK.
      arrays[i][dim] = args[1 + i].variable[dim].value;
  }
  return request->rank > 0 || fail(in, call->at, "a TMA descriptor has no dimensions");
}

static bool box_read(Interpreter *in, const Expr *call, Value element_bytes, Request *request) {
  for (size_t dim = 0, size; dim < request->rank; dim++) {
    if (!as_constant(in, request->box[dim], call->at, MAX_BOX, &size))
      return false;
    request->format.box[dim] = (uint32_t)size;
  }
  return as_constant(in, element_bytes, call->at, sizeof(double), &request->element_bytes);
}

static size_t row_bytes(const Request *request) {
  return request->format.box[request->rank - 1] * request->element_bytes;
}

// The older helpers copy plain integers, and swizzle as widely as a row of the box allows.
static void format_guess(Request *request) {
  TensorMapFormat *format = &request->format;
  format->type = (uint32_t)request->element_bytes / 2;
  while (request->rank > 1 && format->swizzle < SWIZZLE_128_BYTES &&
         row_bytes(request) >= 32U << format->swizzle)
    format->swizzle++;
  format->l2_promotion = PROMOTE_128_BYTES;
}

static bool format_check(Interpreter *in, const Expr *call, const Request *request) {
  size_t swizzled = (size_t)16 << request->format.swizzle;
  if (row_bytes(request) == 0 || row_bytes(request) % ALIGNMENT != 0)
    return fail(in, call->at, "a row of a TMA block must be a multiple of 16 bytes, not %zu",
                row_bytes(request));
  return !request->format.swizzle || row_bytes(request) <= swizzled ||
         fail(
             in, call->at,
             "the driver refuses this TMA descriptor, as a row of its block is over %zu bytes; use "
             "narrower blocks, or export with PyTorch 2.15 or later",
             swizzled);
}

static bool aligned_require(Interpreter *in, Sym bytes) {
  Sym rest = sym_binary(in->syms, SYM_FLOOR_MOD, bytes, sym_int(in->syms, ALIGNMENT));
  return build_require(
      &in->b, sym_unary(in->syms, SYM_NOT, rest),
      "a TMA descriptor's start and strides must be multiples of 16 bytes, and one "
      "is %s",
      sym_text(in->arena, bytes));
}

// `args` start with the address of the map, and the tensor's data pointer.
static bool map_set(Interpreter *in, const Expr *call, const Value *args, const Request *request) {
  if (!as_kind(in, args[0], call->at, VALUE_ADDRESS) ||
      !as_kind(in, args[1], call->at, VALUE_DATA) || !inputs_finish(in) ||
      !format_check(in, call, request))
    return false;
  TensorMap *map = NEW(in->arena, TensorMap);
  *map = (TensorMap){*args[1].tensor, request->format};
  Tensor *view = &map->view;
  if (aotp_dtype_bytes(view->dtype) != request->element_bytes)
    return fail(in, call->at, "a TMA descriptor has elements of %zu bytes for a tensor of %s",
                request->element_bytes, aotp_dtype_name(view->dtype));
  view->rank = (int)request->rank;
  for (int dim = 0; dim < view->rank; dim++) {
    Sym *stride = &view->strides[dim];
    if (!as_integer(in, request->shape[dim], call->at, &view->shape[dim]) ||
        !as_integer(in, request->strides[dim], call->at, stride) ||
        !(dim + 1 < view->rank
              ? aligned_require(in, sym_times(in->syms, *stride, (int64_t)request->element_bytes))
              : build_require_equal(&in->b, *stride, sym_int(in->syms, 1),
                                    "the last stride of a TMA descriptor")))
      return false;
  }
  return aligned_require(in, view->offset_bytes) && build_require_inside(&in->b, view) &&
         variable_set(in, args[0].variable, call->at, (Value){VALUE_TENSOR_MAP, .map = map});
}

// (&map, data, element bytes, type, rank, box, shape, strides, swizzle, padded float4)
bool tensor_map_stated(Interpreter *in, const Expr *call, const Value *args, Value *result) {
  (void)result;
  Request request = {0};
  size_t type, swizzle, padded;
  if (!arrays_read(in, call, args + 4, &request) || !box_read(in, call, args[2], &request) ||
      !as_constant(in, args[3], call->at, TYPE_COUNT - 1, &type) ||
      !as_constant(in, args[8], call->at, SWIZZLE_128_BYTES, &swizzle) ||
      !as_constant(in, args[9], call->at, 0, &padded))
    return false;
  request.format.type = (uint32_t)type;
  request.format.swizzle = (uint32_t)swizzle;
  request.format.l2_promotion = PROMOTE_128_BYTES;
  return map_set(in, call, args, &request);
}

// (&map, data, element bytes, rank, box, shape, strides)
bool tensor_map_stable(Interpreter *in, const Expr *call, const Value *args, Value *result) {
  (void)result;
  Request request = {0};
  if (!arrays_read(in, call, args + 3, &request) || !box_read(in, call, args[2], &request))
    return false;
  format_guess(&request);
  // These versions go on to pass the box where the kernel takes the descriptor's shape.
  for (size_t dim = 0; dim < request.rank; dim++)
    if (!variable_set(in, &args[4].variable[dim], call->at, request.shape[dim]))
      return false;
  return map_set(in, call, args, &request);
}

// (&map, data, shape..., box..., element bytes), of a dense tensor of rank 1 or 2.
bool tensor_map_experimental(Interpreter *in, const Expr *call, const Value *args, Value *result) {
  (void)result;
  size_t rank = (call->count - 3) / 2;
  Request request = {rank, .strides = {args[3]}};
  memcpy(request.shape, args + 2, rank * sizeof(Value));
  memcpy(request.box, args + 2 + rank, rank * sizeof(Value));
  request.strides[rank - 1] = value_scalar(sym_int(in->syms, 1));
  if (!box_read(in, call, args[call->count - 1], &request))
    return false;
  format_guess(&request);
  if (rank == 1)
    request.format.l2_promotion = 0;
  else if (row_bytes(&request) > 128) // The kernel copies such a block in parts.
    request.format.box[1] = 128 / (uint32_t)request.element_bytes;
  return map_set(in, call, args, &request);
}
