// What the unit tests of the compiler's stages share.
#ifndef TESTS_LIB_SUPPORT_H
#define TESTS_LIB_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

// From 0 to `limit` - 1; the same on every machine.
static inline int64_t random_below(uint64_t *seed, int64_t limit) {
  *seed = *seed * 6364136223846793005ULL + 1442695040888963407ULL;
  return (int64_t)(*seed >> 33) % limit;
}

#endif
