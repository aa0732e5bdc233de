#include "compiler/backend/fatbin/compatibility.h"
#include "compiler/backend/fatbin/files.h"
#include "tests/ptx/fixture.h"

static Architectures architectures(Arena *arena, const char *text) {
  Architectures result;
  Diag diag = {0};
  if (!architectures_parse(arena, text, &result, &diag))
    fail_msg("%s", diag.message);
  return result;
}

static void reads_every_spelling(void **state) {
  static const char *const cases[][2] = {
      {"87", "87"},
      {"SM_87 8.0;sm_90A,,12.0", "80;87;90a;120"},
      {"87-REAL, 80-Virtual compute_75", "75-virtual;80-virtual;87-real"},
      {"87-real 87-virtual 90a 90 10.0f 130", "87;90;90a;100f;130"},
      {" All ", "all"},
      {"ALL-MAJOR", "all-major"},
      {"OFF", ""},
  };
  for (size_t i = 0; i < COUNT(cases); i++) {
    Architectures parsed = architectures(*state, cases[i][0]);
    assert_string_equal(architectures_text(*state, &parsed), cases[i][1]);
  }
}

static void refuses_other_words(void **state) {
  static const char *const cases[][2] = {
      {" ,", "is empty"},  {"8", "'8'"},           {"80,Orin", "'Orin'"},
      {"85", "'85'"},      {"087", "'087'"},       {"87a", "'87a'"},
      {"90f", "'90f'"},    {"8.10", "'8.10'"},     {"99999999999", "'99999999999'"},
      {"all,87", "'all'"}, {"native", "'native'"}, {"compute_80-real", "'compute_80-real'"},
  };
  for (size_t i = 0; i < COUNT(cases); i++) {
    Architectures parsed;
    Diag diag = {0};
    assert_false(architectures_parse(*state, cases[i][0], &parsed, &diag));
    assert_contains(diag.message, cases[i][1]);
  }
}

static Model model_of(Arena *arena, const char *name, uint32_t shared_bytes) {
  Model model = {.name = "net"};
  Bytes text = read_file(arena, arena_format(arena, "kernels/%s.ptx", name));
  PUSH(arena, &model.modules, (Module){name, .ptx = parse(arena, text.data)});
  PUSH(arena, &model.kernels, (Kernel){name, name, .shared_bytes = shared_bytes});
  return model;
}

// The message, or the notes.
static const char *check(Arena *arena, const Model *model, const char *list, bool accepted) {
  Architectures wanted = architectures(arena, list);
  Strings notes = {0};
  Diag diag = {0};
  assert_int_equal(model_check_architectures(arena, model, &wanted, &notes, &diag), accepted);
  Text text = {.arena = arena};
  text_add(&text, diag.message);
  for (size_t i = 0; accepted && i < notes.count; i++)
    text_format(&text, "%s\n", notes.items[i]);
  return text_string(&text);
}

static void judges_each_kernel(void **state) {
  Model model = model_of(*state, "tile", 101377);
  static const struct {
    int number;
    CompatLevel level;
    const char *cause;
  } cases[] = {{87, COMPAT_REWRITTEN, "stmatrix"},
               {89, COMPAT_IMPOSSIBLE, "shared memory"},
               {90, COMPAT_AS_IS, ""},
               {120, COMPAT_IMPOSSIBLE, "shared memory"},
               {130, COMPAT_AS_IS, ""},
               {70, COMPAT_IMPOSSIBLE, "ldmatrix"}};
  for (size_t i = 0; i < COUNT(cases); i++) {
    Architecture architecture = {cases[i].number, .code = true};
    Compatibility compat = kernel_compatibility(*state, &model, model.kernels.items, architecture);
    assert_int_equal(compat.level, cases[i].level);
    assert_string_equal(compat.cause, cases[i].cause);
    assert_int_equal(module_compatibility(*state, &model, 0, architecture).level, cases[i].level);
  }
}

static void refuses_too_much_shared_memory(void **state) {
  Model fits = model_of(*state, "tile", 101376), over = model_of(*state, "tile", 101377);
  check(*state, &fits, "86,89,120", true);
  assert_contains(
      check(*state, &over, "80,86", false),
      "sm_86: kernel 'tile' needs 101377 bytes of shared memory, and that GPU allows 101376");
  const char *notes = check(*state, &over, "all", true);
  assert_contains(notes, "skips sm_86, sm_89, sm_120, sm_121: kernel");
  assert_lacks(notes, "sm_87");
  assert_lacks(notes, "export");
  assert_lacks(check(*state, &over, "all-major", true), "sm_89");
  Model huge = model_of(*state, "tile", 1 << 20);
  assert_contains(check(*state, &huge, "all", false), "for any architecture of all");
}

static void refuses_hopper_code_elsewhere(void **state) {
  Model model = model_of(*state, "hopper", 0);
  check(*state, &model, "90", true);
  check(*state, &model, "OFF", true);
  const char *message = check(*state, &model, "87,90", false);
  assert_contains(message,
                  "sm_87: kernel 'hopper' uses wgmma.fence.sync.aligned, which needs sm_90a");
  assert_lacks(message, "export");
  model.modules.items[0].exported = true;
  assert_contains(check(*state, &model, "87,90", false), "TRITON_OVERRIDE_ARCH=sm80");
}

static void keeps_a_bare_cubin_on_its_own_gpu(void **state) {
  Model model = {.name = "net"};
  PUSH(*state, &model.modules, (Module){"bare", .cubin = {"ELF", 3}, .cubin_architecture = 86});
  check(*state, &model, "OFF", true);
  assert_contains(check(*state, &model, "87", false), "emit_multi_arch_kernel");
  assert_contains(check(*state, &model, "86-virtual", false), "holds no PTX");
}

static const char *default_of(Arena *arena, int own, int builtin) {
  Model model = {.name = "net"};
  const int numbers[] = {own, builtin};
  for (int i = 0; i < 2; i++)
    if (numbers[i])
      PUSH(arena, &model.modules,
           (Module){"m",
                    parse(arena, arena_format(arena, ".version 8.0 .target sm_%d", numbers[i])),
                    .builtin = i == 1});
  Architectures result = model_default_architectures(arena, &model);
  return architectures_text(arena, &result);
}

static void defaults_to_what_the_kernels_were_written_for(void **state) {
  assert_string_equal(default_of(*state, 90, 80), "90");
  assert_string_equal(default_of(*state, 87, 80), "87");
  assert_string_equal(default_of(*state, 52, 0), "75");
  assert_string_equal(default_of(*state, 0, 80), "80;90");
}

static void keeps_names_out_of_cmake_code(void **state) {
  Model model = model_of(*state, "tile", 1 << 17);
  model.kernels.items[0].name = "\")${x}\\\n[";
  KernelFiles files = kernel_files(*state, &model, &(Architectures){0});
  assert_int_equal(files.count, 3);
  assert_string_equal(files.items[0].path, "tile.sm80.ptx");
  assert_string_equal(files.items[1].path, "tile.ptx");
  assert_contains(files.items[2].text.data, "kernel '\\\")\\${x}???"
                                            "' needs");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(reads_every_spelling),
      cmocka_unit_test(refuses_other_words),
      cmocka_unit_test(judges_each_kernel),
      cmocka_unit_test(refuses_too_much_shared_memory),
      cmocka_unit_test(refuses_hopper_code_elsewhere),
      cmocka_unit_test(keeps_a_bare_cubin_on_its_own_gpu),
      cmocka_unit_test(defaults_to_what_the_kernels_were_written_for),
      cmocka_unit_test(keeps_names_out_of_cmake_code),
  };
  return cmocka_run_group_tests(tests, arena_setup, arena_teardown);
}
