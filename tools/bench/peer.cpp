// Times a package under libtorch's AOTIModelPackageLoader.
//
//   peer first|warm MULTIPROCESSORS PACKAGE FILE TENSOR...
//
// Each TENSOR is DTYPE,OFFSET[,SIZE...]: a row-major input at that byte of FILE, its type named as
// in safetensors. Prints first_output_ms=; `warm` adds run_us= and graph_us=, the same call
// captured in a CUDA graph. MULTIPROCESSORS is the size of a green context, or 0 for the whole GPU.
#include "clock.h"

#include <ATen/cuda/CUDAGraph.h>
#include <ATen/cuda/CUDAGreenContext.h>
#include <ATen/ops/empty.h>
#include <c10/core/InferenceMode.h>
#include <torch/csrc/inductor/aoti_package/model_package_loader.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <map>
#include <sstream>
#include <stdexcept>

namespace {

using Loader = torch::inductor::AOTIModelPackageLoader;
using Tensors = std::vector<at::Tensor>;

constexpr int warm_up_calls = 20;
constexpr size_t timed_calls = 300;
constexpr double timed_us = 500000;

at::ScalarType dtype_named(const std::string &name) {
  static const std::map<std::string, at::ScalarType> dtypes = {
      {"F64", at::kDouble}, {"F32", at::kFloat}, {"F16", at::kHalf},  {"BF16", at::kBFloat16},
      {"I64", at::kLong},   {"I32", at::kInt},   {"I16", at::kShort}, {"I8", at::kChar},
      {"U8", at::kByte},    {"BOOL", at::kBool}};
  auto found = dtypes.find(name);
  if (found == dtypes.end())
    throw std::runtime_error("unknown type '" + name + "'");
  return found->second;
}

at::Tensor tensor_read(const char *path, std::string description) {
  std::replace(description.begin(), description.end(), ',', ' ');
  std::istringstream fields(description);
  std::string dtype;
  std::streamoff offset = -1;
  fields >> dtype >> offset;
  std::vector<int64_t> sizes;
  for (int64_t size; fields >> size;)
    sizes.push_back(size);
  at::Tensor tensor = at::empty(sizes, dtype_named(dtype));
  std::ifstream file(path, std::ios::binary);
  if (!file.seekg(offset).read(static_cast<char *>(tensor.data_ptr()), tensor.nbytes()))
    throw std::runtime_error("cannot read '" + description + "' from " + path);
  return tensor;
}

Tensors tensors_to(Tensors tensors, at::DeviceType device) {
  for (at::Tensor &tensor : tensors)
    tensor = tensor.to(device);
  return tensors;
}

template <typename Call> double median_us(const c10::cuda::CUDAStream &stream, Call call) {
  using Clock = std::chrono::steady_clock;
  std::vector<double> times;
  double total = 0;
  for (int i = -warm_up_calls; times.size() < timed_calls && total < timed_us; i++) {
    Clock::time_point start = Clock::now();
    call();
    stream.synchronize();
    if (i >= 0)
      total += times.emplace_back(
          std::chrono::duration<double, std::micro>(Clock::now() - start).count());
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

// A graph that missed some of the work would look fast.
void replay_check(const Tensors &replayed, const Tensors &plain) {
  for (size_t i = 0; i < plain.size(); i++) {
    at::Tensor got = replayed[i].cpu().to(at::kDouble), want = plain[i].to(at::kDouble);
    if (!(got.sub(want).norm().item<double>() <= 0.01 * want.norm().item<double>()))
      throw std::runtime_error("the graph's output " + std::to_string(i) + " differs from a run's");
  }
}

double graph_us(const char *package, const Tensors &inputs, const Tensors &plain_outputs,
                const c10::cuda::CUDAStream &stream) {
  // The ordinary loader queries an event on each call, which a capture forbids.
  Loader loader(package, "model", /*run_single_threaded=*/true);
  loader.run(inputs); // Kernels load on first use.
  stream.synchronize();
  at::cuda::CUDAGraph graph;
  graph.capture_begin();
  Tensors outputs = loader.run(inputs);
  graph.capture_end();
  for (const at::Tensor &output : outputs)
    output.zero_();
  double time = median_us(stream, [&] { graph.replay(); });
  replay_check(outputs, plain_outputs);
  return time;
}

void report(const char *name, double value) {
  printf("%s=%.1f\n", name, value);
  fflush(stdout);
}

// Not the default stream, which cannot be captured.
c10::cuda::CUDAStream stream_on(uint32_t multiprocessors) {
  if (multiprocessors == 0)
    return c10::cuda::getStreamFromPool();
  // It stays the current context until the process ends.
  at::cuda::GreenContext *part = at::cuda::GreenContext::create(multiprocessors, 0).release();
  part->setContext();
  return part->Stream();
}

void bench(bool warm, uint32_t multiprocessors, const char *package, const Tensors &host_inputs) {
  Tensors inputs = tensors_to(host_inputs, at::kCUDA);
  c10::cuda::CUDAStream stream = stream_on(multiprocessors);
  c10::cuda::setCurrentCUDAStream(stream);
  Loader loader(package);
  Tensors outputs = tensors_to(loader.run(inputs), at::kCPU);
  report("first_output_ms", process_age_ms());
  if (!warm)
    return;
  report("run_us", median_us(stream, [&] { loader.run(inputs); }));
  report("graph_us", graph_us(package, inputs, outputs, stream));
}

} // namespace

int main(int argc, char **argv) {
  std::string mode = argc >= 5 ? argv[1] : "";
  if (mode != "first" && mode != "warm") {
    fprintf(stderr,
            "usage: peer first|warm MULTIPROCESSORS PACKAGE FILE DTYPE,OFFSET[,SIZE...]...\n");
    return 2;
  }
  try {
    c10::InferenceMode inference;
    Tensors inputs;
    for (int i = 5; i < argc; i++)
      inputs.push_back(tensor_read(argv[4], argv[i]));
    bench(mode == "warm", std::stoul(argv[2]), argv[3], inputs);
    return 0;
  } catch (const std::exception &error) {
    fprintf(stderr, "peer: %s\n", error.what());
    return 1;
  }
}
