// Opens each library with RTLD_LOCAL, and loads its model. Arguments: LIBRARY NAME...
#include "runtime/aotp.h"

#include <dlfcn.h>
#include <stdio.h>

static void *find(void *library, const char *name, const char *function) {
  char symbol[256];
  snprintf(symbol, sizeof symbol, "%s_%s", name, function);
  return dlsym(library, symbol);
}

int main(int argc, char **argv) {
  for (int i = 1; i + 1 < argc; i += 2) {
    void *library = dlopen(argv[i], RTLD_NOW | RTLD_LOCAL), *model = NULL;
    if (!library)
      return 1;
    aotp_status (*load)(const aotp_model_options *, void **);
    void (*unload)(void *);
    *(void **)&load = find(library, argv[i + 1], "load");
    *(void **)&unload = find(library, argv[i + 1], "unload");
    if (load(NULL, &model) != AOTP_OK)
      return 1;
    unload(model);
    dlclose(library);
  }
  return 0;
}
