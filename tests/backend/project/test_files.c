#include "compiler/backend/project/library.h"
#include "compiler/support/text.h"

#include <setjmp.h>
#include <string.h>

#include <cmocka.h>

static Arena arena;
static Diag diag;
static Project project;

static Model model_with(const char *path, const char *text) {
  Model model = {.name = "net"};
  PUSH(&arena, &model.sources, (SourceFile){path, {text, strlen(text)}, .generated = false});
  return model;
}

static bool make(Model model, ProjectOptions options) {
  diag = (Diag){0};
  options.name = model.name;
  return project_make(&arena, &(Models){&model, 1, 1}, &options, &project, &diag);
}

static const ProjectFile *find(const char *path) {
  for (size_t i = 0; i < project.files.count; i++)
    if (equal(project.files.items[i].path, path))
      return &project.files.items[i];
  return NULL;
}

static bool holds(const char *path, const char *text) {
  const ProjectFile *file = find(path);
  return file && strstr(file->bytes.data, text);
}

static void copies_only_the_operations_used(void **state) {
  (void)state;
  Model model = model_with("a.c", "");
  assert_true(make(model, (ProjectOptions){0}));
  assert_null(find("runtime/api.h"));
  model.run_function = "forward";
  assert_true(make(model, (ProjectOptions){0}));
  assert_non_null(find("runtime/api.h"));
  for (size_t i = 0; i < project.files.count; i++)
    assert_false(starts_with(project.files.items[i].path, "runtime/ops/"));

  PUSH(&arena, &model.operations, "copy");
  assert_true(make(model, (ProjectOptions){0}));
  assert_true(holds("CMakeLists.txt", "runtime/ops/iterator.c")); // copy.c includes its header.
  assert_null(find("runtime/ops/attention.c"));
  assert_true(holds("models/net/symbols.h", "#define aotp_this_program net_aotp_this_program\n"));
  assert_false(holds("models/net/symbols.h", "aotp_profile_callback"));
}

static void places_weights_by_size(void **state) {
  (void)state;
  Model model = model_with("a.c", "");
  assert_true(make(model, (ProjectOptions){.weights = WEIGHTS_FILE}));
  assert_null(find("models/net/net.weights"));

  model.payload_bytes = PROJECT_EMBED_DEFAULT_BYTES;
  assert_true(make(model, (ProjectOptions){0}));
  assert_true(holds("CMakeLists.txt", "WEIGHTS EMBED"));
  model.payload_bytes++;
  assert_true(make(model, (ProjectOptions){0}));
  assert_true(holds("CMakeLists.txt", "WEIGHTS FILE"));
  assert_non_null(find("models/net/net.weights"));

  model.payload_bytes = PROJECT_EMBED_MAX_BYTES + 1;
  assert_false(make(model, (ProjectOptions){.weights = WEIGHTS_EMBED}));
  assert_non_null(strstr(diag.message, "--weights file"));
}

static void refuses_what_no_build_could_use(void **state) {
  (void)state;
  assert_false(make(model_with("a.c", ""), (ProjectOptions){.executable = true}));
  assert_non_null(strstr(diag.message, "main"));
  assert_false(make(model_with("a;b.c", ""), (ProjectOptions){0}));
  assert_string_equal(diag.file, "a;b.c");
}

static void leaves_a_package_its_own_interface(void **state) {
  (void)state;
  assert_true(make(model_with("a.c", "#include <net.h>\nf() { net_run(); }"), (ProjectOptions){0}));
  assert_non_null(find("models/net/api.c"));

  assert_true(make(model_with("inc/net.h", ""), (ProjectOptions){0}));
  assert_true(holds("include/net.h", "#include \"net-package/inc/net.h\""));
  Model model = model_with("a.c", "\nint net_run(void);");
  assert_true(make(model, (ProjectOptions){0}));
  assert_null(find("models/net/api.c"));

  model.run_function = "forward";
  assert_false(make(model, (ProjectOptions){0}));
  assert_int_equal(diag.line, 2);
  assert_non_null(strstr(diag.message, "'net_run'"));
  model = model_with("a.c", "int net_runs; // net_run\nchar *s = \"net_run\";");
  model.run_function = "forward";
  assert_true(make(model, (ProjectOptions){0}));
}

static void a_later_function_gives_way_to_the_package_s_own(void **state) {
  (void)state;
  const Model model = model_with("a.c", "void f(void) { net_seed(); }\n"
                                        "int net_save(void), net_maps; // net_map\n");
  const Strings own = library_own_functions(&arena, &model);
  assert_int_equal(own.count, 1);
  assert_string_equal(own.items[0], "net_save");
}

static void describes_dynamic_inputs(void **state) {
  (void)state;
  Model model = {.name = "net", .run_function = "aotp_this_run"};
  aotp_tensor_info info = {"x\n\"|", AOTP_BFLOAT16,  2, {AOTP_DYNAMIC, 3},
                           {0, 3},   {INT64_MAX, 3}, 1};
  PUSH(&arena, &model.inputs, (TensorSpec){info, "[s0, 3]", "[3, 1]"});
  assert_true(make(model, (ProjectOptions){0}));
  assert_true(holds("models/net/program.c",
                    "{.name = \"x\\012\\\"|\", .dtype = AOTP_BFLOAT16, .rank = 2, "
                    ".shape = {AOTP_DYNAMIC, 3},\n"
                    "     .min = {0, 3}, .max = {INT64_MAX, 3}, .written = 1},\n"));
  assert_true(holds("models/net/symbols.h", "#define aotp_this_run net_aotp_this_run\n"));
  assert_true(holds("include/net.h", "(x_\"|): bfloat16 [s0, 3]; axis 0 from 0; changed by"));
  assert_true(holds("README.md", "| input 0 | `x_\"\\|` | bfloat16 |"));
  assert_true(holds("README.md", "{.rank = 2, .shape = {1, 3}}"));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(copies_only_the_operations_used),
      cmocka_unit_test(places_weights_by_size),
      cmocka_unit_test(refuses_what_no_build_could_use),
      cmocka_unit_test(leaves_a_package_its_own_interface),
      cmocka_unit_test(a_later_function_gives_way_to_the_package_s_own),
      cmocka_unit_test(describes_dynamic_inputs),
  };
  int failures = cmocka_run_group_tests(tests, NULL, NULL);
  arena_release(&arena);
  return failures;
}
