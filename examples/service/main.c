// Serves a model with one float32 input and one float32 output, of fixed shapes:
//   network-service WEIGHTS
// Standard input is a datagram socket. A request is the input's values; its reply is an int32
// aotp_status, and then the output's values or a message. SIGHUP reads WEIGHTS again.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <network.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

// The path of the weights in use, as /proc/self/fd/N. That file stays open, so a new process finds
// the same weights even if a bad file has since been moved to their place.
#define KEPT_WEIGHTS "NETWORK_KEPT_WEIGHTS"
#define OPEN_FILES "/proc/self/fd/"

static network_model *model;
static network_instance *instance;
static aotp_tensor input, output;
static size_t input_bytes, output_bytes;
static char weights_in_use[32];

static _Noreturn void fail(const char *what, const char *why) {
  fprintf(stderr, "%s: %s\n", what, why);
  exit(1);
}

static size_t allocate(aotp_tensor *tensor) {
  size_t bytes = sizeof(float);
  for (int dim = 0; dim < tensor->rank; dim++)
    bytes *= (size_t)tensor->shape[dim];
  tensor->strided = 0;
  tensor->data = malloc(bytes);
  if (!tensor->data || tensor->dtype != AOTP_FLOAT32)
    fail("cannot start", "a tensor is not float32, or there is no memory for it");
  return bytes;
}

static void plan_tensors(void) {
  aotp_message why = {"the model has no input"};
  const aotp_signature *signature = network_describe();
  if (signature->input_count) {
    input.rank = signature->inputs[0].rank;
    memcpy(input.shape, signature->inputs[0].shape, sizeof input.shape);
  }
  if (network_shapes(&input, 1, &output, 1, NULL, &why) != AOTP_OK)
    fail("cannot start", why.text);
  input_bytes = allocate(&input);
  output_bytes = allocate(&output);
}

// ---- Weights ----

static void keep_weights(int file) {
  if (*weights_in_use)
    close((int)strtol(weights_in_use + strlen(OPEN_FILES), NULL, 10));
  snprintf(weights_in_use, sizeof weights_in_use, OPEN_FILES "%d", file);
}

static void start(const char *path) {
  const char *kept = getenv(KEPT_WEIGHTS);
  const int file = kept ? (int)strtol(kept + strlen(OPEN_FILES), NULL, 10) : open(path, O_RDONLY);
  if (file < 0)
    fail(path, strerror(errno));
  keep_weights(file);
  const aotp_model_options options = {.size = sizeof options, .weights_path = weights_in_use};
  if (network_load(&options, &model) != AOTP_OK)
    fail("cannot start", network_model_error(model));
  if (network_create(model, NULL, &instance) != AOTP_OK)
    fail("cannot start", network_error(instance));
  fprintf(stderr, "ready\n");
}

static aotp_status reload(const char *path) {
  const int file = open(path, O_RDONLY);
  if (file < 0) {
    fprintf(stderr, "keeping the old weights: %s: %s\n", path, strerror(errno));
    return AOTP_ERROR_WEIGHTS;
  }
  char opened[sizeof weights_in_use];
  snprintf(opened, sizeof opened, OPEN_FILES "%d", file);
  const aotp_model_options options = {.size = sizeof options, .weights_path = opened};
  const aotp_status status = network_update(model, &options);
  if (status == AOTP_OK) {
    keep_weights(file);
    fprintf(stderr, "took the weights of %s\n", path);
  } else {
    close(file);
    fprintf(stderr, "keeping the old weights: %s: %s\n", path, network_model_error(model));
  }
  return status;
}

// ---- Requests ----

static aotp_status answer(void) {
  struct sockaddr_storage client;
  socklen_t length = sizeof client;
  const ssize_t size = recvfrom(STDIN_FILENO, input.data, input_bytes, MSG_TRUNC,
                                (struct sockaddr *)&client, &length);
  if (size < 0)
    fail("cannot read a request", strerror(errno));
  const bool fits = (size_t)size == input_bytes;
  int32_t status = fits ? network_run_host(instance, &input, 1, &output, 1) : AOTP_ERROR_ARGUMENT;
  const char *why = fits ? network_error(instance) : "the request has the wrong size";
  struct iovec reply[] = {{&status, sizeof status}, {output.data, output_bytes}};
  if (status != AOTP_OK) {
    fprintf(stderr, "%s\n", why);
    reply[1] = (struct iovec){(char *)why, strlen(why)};
  }
  const struct msghdr message = {
      .msg_name = &client, .msg_namelen = length, .msg_iov = reply, .msg_iovlen = 2};
  if (sendmsg(STDIN_FILENO, &message, MSG_DONTWAIT) <
      0) // A client that does not read stalls nobody.
    fprintf(stderr, "cannot reply: %s\n", strerror(errno));
  return (aotp_status)status;
}

// Before the driver starts threads, which inherit the mask. So does a new process, with any
// signal that is pending.
static int watch_signals(void) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGHUP);
  sigaddset(&signals, SIGTERM);
  sigprocmask(SIG_BLOCK, &signals, NULL);
  const int file = signalfd(-1, &signals, SFD_CLOEXEC);
  if (file < 0)
    fail("cannot start", strerror(errno));
  return file;
}

// Returns true when told to stop, and false when the context is lost.
static bool serve(int signals, const char *path) {
  for (aotp_status status = AOTP_OK; status != AOTP_ERROR_CONTEXT_LOST;) {
    struct pollfd sources[] = {{signals, POLLIN, 0}, {STDIN_FILENO, POLLIN, 0}};
    struct signalfd_siginfo caught;
    if (poll(sources, 2, -1) < 0)
      continue;
    if (!sources[0].revents)
      status = answer();
    else if (read(signals, &caught, sizeof caught) == sizeof caught && caught.ssi_signo == SIGHUP)
      status = reload(path);
    else
      return true;
  }
  return false;
}

int main(int argc, char **argv) {
  if (argc != 2)
    fail("Usage", "network-service WEIGHTS");
  const int signals = watch_signals();
  plan_tensors();
  start(argv[1]);
  const bool stopped = serve(signals, argv[1]);
  network_destroy(instance);
  network_unload(model);
  free(input.data);
  free(output.data);
  if (stopped)
    return 0;
  // After a kernel's fault, the driver gives this process no other context. The new one has the
  // same id, and finds the waiting requests in the socket.
  fprintf(stderr, "starting again\n");
  setenv(KEPT_WEIGHTS, weights_in_use, 1);
  execv("/proc/self/exe", argv);
  fail("cannot start again", strerror(errno));
}
