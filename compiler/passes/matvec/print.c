// Makes the kernel of a group: the built-in one, with the printed bodies at its marks and a
// parameter for each of their tensors. Groups that print alike, as a model's layers do, share it.
#include "compiler/passes/matvec/group.h"
#include "runtime/dtype.h"
#include "runtime/hash.h"

#include <inttypes.h>
#include <string.h>

#define MARK "// matvec:"

const char *code_pointer(GroupCode *code, const Tensor *tensor, Access access) {
  size_t i = 0;
  while (i < code->pointers.count &&
         !(tensors_share_buffer(code->pointers.items[i].tensor, tensor) &&
           code->pointers.items[i].tensor->offset_bytes == tensor->offset_bytes))
    i++;
  if (i == code->pointers.count)
    PUSH(code->declarations.arena, &code->pointers, (BodyPointer){tensor, access});
  code->pointers.items[i].access |= access;
  return arena_format(code->declarations.arena, "%%mv_pointer%zu", i);
}

bool code_may_load_early(const GroupCode *code, const Tensor *tensor) {
  if (buffer_resolve(tensor->buffer)->kind != BUFFER_INPUT)
    return tensor_is_constant(code->program, tensor);
  const Ops *run = &code->program->run;
  for (const Op *op = run->items; op < run->items + run->count; op++)
    for (TensorCursor at = {.op = op}; tensor_next(&at);)
      if (tensors_share_buffer(at.tensor, tensor) && (at.access & ACCESS_WRITE || op->opaque))
        return false;
  return true;
}

void code_store(GroupCode *code, Text *text, const BodyStore *store, const char *index,
                const char *value, const char *when) {
  size_t bytes = aotp_dtype_bytes(store->value->type);
  text_format(text,
              "\tmad.%s %%mv_address, %s, %zu, %s;\n\t@%s st.global.b%zu [%%mv_address], %s;\n",
              store->index->type == AOTP_INT64 ? "lo.s64" : "wide.s32", index, bytes,
              code_pointer(code, store->tensor, ACCESS_WRITE), when, 8 * bytes, value);
}

// The tensors with this access, whose parameters are declared in the same order.
static Operand pointers_list(Builder *b, const GroupCode *code, Access access, Text *parameters) {
  const Tensor *tensors[AOTP_MATVEC_BODY_TENSORS];
  size_t count = 0;
  for (size_t i = 0; i < code->pointers.count; i++)
    if (code->pointers.items[i].access == access) {
      tensors[count++] = code->pointers.items[i].tensor;
      text_format(parameters, ",\n\t.param .u64 mv_pointer%zu", i);
    }
  return operand_tensors(b, tensors, count, count + 1);
}

// mark = "// matvec:" name {" " operand} "\n". Returns what follows it.
static const char *mark_replace(Text *out, const GroupCode *code, const char *mark) {
  const struct {
    const char *name;
    const Text *code;
    const char *operands[6];
  } marks[] = {{"constants", &code->constants, {NULL}},
               {"prologue", &code->prologue, {"rows", "scratch"}},
               {"places", &code->places, {"product", "row", "column", "unit", "exists"}},
               {"operands", &code->operands, {NULL}},
               {"epilogue", &code->epilogue, {"bits"}}};
  size_t i = 0;
  for (mark += strlen(MARK); i + 1 < COUNT(marks) && !starts_with(mark, marks[i].name);)
    i++;
  mark += strlen(marks[i].name);
  for (const char *const *name = marks[i].operands; *name; name++) {
    size_t size = strcspn(++mark, " \n");
    text_format(out, "\tmov.b32 %%mv_%s, %.*s;\n", *name, (int)size, mark);
    mark += size;
  }
  text_add(out, text_string(marks[i].code));
  return mark;
}

static void registers_declare(Text *out, const GroupCode *code) {
  text_format(
      out,
      "\t.reg .b32 %%mv_rows, %%mv_scratch, %%mv_product, %%mv_row, %%mv_column, %%mv_unit, "
      "%%mv_exists, %%mv_bits;\n\t.reg .b64 %%mv_address, %%mv_pointer<%zu>;\n%s",
      code->pointers.count + 1, text_string(&code->declarations));
}

static void pointers_load(Text *out, const GroupCode *code) {
  for (size_t i = 0; i < code->pointers.count; i++)
    text_format(out, "\tld.param.u64 %%mv_pointer%zu, [mv_pointer%zu];\n", i, i);
}

// The entry is the module's only function, and nvcc ends its declarations with an empty line.
static Bytes text_splice(Arena *arena, const char *ptx, const GroupCode *code,
                         const Text *parameters) {
  Text out = {.arena = arena};
  const char *parameters_end = strstr(strstr(ptx, ".entry"), "\n)");
  const char *declarations_end = strstr(strchr(parameters_end, '{'), "\n\n") + 1;
  text_add_bytes(&out, ptx, (size_t)(parameters_end - ptx));
  text_add(&out, text_string(parameters));
  text_add_bytes(&out, parameters_end, (size_t)(declarations_end - parameters_end));
  registers_declare(&out, code);
  pointers_load(&out, code);
  const char *rest = declarations_end;
  for (const char *mark; (mark = strstr(rest, MARK)); rest = mark_replace(&out, code, mark))
    text_add_bytes(&out, rest, (size_t)(mark - rest));
  text_add(&out, rest);
  return text_bytes(&out);
}

void group_print(Builder *b, const Group *group, Table *kernels, MatvecOp *op) {
  Arena scratch = {0};
  Text empty = {.arena = &scratch}, parameters = empty;
  GroupCode code = {b->program, empty, empty, empty, empty, empty, empty, .registers = 0};
  if (group->prologue)
    prologue_print(&code, group);
  epilogues_print(&code, group);
  for (size_t i = 0; i < code.pointers.count; i++) // As the kernel's prefetch does.
    text_format(&code.constants, "\tprefetch.global.L2 [%%mv_pointer%zu];\n", i);
  op->reads = pointers_list(b, &code, ACCESS_READ, &parameters);
  op->writes = pointers_list(b, &code, ACCESS_WRITE, &parameters);
  op->updates = pointers_list(b, &code, ACCESS_UPDATE, &parameters);

  Bytes text = text_splice(&scratch, kernel_text(b, op->kernel).data, &code, &parameters);
  BuiltinKernel *made = table_find(kernels, text);
  if (!made) {
    made = arena_copy(b->arena, op->kernel, sizeof *made);
    made->text = (Bytes){arena_copy(b->arena, text.data, text.size), text.size};
    aotp_hash hash = {0};
    aotp_hash_add(&hash, text.data, text.size);
    made->module = arena_format(b->arena, "%s_%016" PRIx64, made->entry, aotp_hash_value(&hash));
    *table_slot(kernels, made->text) = made;
  }
  op->kernel = made;
  arena_release(&scratch);
}
