// How the blocks of a cluster hand each other partial results. A barrier of the cluster that
// ordered plain stores would wait for all of the GPU's memory.
#ifndef KERNELS_ATTENTION_CLUSTER_CUH
#define KERNELS_ATTENTION_CLUSTER_CUH

#include "runtime/kernels/hopper.cuh"

// By one thread, before the cluster meets. The barrier's first phase ends when `bytes` have come.
DEVICE void inbox_open(uint64_t *arrived, uint32_t bytes) {
  barrier_init(shared_address(arrived), 1);
  barrier_expect(shared_address(arrived), bytes);
  publish_barriers();
}

// To the same place and barrier in block `rank`, which must wait for it.
DEVICE void inbox_send(uint32_t rank, void *to, float4 four, uint64_t *arrived) {
  asm volatile("{ .reg .b32 to, arrived; mapa.shared::cluster.u32 to, %0, %2;"
               " mapa.shared::cluster.u32 arrived, %1, %2;"
               " st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.f32"
               " [to], {%3, %4, %5, %6}, [arrived]; }" ::"r"(shared_address(to)),
               "r"(shared_address(arrived)), "r"(rank), "f"(four.x), "f"(four.y), "f"(four.z),
               "f"(four.w)
               : "memory");
}

#endif
