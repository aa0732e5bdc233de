#include "runtime/tensor_map.h"

#include "runtime/dtype.h"

// Drivers up to CUDA 13.1 set a bit that makes the GPU touch memory beyond a small tensor. Triton
// and PyTorch clear it in the same way.
#define LAST_DRIVER_WITH_FAULT 13010
#define SMALL_BYTES ((uint64_t)128 << 10)
#define FAULTY_BIT ((uint64_t)1 << 21)

static bool pixels_encode(aotp_session *session, const aotp_pixel_map *whole, CuAddress address,
                          const uint64_t *shape, const uint64_t *strides, CuTensorMap *encoded) {
  const aotp_tensor_map *map = &whole->map;
  const int rank = map->view.rank;
  int lower[3] = {0}, upper[3] = {0};
  uint32_t steps[AOTP_TENSOR_MAP_RANK] = {1, 1, 1, 1, 1};
  for (int i = 0, axis = rank - 3; axis >= 0; i++, axis--) {
    lower[i] = whole->lower[axis];
    upper[i] = whole->upper[axis];
    steps[i + 1] = whole->steps[axis];
  }
  return AOTP_CU(session, pixel_map_encode, encoded, (int)map->type, (uint32_t)rank, address, shape,
                 strides, lower, upper, map->box[rank - 1], whole->pixels, steps, 0,
                 (int)map->swizzle, (int)map->l2_promotion, 0);
}

// The driver takes the innermost dimension first, and no stride for that one.
static bool map_encode(aotp_session *session, const aotp_pixel_map *whole, CuAddress address,
                       CuTensorMap *encoded) {
  const aotp_tensor_map *map = &whole->map;
  const aotp_view *view = &map->view;
  const uint32_t steps[AOTP_TENSOR_MAP_RANK] = {1, 1, 1, 1, 1};
  uint64_t shape[AOTP_TENSOR_MAP_RANK] = {0}, strides[AOTP_TENSOR_MAP_RANK + 1] = {0}, last = 0;
  uint32_t box[AOTP_TENSOR_MAP_RANK] = {0};
  if (view->rank < 1 || view->rank > AOTP_TENSOR_MAP_RANK || view->strides[view->rank - 1] != 1)
    return aotp_refuse(session, AOTP_ERROR_ARGUMENT,
                       "a tensor map needs 1 to %d dimensions, and a last stride of 1",
                       AOTP_TENSOR_MAP_RANK);
  for (int i = 0, dim = view->rank - 1; dim >= 0; i++, dim--) {
    shape[i] = (uint64_t)view->shape[dim];
    strides[i] = (uint64_t)view->strides[dim] * aotp_dtype_bytes(view->dtype);
    strides[i + 1] = strides[i] * shape[i];
    box[i] = map->box[dim];
    last += (shape[i] - 1) * strides[i];
  }
  int version = 0;
  const bool done = whole->pixels
                        ? pixels_encode(session, whole, address, shape, strides + 1, encoded)
                        : AOTP_CU(session, tensor_map_encode, encoded, (int)map->type,
                                  (uint32_t)view->rank, address, shape, strides + 1, box, steps, 0,
                                  (int)map->swizzle, (int)map->l2_promotion, 0);
  if (!done || !AOTP_CU(session, version, &version))
    return false;
  if (version <= LAST_DRIVER_WITH_FAULT && last + 1 < SMALL_BYTES)
    encoded->words[1] &= ~FAULTY_BIT;
  return true;
}

bool aotp_tensor_maps_encode(aotp_session *session, const aotp_commands *list, size_t index,
                             aotp_bound_args *bound) {
  const aotp_command *command = &list->commands[index];
  for (size_t i = 0, count = 0; i < command->arg_count; i++) {
    if (list->args[command->first_arg + i].flags != AOTP_ARG_TENSOR_MAP)
      continue;
    const aotp_pixel_map *whole = bound->pointers[i];
    const aotp_driver *driver = &session->gpu->driver;
    if (whole->pixels ? !driver->pixel_map_encode : !driver->tensor_map_encode)
      return aotp_refuse(session, AOTP_ERROR_DRIVER,
                         "%s takes a tensor map, and this driver has no cuTensorMapEncode%s",
                         command->name, whole->pixels ? "Im2col" : "Tiled");
    bound->pointers[i] = &bound->maps[count];
    if (!map_encode(session, whole, bound->addresses[whole->map.view.data],
                    &bound->maps[count++])) {
      aotp_message_add(session, " (argument %zu of %s)", i, command->name);
      return false;
    }
  }
  return true;
}
