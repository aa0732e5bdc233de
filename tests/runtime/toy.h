// A small model for the fake driver, whose one kernel is played on the host. With x of type
// float32[batch, 4], for a batch of 0 to 64:
//   at load:  doubled = seed + seed
//   each run: a = x + bias;  b = x + doubled;  total += a;  y = b + total
#ifndef TESTS_TOY_H
#define TESTS_TOY_H

#include "runtime/api.h"
#include "runtime/weights_file.h"
#include "tests/fake_driver/fake_driver.h"

enum { TOY_WIDTH = 4, TOY_MAX_BATCH = 64, TOY_ELEMENTS = TOY_WIDTH * TOY_MAX_BATCH };
enum { TOY_BIAS, TOY_TOTAL, TOY_SEED, TOY_DOUBLED }; // Weights.
// The same kernel, out = a + b: as it is, as a barrier, with griddepcontrol, with 100 KiB of
// shared memory, and with a size of cluster.
enum { TOY_ADD, TOY_ADD_BARRIER, TOY_ADD_WAITING, TOY_ADD_LARGE, TOY_ADD_CLUSTER };

typedef struct {
  aotp_weights_header header;
  float bias[TOY_ELEMENTS], total[TOY_ELEMENTS], seed[TOY_ELEMENTS]; // i, 1000 and 50.
} ToyWeights;

extern const aotp_program toy;
extern ToyWeights toy_weights;

// Makes the fatbins, from PTX for a target such as "sm_90", and the weights.
void toy_build(const char *target);
// Gives a weights file, whose payload follows `header`, a valid header.
void toy_seal(aotp_weights_header *header, uint64_t payload_bytes);
// A hook for the fake driver.
void toy_play(void *user, const FakeStep *step);

void toy_add(aotp_run *run, size_t kernel, aotp_ptr a, aotp_ptr b, aotp_ptr out, int64_t count);
aotp_tensor toy_tensor(void *data, int64_t batch);
// Element `i` of y in the `nth` run since a reset, from 1, if every run had this `x` there.
float toy_answer(float x, size_t i, int nth);

#endif
