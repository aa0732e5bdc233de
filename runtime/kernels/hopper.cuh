// Hopper's barriers, tensor copies and clusters. Shared memory is named by 32-bit addresses.
#pragma once

#include "runtime/kernels/wgmma.cuh"

// A kernel takes it as `const __grid_constant__ TensorMap`.
struct alignas(64) TensorMap {
  uint64_t words[16];
};

DEVICE uint32_t shared_address(const void *pointer) {
  return (uint32_t)__cvta_generic_to_shared(pointer);
}

// True in one lane of a warp that is all here.
DEVICE bool elect_one() {
  uint32_t elected;
  asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.b32 %0, 1, 0, p; }"
               : "=r"(elected));
  return elected;
}

// Each warpgroup calls one of these once, in its own branch of a single if and else.
template <int COUNT> DEVICE void give_up_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(COUNT));
}
template <int COUNT> DEVICE void take_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(COUNT));
}

// ---- Barriers in shared memory, of 8 bytes ----

DEVICE void barrier_init(uint32_t barrier, uint32_t arrivals) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals) : "memory");
}
// After the last barrier_init, and before the block or the cluster meets.
DEVICE void publish_barriers() {
  asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
}
DEVICE void barrier_arrive(uint32_t barrier) {
  asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}
// At the same barrier of another block of the cluster.
DEVICE void barrier_arrive_at(uint32_t barrier, uint32_t rank) {
  asm volatile("{ .reg .b32 there; mapa.shared::cluster.u32 there, %0, %1;"
               " mbarrier.arrive.shared::cluster.b64 _, [there]; }" ::"r"(barrier),
               "r"(rank)
               : "memory");
}
// Arrives, and has the phase wait for copies of that many bytes too.
DEVICE void barrier_expect(uint32_t barrier, uint32_t bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes)
               : "memory");
}
DEVICE bool barrier_try(uint32_t barrier, uint32_t parity) {
  uint32_t done;
  asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2;"
               " selp.b32 %0, 1, 0, p; }"
               : "=r"(done)
               : "r"(barrier), "r"(parity)
               : "memory");
  return done;
}
// For the end of the phase with that parity. A new barrier has just ended a phase of parity 1.
// With MOST_TRIES defined, a kernel under development traps where it would hang.
DEVICE void barrier_wait(uint32_t barrier, uint32_t parity) {
#ifdef MOST_TRIES
  for (int tries = 0; !barrier_try(barrier, parity); tries++)
    if (tries == MOST_TRIES)
      __trap();
#else
  while (!barrier_try(barrier, parity)) {
  }
#endif
}

// Among `threads` threads, at a numbered barrier other than 0.
DEVICE void meet(int barrier, int threads) {
  asm volatile("bar.sync %0, %1;" ::"r"(barrier), "r"(threads) : "memory");
}

// With no order among the threads' memory accesses unless ORDERED, which waits for their stores.
template <bool ORDERED = true> DEVICE void meet_cluster() {
  if (ORDERED)
    asm volatile("barrier.cluster.arrive.release; barrier.cluster.wait.acquire;" ::: "memory");
  else
    asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::: "memory");
}

// ---- Tensor copies. Coordinates come innermost first; what lies outside reads as zero. ----

DEVICE void prefetch_map(const TensorMap &map) {
  asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}

#define TENSOR_LOAD(rank)                                                                          \
  "cp.async.bulk.tensor." #rank "d.shared::cluster.global.mbarrier::complete_tx::bytes"

DEVICE void load_box(uint32_t to, const TensorMap &map, uint32_t barrier, int x, int y, int z) {
  asm volatile(TENSOR_LOAD(3) " [%0], [%1, {%3, %4, %5}], [%2];" ::"r"(to), "l"(&map), "r"(barrier),
               "r"(x), "r"(y), "r"(z)
               : "memory");
}
DEVICE void load_box(uint32_t to, const TensorMap &map, uint32_t barrier, int x, int y, int z,
                     int w) {
  asm volatile(TENSOR_LOAD(4) " [%0], [%1, {%3, %4, %5, %6}], [%2];" ::"r"(to), "l"(&map),
               "r"(barrier), "r"(x), "r"(y), "r"(z), "r"(w)
               : "memory");
}
// To the same place, and the same barrier, in each block of the mask `ranks`.
DEVICE void load_box_for(uint16_t ranks, uint32_t to, const TensorMap &map, uint32_t barrier, int x,
                         int y, int z) {
  asm volatile(TENSOR_LOAD(3) ".multicast::cluster [%0], [%1, {%3, %4, %5}], [%2], %6;" ::"r"(to),
               "l"(&map), "r"(barrier), "r"(x), "r"(y), "r"(z), "h"(ranks)
               : "memory");
}
// From an aotp_pixel_map: the windows from the one at (x, y) of an image on, each at one offset.
DEVICE void load_pixels(uint32_t to, const TensorMap &map, uint32_t barrier, int channel, int x,
                        int y, int image, uint16_t x_offset, uint16_t y_offset) {
  asm volatile("cp.async.bulk.tensor.4d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes"
               " [%0], [%1, {%3, %4, %5, %6}], [%2], {%7, %8};" ::"r"(to),
               "l"(&map), "r"(barrier), "r"(channel), "r"(x), "r"(y), "r"(image), "h"(x_offset),
               "h"(y_offset)
               : "memory");
}

// Between a thread's own stores to shared memory and a copy or a product that reads them.
DEVICE void fence_for_copies() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

// Four 8 x 16-byte matrices, each lane naming one row.
template <bool TRANSPOSE = false>
DEVICE void store_fragment(uint32_t to, uint32_t r0, uint32_t r1, uint32_t r2, uint32_t r3) {
  if constexpr (TRANSPOSE)
    asm volatile("stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(to),
                 "r"(r0), "r"(r1), "r"(r2), "r"(r3)
                 : "memory");
  else
    asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(to),
                 "r"(r0), "r"(r1), "r"(r2), "r"(r3)
                 : "memory");
}
