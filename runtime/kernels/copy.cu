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

constexpr int TILE = AOTP_TRANSPOSE_TILE, ROWS = AOTP_ITERATOR_THREADS / TILE;

// The pointers are at this thread's first elements, and so many of its others are inside the tile.
template <typename Bits>
__device__ inline void tile_turn(uint32_t (*tile)[TILE + 1], char *to, int64_t to_step, int to_rows,
                                 const char *from, int64_t from_step, int from_rows) {
  uint32_t held[TILE / ROWS];
#pragma unroll
  for (int i = 0; i < TILE / ROWS; i++, from += from_step)
    held[i] = i * ROWS < from_rows ? *reinterpret_cast<const Bits *>(from) : 0;
#pragma unroll
  for (int i = 0; i < TILE / ROWS; i++)
    tile[threadIdx.y + i * ROWS][threadIdx.x] = held[i];
  __syncthreads();
#pragma unroll 4
  for (int row = 0; row < to_rows; row += ROWS, to += to_step)
    *reinterpret_cast<Bits *>(to) = Bits(tile[threadIdx.x][threadIdx.y + row]);
}

// A block turns one tile, so that a warp's reads are neighbours and so are its writes.
extern "C" __global__ void copy_transposed(char *to, const char *from, aotp_iterator planes,
                                           aotp_iterator_dim written, aotp_iterator_dim read,
                                           int bytes) {
  __shared__ uint32_t tile[TILE][TILE + 1];
  const int x = threadIdx.x, y = threadIdx.y;
  uint32_t written_tiles = (written.size + TILE - 1) / TILE;
  uint32_t read_tiles = (read.size + TILE - 1) / TILE;
  int64_t w = int64_t(blockIdx.x % written_tiles) * TILE;
  int64_t r = int64_t(blockIdx.x / written_tiles % read_tiles) * TILE;
  Offsets plane = iterator_offsets(planes, blockIdx.x / written_tiles / read_tiles);
  const int width = min(written.size - w, int64_t(TILE)),
            height = min(read.size - r, int64_t(TILE));
  to += plane.bytes[0] + (w + x) * written.stride_bytes[0] + (r + y) * read.stride_bytes[0];
  from += plane.bytes[1] + (w + y) * written.stride_bytes[1] + (r + x) * bytes;
  const auto turn = [&](auto bits, int at) {
    tile_turn<decltype(bits)>(tile, to + at, ROWS * read.stride_bytes[0],
                              x < width ? height - y : 0, from + at, ROWS * written.stride_bytes[1],
                              x < height ? width - y : 0);
  };
  if (bytes == 1)
    return turn(uint8_t(), 0);
  if (bytes == 2)
    return turn(uint16_t(), 0);
#pragma unroll 1
  for (int at = 0; at < bytes; at += 4) {
    turn(uint32_t(), at);
    __syncthreads();
  }
}
