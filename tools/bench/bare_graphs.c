// bare_graphs THREADS KERNELS: each thread launches a chain of empty kernels as a graph on a stream
// of its own, and waits, with nothing but the driver in between. Prints runs_per_second=, which no
// runtime can beat.
#define _POSIX_C_SOURCE 200809L

#include "runtime/driver.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MAX_THREADS 64
#define CHECK(call) check(driver.call, #call)

static const char ptx[] =
    ".version 7.8\n.target sm_90\n.address_size 64\n.visible .entry empty() {\n"
    "griddepcontrol.wait; griddepcontrol.launch_dependents; ret; }\n";

static aotp_driver driver;
static void *context, *function;
static long kernel_count;
static atomic_int phase; // Warming up, counting, done.
static atomic_long runs;

static void check(CuResult result, const char *call) {
  if (result == CU_OK)
    return;
  fprintf(stderr, "bare_graphs: %s: %s\n", call, aotp_driver_error_name(&driver, result));
  exit(1);
}

static void *chain_instantiate(void) {
  const CuKernelNode kernel = {.function = function, .grid = {1, 1, 1}, .block = {32, 1, 1}};
  const CuEdge edge = {.from_port = CU_PORT_PROGRAMMATIC, .type = CU_EDGE_PROGRAMMATIC};
  void *graph, *executable, *previous = NULL, *node;
  CHECK(graph_create(&graph, 0));
  for (long i = 0; i < kernel_count; i++, previous = node) {
    CHECK(graph_add_kernel(&node, graph, NULL, 0, &kernel));
    if (previous)
      CHECK(graph_add_edges(graph, &previous, &node, &edge, 1));
  }
  CHECK(graph_instantiate(&executable, graph, 0));
  return executable;
}

static void *keep_launching(void *unused) {
  void *stream;
  CHECK(context_push(context));
  CHECK(stream_create(&stream, CU_NON_BLOCKING_STREAM));
  void *executable = chain_instantiate();
  long counted = 0;
  for (int now; (now = phase) < 2; counted += now) {
    CHECK(exec_launch(executable, stream));
    CHECK(stream_wait(stream));
  }
  runs += counted;
  return unused;
}

int main(int argc, char **argv) {
  long thread_count = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
  kernel_count = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
  aotp_message why = {"usage: bare_graphs THREADS KERNELS, with a driver for CUDA 12.3 or later"};
  if (thread_count < 1 || thread_count > MAX_THREADS || kernel_count < 1 ||
      !aotp_driver_open(&driver, &why) || !driver.graph_add_edges) {
    fprintf(stderr, "%s\n", why.text);
    return 2;
  }
  int device;
  void *module;
  CHECK(init(0));
  CHECK(device_get(&device, 0));
  CHECK(primary_retain(&context, device));
  CHECK(context_push(context));
  CHECK(module_load_logged(&module, ptx, 0, NULL, NULL));
  CHECK(module_function(&function, module, "empty"));

  pthread_t threads[MAX_THREADS];
  for (long i = 0; i < thread_count; i++)
    if (pthread_create(&threads[i], NULL, keep_launching, NULL) != 0)
      return 1;
  for (; phase < 2; phase++)
    sleep(1);
  for (long i = 0; i < thread_count; i++)
    pthread_join(threads[i], NULL);
  printf("runs_per_second=%ld\n", (long)runs);
  return 0;
}
