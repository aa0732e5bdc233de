// What only a real GPU can show, on any model that was packaged under the name "model":
//   endurance CYCLES RUNS   the caller's capture, then CYCLES instances and RUNS runs with changing
//                           buffers and shapes, all with the same bits and with no growth of memory
//   endurance lose          a kernel's fault, and what follows it
// It reads the whole GPU's free memory, so run it alone.
#include "tests/gpu/harness.h"

#include <cuda.h>
#include <dlfcn.h>
#include <unistd.h>

enum { SHAPES = 40, COMMON_SHAPES = 8, BUFFERS = 3, CHECK_EVERY = 997, WAIT_EVERY = 32 };
enum { ALLOWED_GROWTH_BYTES = 1 << 20 };

#define TEXT(name) #name
#define SYMBOL(name) TEXT(name) // cuda.h's macros choose the version.
#define DRIVER(function, ...)                                                                      \
  require(((union {                                                                                \
            void *found;                                                                           \
            __typeof__(function) *call;                                                            \
          }){dlsym(driver, SYMBOL(function))})                                                     \
                  .call(__VA_ARGS__) == CUDA_SUCCESS,                                              \
          #function)

typedef struct {
  aotp_tensor x, y; // On the host; y holds the answer of a first run.
  size_t x_bytes, y_bytes;
} Shape;

static void *driver;
static Shape shapes[SHAPES];
static void *xs[BUFFERS], *ys[BUFFERS], *received;

// Every shape's input is a prefix of the largest's, so one upload serves them all.
static void make_shape(Shape *shape, int64_t size) {
  const aotp_tensor_info *info = model_describe()->inputs;
  shape->x.rank = info->rank;
  for (int dim = 0; dim < info->rank; dim++)
    shape->x.shape[dim] = info->shape[dim] == AOTP_DYNAMIC ? size : info->shape[dim];
  OK(model_shapes(&shape->x, 1, &shape->y, 1, NULL, NULL));
  require(shape->x.dtype == AOTP_FLOAT32 && shape->y.dtype == AOTP_FLOAT32, "a float32 model");
  float *values = shape->x.data = malloc(shape->x_bytes = dense_bytes(&shape->x));
  shape->y.data = malloc(shape->y_bytes = dense_bytes(&shape->y));
  require(values && shape->y.data, "host memory");
  for (size_t i = 0; i < shape->x_bytes / sizeof(float); i++)
    values[i] = (float)(i * 37 % 101) / 50 - 1;
  OK(model_run_host(instance, &shape->x, 1, &shape->y, 1));
}

static void start(void) {
  harness_start();
  for (int i = 0; i < SHAPES; i++)
    make_shape(&shapes[i], i + 1);
  const Shape *largest = &shapes[SHAPES - 1];
  require((received = malloc(largest->y_bytes)), "host memory");
  for (int i = 0; i < BUFFERS; i++) {
    OK(model_alloc(instance, largest->x_bytes, &xs[i]));
    OK(model_alloc(instance, largest->y_bytes, &ys[i]));
    OK(model_upload(instance, xs[i], largest->x.data, largest->x_bytes, stream));
  }
  CUcontext context;
  driver = dlopen("libcuda.so.1", RTLD_NOW);
  DRIVER(cuDevicePrimaryCtxRetain, &context, 0);
  DRIVER(cuCtxSetCurrent, context);
}

static void stop(void) {
  for (int i = 0; i < BUFFERS; i++) {
    model_free(instance, xs[i]);
    model_free(instance, ys[i]);
  }
  harness_stop();
  DRIVER(cuCtxSetCurrent, NULL);
  DRIVER(cuDevicePrimaryCtxRelease, 0);
}

static aotp_status run(model_instance *on, const Shape *shape, void *x, void *y) {
  aotp_tensor input = shape->x, output = shape->y;
  input.data = x;
  output.data = y;
  return model_run(on, &input, 1, &output, 1, stream);
}

static void spoil(const Shape *shape, void *y) {
  OK(model_upload(instance, y, memset(received, 0, shape->y_bytes), shape->y_bytes, stream));
}

static void check_answer(const Shape *shape, const void *y) {
  OK(model_download(instance, received, y, shape->y_bytes, stream));
  require(memcmp(received, shape->y.data, shape->y_bytes) == 0, "the same bits as the first run");
}

static void capture(void) {
  CUgraph graph;
  CUgraphExec executable;
  DRIVER(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
  OK(run(instance, &shapes[2], xs[0], ys[0]));
  OK(run(instance, &shapes[SHAPES - 1], xs[1], ys[1]));
  DRIVER(cuStreamEndCapture, stream, &graph);
  DRIVER(cuGraphInstantiateWithFlags, &executable, graph, 0);
  for (int replay = 0; replay < 3; replay++) {
    spoil(&shapes[2], ys[0]);
    spoil(&shapes[SHAPES - 1], ys[1]);
    DRIVER(cuGraphLaunch, executable, stream);
    check_answer(&shapes[2], ys[0]);
    check_answer(&shapes[SHAPES - 1], ys[1]);
  }
  DRIVER(cuGraphExecDestroy, executable);
  DRIVER(cuGraphDestroy, graph);
  puts("two runs captured in the caller's graph replay with the same bits");
}

static void one_cycle(long number) {
  const Shape *shape = &shapes[number % SHAPES];
  model_instance *other;
  require(model_create(model, NULL, &other) == AOTP_OK, "another instance");
  spoil(shape, ys[0]);
  require(run(other, shape, xs[0], ys[0]) == AOTP_OK, "a run on another instance");
  model_destroy(other); // With its run still under way.
  check_answer(shape, ys[0]);
}

// Now and then a rare shape pushes a graph out of the cache. A check covers two runs queued back to
// back, as patching a graph must not disturb the launch before.
static void one_run(long number) {
  const bool checked = number % CHECK_EVERY == 0;
  const Shape *shape = &shapes[checked ? number / CHECK_EVERY % SHAPES : number % COMMON_SHAPES];
  void *y = ys[number % BUFFERS], *next_y = ys[(number + 1) % BUFFERS];
  if (checked) {
    spoil(shape, y);
    spoil(shape, next_y);
  }
  OK(run(instance, shape, xs[number / 5 % BUFFERS], y));
  if (checked) {
    OK(run(instance, shape, xs[0], next_y));
    check_answer(shape, y);
    check_answer(shape, next_y);
  }
  if (number % WAIT_EVERY == 0)
    OK(model_wait(instance, stream));
}

static long host_bytes(void) {
  char text[128] = "";
  FILE *file = fopen("/proc/self/statm", "r");
  require(file && fgets(text, sizeof text, file), "/proc/self/statm");
  fclose(file);
  return strtol(text + strcspn(text, " "), NULL, 10) * sysconf(_SC_PAGESIZE);
}

static long gpu_bytes(void) {
  size_t available, total;
  OK(model_wait(instance, stream));
  DRIVER(cuMemGetInfo, &available, &total);
  return (long)(total - available);
}

// A tenth as many go first, in which the driver's own pools fill.
static void endure(const char *what, void (*step)(long), long count) {
  for (long i = 0; i < count / 10; i++)
    step(i);
  const long gpu_before = gpu_bytes(), host_before = host_bytes();
  for (long i = 0; i < count; i++)
    step(i);
  const long gpu = gpu_bytes() - gpu_before, host = host_bytes() - host_before;
  printf("%ld %s: host memory grew by %ld bytes, GPU memory by %ld\n", count, what, host, gpu);
  require(host <= ALLOWED_GROWTH_BYTES && gpu <= 0, "no growth");
}

static void lose_context(void) {
  CUmodule module;
  CUfunction function;
  DRIVER(cuModuleLoadData, &module,
         ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry fail() { trap; }\n");
  DRIVER(cuModuleGetFunction, &function, module, "fail");
  DRIVER(cuLaunchKernel, function, 1, 1, 1, 1, 1, 1, 0, stream, NULL, NULL);
  require(model_wait(instance, stream) == AOTP_ERROR_CONTEXT_LOST, "the wait reports the loss");
  puts(model_error(instance));
  require(run(instance, shapes, xs[0], ys[0]) == AOTP_ERROR_CONTEXT_LOST, "so does the next run");
  stop();

  // NVIDIA promises recovery only to a new process. This one must get answers or an error.
  if (model_load(NULL, &model) == AOTP_OK) {
    aotp_tensor y = shapes->y;
    y.data = received;
    OK(model_create(model, NULL, &instance));
    OK(model_run_host(instance, &shapes->x, 1, &y, 1));
    require(memcmp(received, shapes->y.data, shapes->y_bytes) == 0, "the same bits after recovery");
    model_destroy(instance);
    puts("loading again in the same process recovers");
  } else {
    printf("loading again in the same process is refused: %s\n", model_model_error(model));
  }
  model_unload(model);
}

int main(int argc, char **argv) {
  require(argc == 3 || (argc == 2 && strcmp(argv[1], "lose") == 0), "usage: CYCLES RUNS, or lose");
  start();
  if (argc == 2) {
    lose_context();
    return 0;
  }
  capture();
  endure("instances created, run and destroyed", one_cycle, strtol(argv[1], NULL, 10));
  endure("runs with changing buffers and shapes", one_run, strtol(argv[2], NULL, 10));
  stop();
  return 0;
}
