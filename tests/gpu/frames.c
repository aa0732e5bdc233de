// Times a model of one input and one output on a frame with padded rows, beside a dense one:
//   frames HEIGHT WIDTH RUNS
// The two sizes are for dynamic dimensions. The frame's last dimension is its channels, if it is 4
// at most. Every pitch and every kind of memory must give the same bits. The runs of one line take
// turns, and a figure is the median of a run and its wait.
#include "tests/gpu/harness.h"

enum { PAGE_BYTES = 4096 };
typedef enum { HOST, PINNED, DEVICE, MAPPED, KIND_COUNT } Kind;

static const char *const kind_names[] = {"host", "host, mapped", "GPU", "mapped, no copy"};
static const struct {
  const char *name;
  int64_t padding; // In elements.
  int64_t factor;  // Of the pitch; negative where the last row comes first.
} pitches[] = {{"dense", 0, 1}, {"+256", 256, 1}, {"+1", 1, 1}, {"twice", 0, 2}, {"upward", 0, -1}};
enum { PITCH_COUNT = sizeof pitches / sizeof *pitches };

typedef struct {
  aotp_tensor tensor; // Its data is on the host.
  unsigned char *host;
  size_t bytes;
  void *device, *mapped;
  double *times;
} Frame;

static aotp_tensor dense, answer;
static void *answer_on_gpu, *first_answer;
static int row_dim;

static void dense_make(const int64_t sizes[2]) {
  const aotp_tensor_info *info = model_describe()->inputs;
  dense.rank = info->rank;
  for (int dim = 0, used = 0; dim < info->rank; dim++)
    dense.shape[dim] = info->shape[dim] == AOTP_DYNAMIC ? sizes[used++ > 0] : info->shape[dim];
  aotp_message why;
  require(model_shapes(&dense, 1, &answer, 1, NULL, &why) == AOTP_OK, why.text);
  row_dim = dense.rank - (dense.rank > 2 && dense.shape[dense.rank - 1] <= 4 ? 3 : 2);
  require(row_dim >= 0, "an input with rows");
  dense.data = zeroed(dense_bytes(&dense), 1);
  values_fill(dense.data, dense.dtype, dense_bytes(&dense), 0);
  answer.data = first_answer = zeroed(dense_bytes(&answer), 1);
  OK(model_run_host(instance, &dense, 1, &answer, 1));
  answer.data = zeroed(dense_bytes(&answer), 1);
  OK(model_alloc(instance, dense_bytes(&answer), &answer_on_gpu));
}

static Frame frame_make(size_t pitch, size_t runs) {
  Frame frame = {.tensor = dense, .times = zeroed(runs, sizeof(double))};
  const int64_t width = (int64_t)element_bytes(dense.dtype), row = dense.strides[row_dim],
                rows = (int64_t)dense_bytes(&dense) / width / row,
                stride = (row + pitches[pitch].padding) * pitches[pitch].factor;
  for (int dim = 0; dim <= row_dim; dim++)
    frame.tensor.strides[dim] = dense.strides[dim] / row * stride;
  frame.tensor.strided = 1;
  const size_t bytes = frame.bytes =
      ((size_t)(rows * llabs(stride) * width) / PAGE_BYTES + 1) * PAGE_BYTES;
  require((frame.host = aligned_alloc(PAGE_BYTES, bytes)), "host memory");
  memset(frame.host, 0xff, bytes);
  unsigned char *start = frame.host + (stride < 0 ? (1 - rows) * stride * width : 0);
  for (int64_t i = 0; i < rows; i++)
    memcpy(start + i * stride * width, (char *)dense.data + i * row * width, (size_t)(row * width));
  frame.tensor.data = start;
  OK(model_alloc(instance, bytes, &frame.device));
  OK(model_upload(instance, frame.device, frame.host, bytes, stream));
  return frame;
}

static void frame_run(const Frame *frame, Kind kind) {
  if (kind == HOST || kind == PINNED) {
    OK(model_run_host(instance, &frame->tensor, 1, &answer, 1));
    return;
  }
  aotp_tensor input = frame->tensor, output = answer;
  input.data = (char *)(kind == DEVICE ? frame->device : frame->mapped) +
               ((unsigned char *)input.data - frame->host);
  output.data = answer_on_gpu;
  OK(model_run(instance, &input, 1, &output, 1, stream));
  OK(model_wait(instance, stream));
}

static void frame_check(const Frame *frame, Kind kind) {
  const size_t bytes = dense_bytes(&answer);
  OK(model_upload(instance, answer_on_gpu, memset(answer.data, 0, bytes), bytes, stream));
  frame_run(frame, kind);
  if (kind == DEVICE || kind == MAPPED)
    OK(model_download(instance, answer.data, answer_on_gpu, bytes, stream));
  require(memcmp(answer.data, first_answer, bytes) == 0, "the same bits as the dense frame gives");
}

// Each timed run follows one on the same frame, so that no graph is patched in it.
static void kind_time(Frame *frames, Kind kind, size_t runs) {
  for (size_t pitch = 0; pitch < PITCH_COUNT; pitch++)
    frame_check(&frames[pitch], kind);
  for (size_t i = 0; i < runs * PITCH_COUNT; i++) {
    Frame *frame = &frames[i % PITCH_COUNT];
    frame_run(frame, kind);
    const double start = now_us();
    frame_run(frame, kind);
    frame->times[i / PITCH_COUNT] = now_us() - start;
  }
  const double dense_us = median(frames->times, runs);
  printf("%-16s dense %7.1f us", kind_names[kind], dense_us);
  for (size_t pitch = 1; pitch < PITCH_COUNT; pitch++)
    printf(", %s %.2fx", pitches[pitch].name, median(frames[pitch].times, runs) / dense_us);
  putchar('\n');
}

int main(int argc, char **argv) {
  const size_t runs = argc == 4 ? strtoul(argv[3], NULL, 10) : 0;
  require(runs > 0, "usage: HEIGHT WIDTH RUNS");
  harness_start();
  dense_make((int64_t[]){strtol(argv[1], NULL, 10), strtol(argv[2], NULL, 10)});
  Frame frames[PITCH_COUNT];
  for (size_t pitch = 0; pitch < PITCH_COUNT; pitch++)
    frames[pitch] = frame_make(pitch, runs);
  kind_time(frames, HOST, runs);
  for (Frame *frame = frames; frame < frames + PITCH_COUNT; frame++)
    OK(model_map(instance, frame->host, frame->bytes, &frame->mapped));
  for (Kind kind = PINNED; kind < KIND_COUNT; kind++)
    kind_time(frames, kind, runs);
  for (Frame *frame = frames; frame < frames + PITCH_COUNT; frame++) {
    OK(model_unmap(instance, frame->host));
    OK(model_free(instance, frame->device));
    free(frame->host);
    free(frame->times);
  }
  OK(model_free(instance, answer_on_gpu));
  harness_stop();
  return 0;
}
