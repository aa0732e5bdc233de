// Stands in for libFuzzer: gives a target each file of a folder, whole and cut short.
#include "tests/fuzz/input.h"

#include <glob.h>
#include <limits.h>
#include <stdlib.h>

#define MAX_SEED_BYTES (1 << 20)

static void replay(const char *path, size_t eighths) {
  FILE *file = fopen(path, "rb");
  uint8_t *data = malloc(MAX_SEED_BYTES);
  REQUIRE(file && data);
  LLVMFuzzerTestOneInput(data, fread(data, 1, MAX_SEED_BYTES, file) * eighths / 8);
  free(data);
  fclose(file);
}

int main(int argc, char **argv) {
  glob_t seeds;
  bool found = argc > 1;
  for (int i = 1; found && i < argc; i++) {
    char pattern[PATH_MAX];
    snprintf(pattern, sizeof pattern, "%s/*", argv[i]);
    found = glob(pattern, i > 1 ? GLOB_APPEND : 0, NULL, &seeds) == 0;
  }
  if (!found) {
    fputs("give folders that hold inputs\n", stderr);
    return 2;
  }
  for (size_t i = 0; i < seeds.gl_pathc; i++)
    for (size_t eighths = 8; eighths > 0; eighths--)
      replay(seeds.gl_pathv[i], eighths);
  globfree(&seeds);
  return 0;
}
