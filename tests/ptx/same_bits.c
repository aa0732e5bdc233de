// On a GPU that has the original instructions, runs each beside its rewrite and compares the bits.
// Exits with 77 where there is no such GPU.
#include "compiler/ptx/port.h"
#include "runtime/driver.h"
#include "tests/ptx/forms.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define CASES ((size_t)1 << 18)
#define SKIPPED 77
#define CHECK(call) check(call, #call)

typedef struct {
  aotp_driver driver;
  FormInput *inputs;
  FormResult *results[2];
  CuAddress device_inputs, device_results;
} Bench;

static void check(CuResult result, const char *call) {
  if (result) {
    printf("%s failed with %d\n", call, result);
    exit(1);
  }
}

static uint64_t random_bits(uint64_t *state) {
  *state ^= *state << 13;
  *state ^= *state >> 7;
  *state ^= *state << 17;
  return *state;
}

// Zeros, infinities, NaNs, subnormals and limits of both 16-bit formats, and so of wider ones.
static uint64_t special_halves(uint64_t *state) {
  static const uint16_t halves[] = {0,      0,      0,      1,      0x007F, 0x0080, 0x03FF,
                                    0x0400, 0x3C00, 0x3F80, 0x43E0, 0x43E8, 0x4760, 0x7BFF,
                                    0x7C00, 0x7C01, 0x7F7F, 0x7F80, 0x7F81, 0x7FF0, 0x7FFF};
  uint64_t value = 0;
  for (int i = 0; i < 4; i++) {
    uint64_t choice = random_bits(state);
    value = value << 16 | halves[choice % COUNT(halves)] | (choice >> 40 & 0x8000);
  }
  return value;
}

// A run of equal bits makes ties and near ties, wherever rounding cuts.
static uint64_t awkward_bits(uint64_t *state) {
  uint64_t value = random_bits(state), choice = random_bits(state);
  uint64_t run = (UINT64_MAX >> (choice >> 8 & 63)) & (UINT64_MAX << (choice >> 16 & 7));
  switch (choice % 8) {
  case 0:
    return special_halves(state);
  case 1:
    return value >> (choice >> 24 & 63);
  case 2:
    return value | run;
  case 3:
  case 4:
    return value & ~run;
  case 5:
    return (value & ~run) >> (choice >> 24 & 63);
  default:
    return value;
  }
}

static void fill_inputs(FormInput *inputs) {
  uint64_t state = 0x9E3779B97F4A7C15;
  for (size_t i = 0; i < CASES; i++) {
    FormInput *in = &inputs[i];
    in->a = awkward_bits(&state);
    in->b = awkward_bits(&state);
    in->c = awkward_bits(&state);
    in->d = awkward_bits(&state);
    if (i <= UINT16_MAX) // Every value of 16 bits.
      in->c = in->c << 16 | i;
    if (i % 7 == 0) // Operands that are equal or close, so that sums cancel.
      in->b = (i % 2 ? in->a : in->c) ^ (random_bits(&state) & 0x80018001);
  }
}

static bool bench_open(Bench *bench) {
  aotp_driver *driver = &bench->driver;
  aotp_message why = {0};
  int device = 0, major = 0;
  void *context;
  if (!aotp_driver_open(driver, &why) || driver->init(0) || driver->device_get(&device, 0) ||
      driver->device_attribute(&major, CU_DEVICE_MAJOR, device) || major < 9)
    return false;
  CHECK(driver->primary_retain(&context, device));
  CHECK(driver->context_push(context));
  CHECK(driver->pinned_alloc((void **)&bench->inputs, CASES * sizeof(FormInput), 0));
  for (int i = 0; i < 2; i++)
    CHECK(driver->pinned_alloc((void **)&bench->results[i], CASES * sizeof(FormResult), 0));
  CHECK(driver->mem_alloc(&bench->device_inputs, CASES * sizeof(FormInput)));
  CHECK(driver->mem_alloc(&bench->device_results, CASES * sizeof(FormResult)));
  fill_inputs(bench->inputs);
  CHECK(driver->upload(bench->device_inputs, bench->inputs, CASES * sizeof(FormInput), NULL));
  return true;
}

static void run_form(Bench *bench, void *module, const char *name, FormResult *results) {
  void *function, *args[] = {&bench->device_inputs, &bench->device_results};
  CHECK(bench->driver.module_function(&function, module, name));
  CHECK(bench->driver.launch(function, CASES / FORM_THREADS, 1, 1, FORM_THREADS, 1, 1, 0, NULL,
                             args, NULL));
  CHECK(bench->driver.download(results, bench->device_results, CASES * sizeof *results, NULL));
  CHECK(bench->driver.stream_wait(NULL));
}

static void print_difference(const Bench *bench, size_t at) {
  const FormInput *in = &bench->inputs[at];
  printf("  a=%016" PRIx64 " b=%016" PRIx64 " c=%016" PRIx64 " d=%016" PRIx64 ":", in->a, in->b,
         in->c, in->d);
  uint64_t words[2][sizeof(FormResult) / 8];
  for (int i = 0; i < 2; i++)
    memcpy(words[i], &bench->results[i][at], sizeof(FormResult));
  for (size_t i = 0; i < COUNT(words[0]); i++)
    if (words[0][i] != words[1][i])
      printf(" at byte %zu, %" PRIx64 " became %" PRIx64, i * 8, words[0][i], words[1][i]);
  printf("\n");
}

static bool results_agree(const Bench *bench, const char *code) {
  size_t differences = 0;
  for (size_t i = 0; i < CASES; i++)
    if (memcmp(&bench->results[0][i], &bench->results[1][i], sizeof(FormResult)) != 0 &&
        differences++ < 6)
      print_difference(bench, i);
  if (differences)
    printf("FAILED in %zu cases, some of them above: %s\n", differences, code);
  return !differences;
}

static bool forms_agree(Bench *bench, Arena *arena, int architecture) {
  Forms forms = forms_for(arena, architecture);
  PtxModule *ptx = NEW(arena, PtxModule);
  Diag diag = {0};
  if (!ptx_parse(arena, &(Source){"forms.ptx", forms.ptx}, ptx, &diag)) {
    diag_print(&diag, stdout);
    return false;
  }
  const char *texts[] = {forms.ptx.data, ptx_write(arena, ptx, architecture, PTX_NO_WAITS).data};
  void *modules[2];
  for (int i = 0; i < 2; i++)
    CHECK(bench->driver.module_load_logged(&modules[i], texts[i], 0, NULL, NULL));
  size_t agreed = 0;
  for (size_t form = 0; form < forms.code.count; form++) {
    for (int i = 0; i < 2; i++)
      run_form(bench, modules[i], arena_format(arena, "form%zu", form), bench->results[i]);
    agreed += results_agree(bench, forms.code.items[form]);
  }
  printf("sm_%d: %zu of %zu forms give the same bits in %zu cases each\n", architecture, agreed,
         forms.code.count, CASES);
  return agreed == forms.code.count;
}

int main(void) {
  Bench bench = {0};
  if (!bench_open(&bench)) {
    puts("Skipped: this needs a GPU of sm_90 or later.");
    return SKIPPED;
  }
  Arena arena = {0};
  bool turing = forms_agree(&bench, &arena, 75), ampere = forms_agree(&bench, &arena, 80);
  arena_release(&arena);
  return turing && ampere ? 0 : 1;
}
