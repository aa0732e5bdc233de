#include "tests/runtime/rig.h"

enum { TENSORS = 8 };

Rig rig;
static bool entered;

void *__real_calloc(size_t count, size_t bytes);
void *__real_realloc(void *memory, size_t bytes);
void __real_free(void *memory);
void *__real_dlopen(const char *name, int flags);
void *__real_dlsym(void *library, const char *symbol);

static bool may_allocate(bool is_new) {
  rig.allocations++;
  if (rig.fail_allocation_in && --rig.fail_allocation_in == 0)
    return false;
  rig.live_allocations += is_new;
  return true;
}

void *__wrap_calloc(size_t count, size_t bytes) {
  return may_allocate(true) ? __real_calloc(count, bytes) : NULL;
}

void *__wrap_realloc(void *memory, size_t bytes) {
  return may_allocate(!memory) ? __real_realloc(memory, bytes) : NULL;
}

void *__wrap_malloc(size_t bytes) {
  return __wrap_realloc(NULL, bytes);
}

void __wrap_free(void *memory) {
  rig.live_allocations -= memory != NULL;
  __real_free(memory);
}

void *__wrap_dlopen(const char *name, int flags) {
  return __real_dlopen(rig.no_driver ? "libcuda-not-installed.so.1" : name, flags);
}

void *__wrap_dlsym(void *library, const char *symbol) {
  const bool missing = rig.missing_symbol && strcmp(symbol, rig.missing_symbol) == 0;
  return missing ? NULL : __real_dlsym(library, symbol);
}

void contains(const char *text, const char *part, const char *file, int line) {
  if (!strstr(text, part)) {
    print_error("'%s' does not contain '%s'\n", text, part);
    _fail(file, line);
  }
}

void rig_use_gpu(FakeConfig gpu, const char *target) {
  fake_reset(&gpu);
  fake_hook(toy_play, NULL);
  toy_build(target);
}

int rig_set_up(void **state) {
  (void)state;
  rig = (Rig){.program = toy,
              .model_options.size = sizeof rig.model_options,
              .load_options = &rig.model_options,
              .options.size = sizeof rig.options};
  entered = false;
  rig_use_gpu((FakeConfig){0}, "sm_90");
  return 0;
}

int rig_tear_down(void **state) {
  (void)state;
  rig_stop();
  return 0;
}

aotp_status rig_load(void) {
  aotp_model_unload(rig.model);
  return aotp_model_load(&rig.program, rig.load_options, &rig.model);
}

void rig_start(void) {
  void *memory;
  OK(rig_load());
  OK(aotp_instance_create(rig.model, &rig.options, &rig.instance));
  OK(aotp_instance_alloc(rig.instance, sizeof(float) * TENSORS * TOY_ELEMENTS, &memory));
  rig.stream = aotp_instance_stream(rig.instance);
  rig.x = rig.memory = memory;
  rig.y = rig.x + TOY_ELEMENTS;
  for (size_t i = 0; i < TOY_ELEMENTS; i++)
    rig.x[i] = (float)i + 1;
}

void rig_stop(void) {
  if (rig.memory)
    aotp_instance_free(rig.instance, rig.memory);
  aotp_instance_destroy(rig.instance);
  aotp_model_unload(rig.model);
  rig.memory = NULL;
  rig.instance = NULL;
  rig.model = NULL;
  if (entered) {
    OK(cu_context_pop(NULL));
    OK(cu_primary_release(0));
    entered = false;
  }
  // A destroy that cannot make its context current still tries to release what it holds.
  const char *failed = fake_failed_entry();
  if (!failed || strcmp(failed, "cuCtxPushCurrent_v2") != 0)
    assert_string_equal(fake_last_fault(), "");
  assert_int_equal(fake_leaks(), 0);
  assert_int_equal(rig.live_allocations, 0);
}

void *rig_enter_context(void) {
  void *context;
  OK(cu_init(0));
  OK(cu_primary_retain(&context, 0));
  OK(cu_context_push(context));
  entered = true;
  return context;
}

void *rig_current_context(void) {
  void *context;
  OK(cu_init(0));
  OK(cu_context_current(&context));
  return context;
}

aotp_status rig_run_on(float *x, float *y, int64_t batch, void *stream) {
  const aotp_tensor input = toy_tensor(x, batch), output = toy_tensor(y, batch);
  return aotp_instance_run(rig.instance, &input, 1, &output, 1, stream);
}

aotp_status rig_run(int64_t batch) {
  fake_clear_steps();
  const aotp_status status = rig_run_on(rig.x, rig.y, batch, rig.stream);
  return status ? status : aotp_instance_wait(rig.instance, rig.stream);
}

void assert_toy_answer(const float *y, int64_t batch, int nth) {
  for (size_t i = 0; i < (size_t)batch * TOY_WIDTH; i++)
    assert_float_equal(y[i], toy_answer((float)i + 1, i, nth), 0);
}
