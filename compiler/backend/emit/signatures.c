// A function for each of the package's kernels, which says what it does with each pointer.
#include "compiler/backend/emit/writer.h"

const char *launch_function_name(const Writer *w, const KernelSignature *signature) {
  const Model *model = w->program->model;
  const Kernel *kernel = &model->kernels.items[signature->kernel];
  const Module *module = &model->modules.items[kernel->module];
  bool shares_module = signature->kernel > 0 && kernel[-1].module == kernel->module;
  return arena_format(w->arena, "launch_%s", shares_module ? kernel->name : module->name);
}

static const char *map_text(Arena *arena, const KernelArg *arg, const char *name) {
  static const char *const flags[] = {[ACCESS_READ] = "AOTP_ARG_READ",
                                      [ACCESS_WRITE] = "AOTP_ARG_WRITE",
                                      [ACCESS_UPDATE] = "AOTP_ARG_READ | AOTP_ARG_WRITE"};
  const TensorMapFormat *map = arg->map;
  Text box = {.arena = arena};
  for (size_t dim = 0; dim < COUNT(map->box) && map->box[dim]; dim++)
    text_format(&box, "%s%u", dim ? ", " : "", map->box[dim]);
  return arena_format(arena, "AOTP_TENSOR_MAP(%s, *%s, {%s}, %u, %u, %u)", flags[arg->access], name,
                      text_string(&box), map->type, map->swizzle, map->l2_promotion);
}

static void emit_launch_function(Writer *w, const KernelSignature *signature) {
  static const char *const macros[] = {[ACCESS_READ] = "AOTP_READS",
                                       [ACCESS_WRITE] = "AOTP_WRITES",
                                       [ACCESS_UPDATE] = "AOTP_UPDATES"};
  Arena *arena = w->arena;
  Strings parameters = {0}, args = {0};
  Table names = {.arena = arena};
  const char *grid[GRID_AXES];
  PUSH(arena, &parameters, "aotp_run *run");
  for (int axis = 0; axis < GRID_AXES; axis++) {
    grid[axis] = signature->axis_used[axis] ? arena_format(arena, "grid_%c", 'x' + axis) : "1";
    if (signature->axis_used[axis])
      PUSH(arena, &parameters, arena_format(arena, "int64_t %s", grid[axis]));
  }
  for (size_t i = 0; i < signature->args.count; i++) {
    const KernelArg *arg = &signature->args.items[i];
    const char *name = arg->given ? table_unique(&names, name_safe(arena, arg->name)) : "0";
    if (arg->given)
      PUSH(arena, &parameters,
           arg->map ? arena_format(arena, "const aotp_view *%s", name)
                    : arena_format(arena, "%s %s", arg->type ? arg->type : "aotp_ptr", name));
    PUSH(arena, &args,
         arg->map    ? map_text(arena, arg, name)
         : arg->type ? arena_format(arena, "AOTP_VALUE(%s, %s)", arg->type, name)
                     : arena_format(arena, "%s(%s)", macros[arg->access], name));
  }

  write_blank(w);
  write_list(w, arena_format(arena, "static void %s(", launch_function_name(w, signature)),
             &parameters, ") {");
  w->indent++;
  write_line(w, "const aotp_launch_shape shape = {{%s, %s, %s}, {%u, 1, 1}, %u};", grid[0], grid[1],
             grid[2], signature->threads, signature->shared_bytes);
  if (args.count)
    write_list(w, "const aotp_arg args[] = {", &args, "};");
  Strings call = {(const char *[]){"run", w->kernel_names[signature->kernel], "shape",
                                   args.count ? "args, AOTP_COUNT(args)" : "NULL, 0"},
                  4, 4};
  write_list(w, "aotp_launch(", &call, ");");
  write_close(w);
}

void emit_launch_functions(Writer *w) {
  for (size_t i = 0; i < w->program->signatures.count; i++)
    emit_launch_function(w, w->program->signatures.items[i]);
}
