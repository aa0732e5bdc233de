// Uses all of network.hpp, on the package of harness.write_probe: y = x + 1, tally[i] += i, and
// calls counts the runs. It passes on the fake driver with play.c, and on a GPU.
#include <network.hpp>

#include <array>
#include <cassert>
#include <cstdio>
#include <cstring>
#include <numeric>
#if __cplusplus >= 202002L
#include <span>
#endif

namespace net = network_cpp;
using Shape = std::vector<std::int64_t>;

static Shape corner; // If set, the shape that y is said to have had.

extern "C" aotp_status network_results(network_instance *, const aotp_tensor *outputs, size_t count,
                                       aotp_tensor *results) {
  std::memmove(results, outputs, count * sizeof *outputs);
  std::copy(corner.begin(), corner.end(), results[0].shape);
  return AOTP_OK;
}

template <class Action>
static void assert_throws(aotp_status status, const char *text, Action act) {
  try {
    act();
  } catch (const net::Error &error) {
    std::printf("%s\n", error.what());
    assert(error.status() == status && std::strstr(error.what(), text));
    return;
  }
  assert(false);
}

struct Rig {
  net::Model model;
  net::Instance instance{model};
  std::vector<float> xs = std::vector<float>(24);
  std::array<std::int16_t, 6> tallies{};
  aotp_tensor x = net::view(xs, {2, 3, 4}), tally = net::view(tallies, {2, 3});

  Rig() { std::iota(xs.begin(), xs.end(), 0.0F); }
  int calls() { return instance({x, tally})["calls"].span<std::int32_t>()[0]; }
};

static void inputs_and_results_go_by_position_or_name(Rig rig) {
  const net::Results first = rig.instance({{"tally", rig.tally}, {"input0", rig.x}});
  assert(first["y"].shape() == (Shape{2, 3, 4}) && first[0].span<float>()[23] == 24);
  assert(first["output1"].dtype() == AOTP_INT32 && rig.tallies[5] == 5);
  net::Results second = rig.instance({first["y"], {"tally", rig.tally}});
  assert(second[0].span<float>()[23] == 25 && rig.calls() == 3);
#if __cplusplus >= 202002L
  assert(std::span<const float>(second[0].span<float>()).size() == 24);
#endif
  rig.instance.reset();
  rig.instance.seed(7);
  assert(rig.calls() == 1);
}

static void a_view_may_have_padded_rows(Rig rig) {
  rig.xs.resize(29, 9);
  net::Results results = rig.instance({net::view(rig.xs, {2, 3, 4}, {15, 5, 1}), rig.tally});
  assert(results[0].span<float>()[4] == 6 && results[0].span<float>()[23] == 10);
}

static void a_result_is_cut_to_the_shape_that_its_data_gave(Rig rig) {
  corner = {2, 2, 3};
  net::Results results = rig.instance({rig.x, rig.tally});
  const net::Span<float> y = results[0].span<float>();
  assert(results[0].shape() == corner);
  assert(std::vector(y.begin(), y.end()) ==
         (std::vector<float>{1, 2, 3, 5, 6, 7, 13, 14, 15, 17, 18, 19}));
  corner = {2, 0, 4};
  assert(rig.instance({rig.x, rig.tally})[0].span<float>().size() == 0);
  corner.clear();
}

static void device_arrays_keep_their_owners_alive() {
  std::vector<float> host(24, 2);
  net::Instance instance{net::Model{}};
  const auto x = instance.allocate<float>(24), y = instance.allocate<float>(24);
  const auto tally = instance.allocate<std::int16_t>(6);
  const auto calls = instance.allocate<std::int32_t>(1);
  instance.upload(x, host);
  instance.run(std::array{net::view(x, {2, 3, 4}), net::view(tally, {2, 3})},
               std::array{net::view(y, {2, 3, 4}), net::view(calls, {})});
  instance.wait();
  instance.download(host, y);
  assert(host[23] == 3);
  host.resize(25);
  assert_throws(AOTP_ERROR_ARGUMENT, "fewer elements", [&] { instance.download(host, y); });
  instance = net::Instance{net::Model{}};
}

static void methods_share_a_state_that_can_be_saved(Rig rig) {
  net::Instance forward = rig.instance.method("forward");
  forward({rig.x, rig.tally});
  const std::vector<std::byte> state = forward.save();
  assert(rig.calls() == 2);
  rig.instance = net::Instance{rig.model}.method("forward");
  rig.instance.restore(state);
  rig.model.update();
  assert(rig.calls() == 2 && rig.model.memory().weights > 0);
  assert_throws(AOTP_ERROR_ARGUMENT, "decode", [&] { forward.method("decode"); });
  assert_throws(AOTP_ERROR_ARGUMENT, "", [&] {
    forward.restore({state.data(), state.size() - 1});
  });
  assert_throws(AOTP_ERROR_WEIGHTS, "missing", [&] { rig.model.update("missing"); });
}

static void mapped_memory_needs_no_copy(Rig rig) {
  std::vector<float> host(48, 5);
  const auto mapped = rig.instance.map(host);
  const auto tally = rig.instance.allocate<std::int16_t>(6);
  const auto calls = rig.instance.allocate<std::int32_t>(1);
  const net::Span<float> y(mapped.data() + 24, 24);
  rig.instance.run(std::array{net::view(mapped, {2, 3, 4}), net::view(tally, {2, 3})},
                   std::array{net::view(y, {2, 3, 4}), net::view(calls, {})});
  rig.instance.wait();
  assert(host[24] == 6);
}

static void mistakes_throw(Rig rig) {
  const auto refused = [](const char *text, auto act) {
    assert_throws(AOTP_ERROR_ARGUMENT, text, act);
  };
  refused("takes 2 inputs, not 1", [&] { rig.instance({rig.x}); });
  refused("no input named 'z'", [&] { rig.instance({rig.x, {"z", rig.tally}}); });
  refused("x is given twice", [&] { rig.instance({rig.x, {"x", rig.x}}); });
  refused("x has 2 dimensions", [&] { rig.instance({rig.tally, rig.x}); });
  refused("has type float32", [&] { rig.instance({rig.x, net::view(rig.xs, {2, 3})}); });
  refused("another type", [&] { rig.instance({rig.x, rig.tally})[0].span<double>(); });
  refused("past the 24", [&] { net::view(rig.xs, {5, 5}); });
  refused("past the 24", [&] { net::view(rig.xs, {-1}); });
  refused("past the 24", [&] { net::view(rig.xs, {2}, {-1}); });
  aotp_model_options options{};
  options.size = sizeof options;
  options.weights_path = "missing";
  assert_throws(AOTP_ERROR_WEIGHTS, "missing", [&] { net::Model{&options}; });
}

int main() {
  inputs_and_results_go_by_position_or_name({});
  a_view_may_have_padded_rows({});
  a_result_is_cut_to_the_shape_that_its_data_gave({});
  device_arrays_keep_their_owners_alive();
  methods_share_a_state_that_can_be_saved({});
  mapped_memory_needs_no_copy({});
  mistakes_throw({});
  std::puts("passed");
}
