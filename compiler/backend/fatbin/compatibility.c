#include "compiler/backend/fatbin/compatibility.h"

#include "compiler/ptx/port.h"
#include "compiler/support/table.h"
#include "compiler/support/text.h"

#include <inttypes.h>

#define OLDEST_DEFAULT 75 // CUDA 13 builds for nothing older.
#define SEE_MANUAL " (see aoti-package's docs/exporting.md)"

int module_only_architecture(const Module *module) {
  const PtxModule *ptx = module->builtin ? module->ptx : NULL;
  return ptx && ptx->suffix ? ptx->architecture : 0;
}

static bool is_left_out(const Module *module, Architecture architecture) {
  const int only = module_only_architecture(module);
  return only && only != architecture.number;
}

// Reasons leave out the architecture that was asked for, so that several can share one.

static Compatibility cubin_compatibility(Arena *arena, const Module *module,
                                         Architecture architecture) {
  if (architecture.number == module->cubin_architecture && architecture.code)
    return (Compatibility){.level = COMPAT_AS_IS, .cause = ""};
  return (Compatibility){
      COMPAT_IMPOSSIBLE, "no PTX",
      .why = arena_format(arena,
                          "kernel '%s' is machine code for sm_%d and holds no PTX; "
                          "build for %d alone, or export again with the options "
                          "aot_inductor.package_cpp_only and aot_inductor.emit_multi_arch_kernel",
                          module->name, module->cubin_architecture, module->cubin_architecture)};
}

static Compatibility obstacle_compatibility(Arena *arena, const Module *module,
                                            const PtxObstacle *obstacle) {
  const char *needed = architecture_name(arena, obstacle->needed);
  const char *holder = obstacle->in_entry ? "kernel" : "device function", *remedy = "";
  if (obstacle->obsolete)
    return (Compatibility){
        COMPAT_IMPOSSIBLE, obstacle->topic,
        arena_format(arena,
                     "%s '%s' uses %s, a form that PTX has dropped; write today's, which states "
                     "its .sync, .aligned or rounding, or compile it with CUDA 11 or later",
                     holder, obstacle->function, obstacle->instruction),
        obstacle->loc};
  if (module->exported && (obstacle->needed.number > 80 || obstacle->needed.suffix))
    remedy = ", or export again with TRITON_OVERRIDE_ARCH=sm80 in the environment" SEE_MANUAL;
  const char *why = arena_format(arena,
                                 "%s%s '%s' uses %s, which needs sm_%s%s and cannot be rewritten; "
                                 "leave this architecture out%s",
                                 module->builtin ? "built-in " : "", holder, obstacle->function,
                                 obstacle->instruction, needed,
                                 obstacle->needed.suffix ? "" : " or later", remedy);
  return (Compatibility){COMPAT_IMPOSSIBLE, obstacle->topic, why, obstacle->loc};
}

static Compatibility code_compatibility(Arena *arena, const Module *module,
                                        Architecture architecture) {
  if (!module->ptx)
    return cubin_compatibility(arena, module, architecture);
  if (is_left_out(module, architecture))
    return (Compatibility){.level = COMPAT_UNUSED, .cause = "a variant for one architecture"};
  PtxObstacle obstacle;
  if (ptx_find_obstacle(arena, module->ptx, architecture.number, &obstacle))
    return obstacle_compatibility(arena, module, &obstacle);
  const char *topics = ptx_rewritten_topics(arena, module->ptx, architecture.number);
  return (Compatibility){.level = *topics ? COMPAT_REWRITTEN : COMPAT_AS_IS, .cause = topics};
}

// Makes it impossible, if it is not yet and the kernel does not fit.
static void check_shared(Arena *arena, Compatibility *compat, const Module *module,
                         const char *kernel, uint64_t bytes, Architecture architecture) {
  const Gpu *gpu = gpu_find(architecture.number);
  if (compat->level == COMPAT_IMPOSSIBLE || is_left_out(module, architecture) || !gpu ||
      bytes <= gpu->shared_bytes)
    return;
  *compat = (Compatibility){
      COMPAT_IMPOSSIBLE, "shared memory",
      .why = arena_format(
          arena,
          "kernel '%s' needs %" PRIu64 " bytes of shared memory, "
          "and that GPU allows %" PRIu32 "; leave this architecture out%s",
          kernel, bytes, gpu->shared_bytes,
          module->exported ? ", or export again with shared memory capped" SEE_MANUAL : "")};
}

static void check_kernel(Arena *arena, Compatibility *compat, const Model *model,
                         const Kernel *kernel, Architecture architecture) {
  const Module *module = &model->modules.items[kernel->module];
  const PtxEntry *entry = module->ptx ? ptx_entry(module->ptx, kernel->entry) : NULL;
  uint64_t bytes = (uint64_t)kernel->shared_bytes + (entry ? entry->static_shared_bytes : 0);
  check_shared(arena, compat, module, kernel->name, bytes, architecture);
}

// Without the dynamic shared memory, which only the model's list of kernels knows.
static Compatibility static_compatibility(Arena *arena, const Module *module,
                                          Architecture architecture) {
  Compatibility compat = code_compatibility(arena, module, architecture);
  for (size_t i = 0; module->ptx && i < module->ptx->entries.count; i++) {
    const PtxEntry *entry = &module->ptx->entries.items[i];
    check_shared(arena, &compat, module, entry->name, entry->static_shared_bytes, architecture);
  }
  return compat;
}

Compatibility kernel_compatibility(Arena *arena, const Model *model, const Kernel *kernel,
                                   Architecture architecture) {
  Compatibility compat =
      code_compatibility(arena, &model->modules.items[kernel->module], architecture);
  check_kernel(arena, &compat, model, kernel, architecture);
  return compat;
}

Compatibility module_compatibility(Arena *arena, const Model *model, size_t module,
                                   Architecture architecture) {
  Compatibility compat = static_compatibility(arena, &model->modules.items[module], architecture);
  for (size_t i = 0; i < model->kernels.count; i++)
    if (model->kernels.items[i].module == module)
      check_kernel(arena, &compat, model, &model->kernels.items[i], architecture);
  return compat;
}

Compatibility model_compatibility(Arena *arena, const Model *model, Architecture architecture) {
  Compatibility compat = {.level = COMPAT_AS_IS, .cause = ""};
  for (size_t i = 0; i < model->modules.count && compat.level != COMPAT_IMPOSSIBLE; i++) {
    Compatibility own = static_compatibility(arena, &model->modules.items[i], architecture);
    compat = own.level > compat.level ? own : compat;
  }
  for (size_t i = 0; i < model->kernels.count; i++)
    check_kernel(arena, &compat, model, &model->kernels.items[i], architecture);
  return compat;
}

Architectures model_default_architectures(Arena *arena, const Model *model) {
  int newest = 0;
  size_t method_count;
  const Model *methods = model_methods(model, &method_count);
  for (size_t i = 0; i < method_count; i++)
    newest = methods[i].replaced_architecture > newest ? methods[i].replaced_architecture : newest;
  bool has_own = newest > 0;
  for (size_t i = 0; i < model->modules.count; i++) {
    const Module *module = &model->modules.items[i];
    if (module_only_architecture(module))
      continue;
    int number = module->ptx ? module->ptx->architecture : module->cubin_architecture;
    if (module->ptx && number < OLDEST_DEFAULT)
      number = OLDEST_DEFAULT;
    newest = number > newest ? number : newest;
    has_own |= !module->builtin;
  }
  Architectures result = {0};
  if (has_own) {
    architectures_add(arena, &result, (Architecture){newest, 0, true, true});
  } else { // Nothing tells which GPU is meant. With their PTX, these serve all since Ampere.
    architectures_add(arena, &result, (Architecture){80, 0, true, true});
    architectures_add(arena, &result, (Architecture){90, 0, true, true});
  }
  return result;
}

// Architectures that are skipped for one reason share a note.
static void note_skipped(Arena *arena, const Model *model, const Strings *names,
                         const Strings *reasons, Strings *notes) {
  Table noted = {.arena = arena};
  for (size_t i = 0; i < reasons->count; i++) {
    const char *why = reasons->items[i];
    if (table_get(&noted, why))
      continue;
    table_put(&noted, why, why);
    Text list = {.arena = arena};
    for (size_t j = i; j < reasons->count; j++)
      if (equal(reasons->items[j], why))
        text_format(&list, "%ssm_%s", list.size ? ", " : "", names->items[j]);
    PUSH(arena, notes, arena_format(arena, "'%s' skips %s: %s", model->name, list.data, why));
  }
}

bool model_check_architectures(Arena *arena, const Model *model, const Architectures *wanted,
                               Strings *notes, Diag *diag) {
  Architectures asked = wanted->list.count ? *wanted : model_default_architectures(arena, model);
  Compatibility refusal = {0};
  Strings skipped = {0}, reasons = {0};
  for (size_t i = 0; i < asked.list.count; i++) {
    Compatibility compat = model_compatibility(arena, model, asked.list.items[i]);
    const char *name = architecture_name(arena, asked.list.items[i]);
    if (compat.level != COMPAT_IMPOSSIBLE)
      continue;
    if (!asked.keyword)
      return diag_error(diag, compat.loc, "cannot build '%s' for sm_%s: %s", model->name, name,
                        compat.why);
    PUSH(arena, &skipped, name);
    PUSH(arena, &reasons, compat.why);
    refusal = compat;
  }
  note_skipped(arena, model, &skipped, &reasons, notes);
  return skipped.count < asked.list.count ||
         diag_error(diag, refusal.loc, "cannot build '%s' for any architecture of %s: %s",
                    model->name, asked.keyword, refusal.why);
}
