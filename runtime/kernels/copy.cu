// Copies between views of one type.
#include "runtime/kernels/element.cuh"
#include "runtime/kernels/iterator.cuh"
#include "runtime/ops/copy.h"

extern "C" __global__ void copy_strided(char *to, const char *from, aotp_iterator iterator,
                                        int unit_bytes) {
  if (thread_place() >= iterator.count)
    return;
  Offsets at = iterator_offsets(iterator, thread_place());
  to += at.bytes[0];
  from += at.bytes[1];
  if (unit_bytes == 16)
    *reinterpret_cast<uint4 *>(to) = *reinterpret_cast<const uint4 *>(from);
  else
    bits_store(to, unit_bytes, bits_load(from, unit_bytes));
}

// A block turns one tile, so that a warp's reads are neighbours and so are its writes.
extern "C" __global__ void copy_transposed(char *to, const char *from, aotp_iterator planes,
                                           aotp_iterator_dim written, aotp_iterator_dim read,
                                           int bytes) {
  constexpr int TILE = AOTP_TRANSPOSE_TILE, ROWS = AOTP_ITERATOR_THREADS / TILE;
  __shared__ uint64_t tile[TILE][TILE + 1];
  uint32_t written_tiles = (written.size + TILE - 1) / TILE;
  uint32_t read_tiles = (read.size + TILE - 1) / TILE;
  int64_t first_written = int64_t(blockIdx.x % written_tiles) * TILE;
  int64_t first_read = int64_t(blockIdx.x / written_tiles % read_tiles) * TILE;
  Offsets plane = iterator_offsets(planes, blockIdx.x / written_tiles / read_tiles);

  uint64_t held[TILE / ROWS];
#pragma unroll
  for (int i = 0; i < TILE / ROWS; i++) {
    int64_t w = min(first_written + threadIdx.y + i * ROWS, written.size - 1);
    int64_t r = min(first_read + threadIdx.x, read.size - 1);
    held[i] = bits_load(from + plane.bytes[1] + w * written.stride_bytes[1] + r * bytes, bytes);
  }
#pragma unroll
  for (int i = 0; i < TILE / ROWS; i++)
    tile[threadIdx.y + i * ROWS][threadIdx.x] = held[i];
  __syncthreads();
#pragma unroll 1
  for (int row = threadIdx.y; row < TILE; row += ROWS) {
    int64_t w = first_written + threadIdx.x, r = first_read + row;
    if (w < written.size && r < read.size)
      bits_store(to + plane.bytes[0] + w * written.stride_bytes[0] + r * read.stride_bytes[0],
                 bytes, tile[threadIdx.x][row]);
  }
}
