// Loads a model's fatbins and finds its kernels in them.
#include "runtime/model.h"

#include <stdlib.h>
#include <string.h>

#define DEFAULT_SHARED_BYTES (48 * 1024)

// cuModuleLoadFatBinary takes no options, so the compiler's log comes from a second attempt.
static void explain_compile_failure(aotp_model *model, const aotp_module_info *info) {
  char log[768] = "";
  int options[] = {CU_JIT_ERROR_LOG, CU_JIT_ERROR_LOG_BYTES};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver takes the size in a pointer.
  void *values[] = {log, (void *)(sizeof log - 1)};
  void *module = NULL;
  if (model->gpu.driver.module_load_logged(&module, info->fatbin, 2, options, values) == CU_OK)
    model->gpu.driver.module_unload(module);
  if (log[0])
    aotp_message_add(&model->session, " (%s)", log);
}

static bool module_load(aotp_model *model, size_t index) {
  const aotp_module_info *info = &model->program->modules[index];
  if (info->architecture &&
      (info->architecture != model->gpu.device.architecture || !info->fatbin[0]))
    return true;
  if (AOTP_CU(&model->session, module_load, &model->modules[index], info->fatbin))
    return true;
  model->modules[index] = NULL;
  aotp_message_add(&model->session, " for %s", info->name);
  if (model->session.status == AOTP_ERROR_ARCHITECTURE)
    explain_compile_failure(model, info);
  return false;
}

bool aotp_kernel_allow(const aotp_model *model, aotp_session *session, size_t kernel,
                       uint32_t shared_bytes) {
  void *function = model->kernels[kernel].function;
  int static_bytes = 0;
  if (!AOTP_CU(session, function_attribute, &static_bytes, CU_FUNCTION_STATIC_SHARED, function))
    return false;
  int64_t needed_bytes = (int64_t)shared_bytes + static_bytes;
  int limit_bytes = model->gpu.device.shared_bytes;
  if (needed_bytes > limit_bytes)
    return aotp_refuse(session, AOTP_ERROR_ARCHITECTURE,
                       "kernel %s needs %lld bytes of shared memory, and this GPU has %d",
                       model->program->kernels[kernel].name, (long long)needed_bytes, limit_bytes);
  // Always the same value, so that instances on other threads cannot lower it.
  return needed_bytes <= DEFAULT_SHARED_BYTES ||
         AOTP_CU(session, function_set, function, CU_FUNCTION_MAX_DYNAMIC_SHARED,
                 limit_bytes - static_bytes);
}

static bool kernel_load(aotp_model *model, size_t index) {
  aotp_session *session = &model->session;
  const aotp_kernel_info *info = &model->program->kernels[index];
  aotp_kernel *kernel = &model->kernels[index];
  if (!model->modules[info->module]) // A variant for another GPU.
    return true;
  if (!AOTP_CU(session, module_function, &kernel->function, model->modules[info->module],
               info->entry)) {
    aotp_message_add(session, " for %s", info->name);
    return false;
  }
  // The driver may have compiled PTX that was written for an older GPU, and has no wait.
  int architecture = 0;
  if (model->program->modules[info->module].waits &&
      !AOTP_CU(session, function_attribute, &architecture, CU_FUNCTION_PTX_ARCHITECTURE,
               kernel->function))
    return false;
  kernel->waits = architecture >= 90;
  int cluster_width = 0;
  if (model->gpu.device.architecture >= 90 && !AOTP_CU(session, function_attribute, &cluster_width,
                                                       CU_FUNCTION_CLUSTER_WIDTH, kernel->function))
    return false;
  kernel->clustered = cluster_width > 0;
  // A multiprocessor must be idle to change how it splits its memory, which would keep the next
  // kernel from starting beside this one.
  if (kernel->waits && info->brief &&
      !AOTP_CU(session, function_set, kernel->function, CU_FUNCTION_SHARED_PERCENT, 100))
    return false;
  return info->shared_bytes == 0 || aotp_kernel_allow(model, session, index, info->shared_bytes);
}

static int names_compare(const void *a, const void *b) {
  return strcmp((*(const aotp_kernel_info *const *)a)->name,
                (*(const aotp_kernel_info *const *)b)->name);
}

static bool names_sort(aotp_model *model) {
  const size_t count = model->program->kernel_count;
  model->by_name = aotp_host_alloc(&model->session, count, sizeof(void *));
  if (!model->by_name)
    return false;
  for (size_t i = 0; i < count; i++)
    model->by_name[i] = &model->program->kernels[i];
  qsort(model->by_name, count, sizeof(void *), names_compare);
  return true;
}

bool aotp_kernels_load(aotp_model *model) {
  const aotp_program *program = model->program;
  model->kernels = aotp_host_alloc(&model->session, program->kernel_count, sizeof(aotp_kernel));
  bool ok = model->kernels && names_sort(model);
  for (size_t i = 0; ok && i < program->module_count; i++)
    ok = module_load(model, i);
  for (size_t i = 0; ok && i < program->kernel_count; i++)
    ok = kernel_load(model, i);
  return ok;
}

size_t aotp_kernel_find(const aotp_model *model, aotp_session *session, const char *name) {
  const aotp_program *program = model->program;
  const aotp_kernel_info *wanted = &(aotp_kernel_info){.name = name ? name : ""};
  const aotp_kernel_info **found =
      bsearch(&wanted, model->by_name, program->kernel_count, sizeof(void *), names_compare);
  if (found)
    return (size_t)(*found - program->kernels);
  aotp_refuse(session, AOTP_ERROR_ARGUMENT, "%s has no kernel named '%s'", program->signature.name,
              wanted->name);
  return program->kernel_count;
}
