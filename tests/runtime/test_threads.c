// Many instances of one model, its updates, and several models, at once under ThreadSanitizer.
#include "tests/runtime/toy.h"

#include <pthread.h>
#include <stdio.h>

enum { THREADS = 8, LIVES = 5, RUNS = 12, UPDATES = 20 };

// The fake's one lock would order every thread's calls and so hide races; this makes it unseen.
const char *__tsan_default_suppressions(void) {
  return "called_from_lib:libcuda.so.1\n";
}

// For the same reason, the kernel that runs under that lock is unseen too.
__attribute__((no_sanitize("thread"))) static void play(void *user, const FakeStep *step) {
  (void)user;
  const float *a = fake_pointer(step, 0), *b = fake_pointer(step, 1);
  float *out = fake_pointer(step, 2);
  for (size_t i = 0, count = fake_arg(step, 3); i < count; i++)
    out[i] = a[i] + b[i];
}

static bool answers_right(aotp_instance *instance) {
  float x[TOY_ELEMENTS] = {1}, y[TOY_ELEMENTS];
  for (int nth = 1; nth <= RUNS; nth++) {
    const aotp_tensor input = toy_tensor(x, 1 + nth % 5), output = toy_tensor(y, 1 + nth % 5);
    if (aotp_instance_run_host(instance, &input, 1, &output, 1) != AOTP_OK ||
        y[0] != toy_answer(1, 0, nth))
      return false;
  }
  const aotp_tensor too_large = toy_tensor(x, 1000);
  return aotp_instance_reserve(instance, &too_large, 1) == AOTP_ERROR_ARGUMENT;
}

// Gives non-NULL on success.
static void *work(void *shared) {
  aotp_model *own;
  bool ok = aotp_model_load(&toy, NULL, &own) == AOTP_OK;
  for (int life = 0; ok && life < LIVES; life++) {
    aotp_instance *instance;
    ok = aotp_instance_create(life ? shared : own, NULL, &instance) == AOTP_OK &&
         answers_right(instance);
    aotp_instance_destroy(instance);
  }
  aotp_model_unload(own);
  return ok ? shared : NULL;
}

static bool threads_pass(int64_t multiprocessors) {
  const aotp_model_options_2 options = {{.size = sizeof options}, multiprocessors};
  aotp_model *model;
  if (aotp_model_load(&toy, &options.base, &model) != AOTP_OK)
    return false;
  pthread_t threads[THREADS];
  for (size_t i = 0; i < THREADS; i++)
    if (pthread_create(&threads[i], NULL, work, model) != 0)
      return false;
  bool updated = true;
  for (size_t i = 0; i < UPDATES; i++)
    updated &= aotp_model_update(model, NULL) == AOTP_OK;
  size_t passed = 0;
  for (size_t i = 0; i < THREADS; i++) {
    void *result;
    passed += pthread_join(threads[i], &result) == 0 && result;
  }
  aotp_model_unload(model);
  printf("%zu threads passed; %zu faults, %zu leaks\n", passed, fake_faults(), fake_leaks());
  return passed == THREADS && updated && !fake_faults() && !fake_leaks();
}

int main(void) {
  fake_reset(NULL);
  fake_hook(play, NULL);
  toy_build("sm_90");
  return threads_pass(0) && threads_pass(16) ? 0 : 1;
}
