// The encoders of tensor maps, with the requirements that cuda.h states for layouts with no
// interleave.
#include "tests/fake_driver/fake.h"

#include <string.h>

#define MAGIC 0x70616d2d656b6166

_Static_assert(sizeof(FakeTensorMap) <= sizeof(CuTensorMap), "it must fit the driver's");

static const char *dimension_fault(const FakeTensorMap *map, uint32_t step, size_t dim) {
  if (map->shape[dim] == 0 || map->shape[dim] > (uint64_t)1 << 32)
    return "a size";
  if (dim && (map->strides[dim - 1] % 16 != 0 || map->strides[dim - 1] >= (uint64_t)1 << 40))
    return "a stride";
  if (map->box[dim] == 0 || map->box[dim] > 256)
    return "the box";
  return step == 0 || step > 8 ? "an element stride" : NULL;
}

static const char *map_fault(FakeTensorMap *map, const uint32_t *steps) {
  static const uint32_t element_bytes[] = {1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4};
  if (map->type >= sizeof element_bytes / sizeof *element_bytes || map->swizzle > 3 ||
      map->l2_promotion > 3)
    return "an enumeration";
  map->span_bytes = map->shape[0] * element_bytes[map->type];
  for (size_t dim = 0; dim < map->rank; dim++) {
    if (dimension_fault(map, steps[dim], dim))
      return dimension_fault(map, steps[dim], dim);
    map->span_bytes += dim ? (map->shape[dim] - 1) * map->strides[dim - 1] : 0;
  }
  const uint32_t row_bytes = map->box[0] * element_bytes[map->type];
  if (row_bytes % 16 != 0 || (map->swizzle && row_bytes > 16U << map->swizzle))
    return "the box's inner size";
  return map->address % 16 != 0 ? "the address" : NULL;
}

static CuResult map_encode(CuTensorMap *encoded, int type, uint32_t rank, CuAddress address,
                           const uint64_t *shape, const uint64_t *strides, const uint32_t *box,
                           const uint32_t *steps, int interleave, int swizzle, int l2_promotion,
                           int fill) {
  if (fake.config.architecture < 90 || interleave || fill)
    return FAULT(FAKE_NOT_SUPPORTED, "this GPU has no tensor maps, or this one is not modelled");
  if ((uintptr_t)encoded % 64 != 0 || rank == 0 || rank > 5)
    return FAULT(FAKE_INVALID_VALUE, "a tensor map is misaligned, or has the rank %u", rank);
  FakeTensorMap map = {.magic = MAGIC,
                       .flags = UINT64_MAX,
                       .address = address,
                       .rank = (uint8_t)rank,
                       .type = (uint8_t)type,
                       .swizzle = (uint8_t)swizzle,
                       .l2_promotion = (uint8_t)l2_promotion};
  memcpy(map.shape, shape, rank * sizeof *shape);
  memcpy(map.strides, strides, (rank - 1) * sizeof *strides);
  memcpy(map.box, box, rank * sizeof *box);
  const char *fault = map_fault(&map, steps);
  if (fault)
    return FAULT(FAKE_INVALID_VALUE, "a tensor map is wrong in %s", fault);
  memcpy(encoded, &map, sizeof map);
  return CU_OK;
}

CuResult cu_tensor_map_encode(CuTensorMap *encoded, int type, uint32_t rank, CuAddress address,
                              const uint64_t *shape, const uint64_t *strides, const uint32_t *box,
                              const uint32_t *steps, int interleave, int swizzle, int l2_promotion,
                              int fill) {
  ENTER(tensor_map_encode, NEEDS_CONTEXT);
  return map_encode(encoded, type, rank, address, shape, strides, box, steps, interleave, swizzle,
                    l2_promotion, fill);
}

CuResult cu_pixel_map_encode(CuTensorMap *encoded, int type, uint32_t rank, CuAddress address,
                             const uint64_t *shape, const uint64_t *strides, const int *lower,
                             const int *upper, uint32_t channels, uint32_t pixels,
                             const uint32_t *steps, int interleave, int swizzle, int l2_promotion,
                             int fill) {
  ENTER(pixel_map_encode, NEEDS_CONTEXT);
  if (rank < 3 || rank > 5)
    return FAULT(FAKE_INVALID_VALUE, "a map of pixels has the rank %u", rank);
  const int limit = 1 << (16 / (rank - 2) - 1);
  for (uint32_t i = 0; i < rank - 2; i++)
    if (lower[i] < -limit || lower[i] >= limit || upper[i] < -limit || upper[i] >= limit ||
        (int64_t)shape[i + 1] + upper[i] <= lower[i])
      return FAULT(FAKE_INVALID_VALUE, "a map of pixels is wrong in its corners");
  const uint32_t box[] = {channels, pixels, 1, 1, 1};
  return map_encode(encoded, type, rank, address, shape, strides, box, steps, interleave, swizzle,
                    l2_promotion, fill);
}

CuResult tensor_map_check(const void *argument) {
  FakeTensorMap map;
  memcpy(&map, argument, sizeof map);
  return map.magic == MAGIC ? memory_check(map.address, map.span_bytes) : CU_OK;
}
