// Variables, pointers and arrays. Each thread has its own whole copy of an array.
#include "compiler/frontend/cpu/translator.h"

#include "runtime/dtype.h"

#define MAX_ARRAY_ELEMENTS 4096
#define FIELD_BYTES 8

static int64_t element_bytes(Type type) {
  return (int64_t)(type.kind == TYPE_RECORD ? FIELD_BYTES * type.record->count
                                            : aotp_dtype_bytes(type.dtype));
}

static Val field_of(Translator *t, Val record, size_t index) {
  if (!record.in_memory)
    return record.fields[index];
  Val field = record;
  field.type = type_of_field(record.type, index);
  field.reg = val_new(t, type_number(AOTP_INT64)).reg;
  emit(t, "add.s64 %s, %s, %zu", field.reg, record.reg, FIELD_BYTES * index);
  return field;
}

static const char *access_text(Translator *t, Val place, Access access) {
  if (place.parameter)
    place.parameter->operand.access |= access;
  return arena_format(t->arena, "%s.u%zu", place.parameter ? "global" : "local",
                      8 * aotp_dtype_bytes(place.type.dtype));
}

Val val_load(Translator *t, Val value) {
  if (!value.in_memory)
    return value;
  if (value.type.kind == TYPE_RECORD)
    return val_copy(t, value, value.type);
  Val bits = val_new(t, type_number(AOTP_UINT64));
  emit(t, "ld.%s %s, [%s]", access_text(t, value, ACCESS_READ), bits.reg, value.reg);
  value.type.vector |= value.lane_address;
  Val loaded = val_from_bits(t, bits, value.type);
  loaded.computed = true;
  return loaded;
}

void lanes_sync(Translator *t) {
  if (t->lanes > 1)
    emit(t, "bar.warp.sync %%members");
}

// The first lane stores a scalar for its group, after all have read the old one.
static void store(Translator *t, Val place, Val value) {
  Val bits = val_to_bits(t, val_convert(t, value, place.type));
  bool once = place.parameter && !place.lane_address;
  if (once && value.type.vector)
    refuse(t, "a vector stored as one element");
  t->scattered |= place.parameter && place.computed;
  if (once)
    lanes_sync(t);
  emit(t, "%sst.%s [%s], %s", once ? "@%leads " : "", access_text(t, place, ACCESS_WRITE),
       place.reg, bits.reg);
  if (once)
    lanes_sync(t);
}

void val_assign(Translator *t, Val place, Val value) {
  if ((!place.in_memory && !place.is_variable) || place.type.pointer ||
      place.type.record != value.type.record || value.type.pointer) {
    refuse(t, "this assignment");
  } else if (place.type.kind == TYPE_RECORD) {
    for (size_t i = 0; i < place.type.record->count; i++)
      val_assign(t, field_of(t, place, i), field_of(t, value, i));
  } else if (place.in_memory) {
    store(t, place, value);
  } else {
    value = val_convert(t, value, place.type);
    if (!t->failed)
      emit(t, "mov.b%d %s, %s", place.reg[1] == 'f' ? 32 : 64, place.reg, value.reg);
  }
}

// Pointers and lambdas are never assigned to, so they need no register of their own.
Val val_copy(Translator *t, Val value, Type type) {
  if (type.kind == TYPE_AUTO)
    type = value.type;
  if (type.kind == TYPE_LAMBDA || type.kind == TYPE_VOID ||
      (type.pointer && value.type.pointer && type.dtype == value.type.dtype))
    return value;
  type.vector |= value.type.vector || value.lane_address;
  Val copy = val_new(t, type);
  copy.is_variable = true;
  copy.computed = value.computed;
  val_assign(t, copy, value);
  return copy;
}

Val pointer_offset(Translator *t, Val pointer, Val count) {
  if (!pointer.type.pointer)
    return refuse(t, "expected a pointer");
  count = val_convert(t, count, type_number(AOTP_INT64));
  Val moved = pointer;
  moved.reg = val_new(t, pointer.type).reg;
  moved.lane_address |= count.type.vector;
  moved.computed |= count.computed;
  emit(t, "mad.lo.s64 %s, %s, %lld, %s", moved.reg, count.reg,
       (long long)element_bytes(pointer.type), pointer.reg);
  return moved;
}

Val pointer_target(Translator *t, Val pointer) {
  if (!pointer.type.pointer)
    return refuse(t, "expected a pointer");
  pointer.type.pointer = false;
  pointer.in_memory = true;
  return pointer;
}

Val pointer_is_inside(Translator *t, Val pointer) {
  Parameter *parameter = pointer.parameter;
  Type address = type_number(AOTP_UINT64);
  if (!parameter)
    return val_integer(t, 1);
  if (!parameter->extent)
    parameter->extent = val_new(t, address).reg;
  Val offset =
      val_binary(t, "-", (Val){address, .reg = pointer.reg}, (Val){address, .reg = parameter->reg});
  return val_binary(t, "<", offset, (Val){address, .reg = parameter->extent});
}

Val array_new(Translator *t, Type element, Sym count) {
  if (!count || !sym_is_constant(count) || count->value < 1 || count->value > MAX_ARRAY_ELEMENTS ||
      element.pointer || (element.kind != TYPE_NUMBER && element.kind != TYPE_RECORD))
    return refuse(t, "an array other than of 1 to %d numbers", MAX_ARRAY_ELEMENTS);
  element.pointer = true;
  element.array_count = NULL;
  Val array = val_new(t, element);
  text_format(&t->arrays, "  .local .align 8 .b8 array_%s[%lld];\n", array.reg + 1,
              (long long)count->value * element_bytes(element));
  emit(t, "mov.u64 %s, array_%s", array.reg, array.reg + 1);
  return array;
}

// The kernel's parameter is the memory of all groups.
Val scratch_new(Translator *t, Type element, Sym count) {
  if (!count || element.kind != TYPE_NUMBER || element.vector || element.pointer)
    return refuse(t, "an allocation of this type or size");
  element.pointer = true;
  Val all = val_new(t, element);
  all.parameter = NEW(t->arena, Parameter);
  *all.parameter = (Parameter){"scratch", element.dtype, .scratch_count = count, .reg = all.reg};
  PUSH(t->arena, &t->parameters, all.parameter);
  return all;
}
