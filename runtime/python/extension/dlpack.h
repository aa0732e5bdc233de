// The structs of DLPack 1.x, by which array libraries exchange tensors.
#ifndef AOTP_PYTHON_DLPACK_H
#define AOTP_PYTHON_DLPACK_H

#include <stdint.h>

enum { DL_MAJOR = 1, DL_MINOR = 1 }; // 1.1 brought the 8-bit floats.
enum { DL_CPU = 1, DL_CUDA = 2, DL_CUDA_PINNED = 3, DL_CUDA_MANAGED = 13 };
enum { DL_INT, DL_UINT, DL_FLOAT, DL_BFLOAT = 4, DL_COMPLEX, DL_BOOL };
enum { DL_FLOAT8_E4M3FN = 10, DL_FLOAT8_E5M2 = 12 };
enum { DL_READ_ONLY = 1, DL_COPIED = 2 };
// Values of __dlpack__'s `stream`. The positive ones are the driver's handles too.
enum { DL_NO_STREAM = -1, DL_DEFAULT_STREAM = 1, DL_PER_THREAD_STREAM = 2 };

// A consumer takes a capsule over by putting "used_" before its name.
#define DL_LEGACY_CAPSULE "dltensor"
#define DL_CAPSULE "dltensor_versioned"

typedef struct {
  int32_t type, id;
} DlDevice;

typedef struct {
  uint8_t code, bits;
  uint16_t lanes;
} DlType;

typedef struct {
  void *data;
  DlDevice device;
  int32_t rank;
  DlType type;
  int64_t *shape;
  int64_t *strides; // In elements; NULL for row-major.
  uint64_t offset_bytes;
} DlTensor;

typedef struct DlLegacyManaged { // DLManagedTensor
  DlTensor tensor;
  void *owner;
  void (*deleter)(struct DlLegacyManaged *); // May be NULL.
} DlLegacyManaged;

typedef struct DlManaged { // DLManagedTensorVersioned; another major version keeps only the start.
  uint32_t major, minor;
  void *owner;
  void (*deleter)(struct DlManaged *);
  uint64_t flags;
  DlTensor tensor;
} DlManaged;

// DLPackExchangeAPI, in the capsule `__dlpack_c_exchange_api__` of a tensor's class. Its functions
// order nothing, and return 0 or set a Python exception.
typedef struct {
  uint32_t major, minor;
  void *older;
  void (*allocate)(void);
  int (*from_object)(void *object, DlManaged **managed);
  void (*wrap)(void), (*view)(void);
  int (*current_stream)(int32_t device_type, int32_t device_id, void **stream);
} DlExchange;

#endif
