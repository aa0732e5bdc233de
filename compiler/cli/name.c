#include "compiler/cli/name.h"

#include "compiler/support/path.h"
#include "compiler/support/text.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define PREFIX "model_"

static bool is_listed(Arena *arena, const char *list, const char *word) {
  return strstr(list, arena_format(arena, " %s ", word)) != NULL;
}

const char *name_stem(Arena *arena, const char *package_path) {
  struct stat status;
  const char *name = path_base(path_normalise(arena, package_path));
  if (stat(package_path, &status) == 0 && !S_ISDIR(status.st_mode)) {
    const char *stem = path_stem(arena, name);
    return strcasecmp(path_extension(stem), ".tar") == 0 ? path_stem(arena, stem) : stem;
  }
  char *real = !*name || equal(name, "..") ? realpath(package_path, NULL) : NULL;
  if (real)
    name = arena_format(arena, "%s", path_base(real));
  free(real);
  return ends_with(name, ".pt2") ? path_stem(arena, name) : name;
}

// NAME.h, NAME_create and libNAME.so would hide these headers, functions and libraries, and CMake
// keeps these targets.
static bool is_taken(Arena *arena, const char *name) {
  static const char taken[] =
      " aio aligned cnd getopt malloc mtx sem thrd timer tss alloca assert complex ctype dirent "
      "dlfcn elf endian errno fcntl features fenv inttypes "
      "limits link locale math poll pthread sched setjmp signal stdalign stdarg stdatomic stdbool "
      "stddef stdint stdio stdlib string strings threads time unistd wchar "
      "epoll memfd pkey timerfd pthread_attr pthread_barrier pthread_barrierattr pthread_cond "
      "pthread_condattr pthread_key pthread_mutex pthread_mutexattr pthread_rwlock "
      "pthread_rwlockattr pthread_spin "
      "c cublas cublasLt cuda cudart cudnn dl gcc m rt "
      "CMakeFiles Makefile depend all clean debug edit_cache general help install optimized "
      "preinstall rebuild_cache ";
  return is_listed(arena, taken, name) || strcasecmp(name, "aotp") == 0 ||
         strncasecmp(name, "aotp_", strlen("aotp_")) == 0;
}

const char *name_make(Arena *arena, const char *wanted) {
  const char *name = *wanted ? c_identifier(arena, wanted, PREFIX) : "model";
  return arena_format(arena, "%.*s", NAME_MAX_BYTES,
                      is_taken(arena, name) ? arena_format(arena, PREFIX "%s", name) : name);
}
