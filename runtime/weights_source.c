#ifndef _GNU_SOURCE
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): dladdr.
#endif
#include "runtime/weights_source.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static bool open_named(aotp_weights_source *source) {
  source->file = open(source->name, O_RDONLY | O_CLOEXEC);
  return source->file >= 0;
}

// In the folder of `path`, or in the data folder of the install tree that it lies in.
static bool open_beside(aotp_weights_source *source, const char *path, const char *model) {
  static const char *const places[] = {"", "../share/", "../../share/"};
  const char *slash = path ? strrchr(path, '/') : NULL;
  for (size_t i = 0; slash && i < AOTP_COUNT(places); i++) {
    snprintf(source->name, sizeof source->name, "%.*s/%s%s%s%s.weights", (int)(slash - path), path,
             places[i], i ? model : "", i ? "/" : "", model);
    if (open_named(source))
      return true;
  }
  return false;
}

static bool open_in(aotp_weights_source *source, const char *folder, const char *model) {
  snprintf(source->name, sizeof source->name, "%s/%s.weights", folder, model);
  return open_named(source);
}

static bool open_packaged(aotp_weights_source *source, aotp_session *session,
                          const aotp_program *program) {
  const char *model = program->signature.name, *folder = program->weights_folder;
  Dl_info library;
  char executable[sizeof source->name] = "";
  if ((dladdr(program, &library) && open_beside(source, library.dli_fname, model)) ||
      (readlink("/proc/self/exe", executable, sizeof executable - 1) > 0 &&
       open_beside(source, executable, model)) ||
      (folder && open_in(source, folder, model)))
    return true;
  return aotp_refuse(session, AOTP_ERROR_WEIGHTS,
                     "%s.weights is not beside the library or the program%s%s; put it there, or "
                     "give its path in the options",
                     model, folder ? ", or in " : "", folder ? folder : "");
}

static bool refuse_file(const aotp_weights_source *source, aotp_session *session) {
  return aotp_refuse(session, AOTP_ERROR_WEIGHTS, "cannot read %s: %s", source->name,
                     strerror(errno));
}

static bool open_memory(aotp_weights_source *source, const char *name, const void *memory,
                        uint64_t bytes) {
  snprintf(source->name, sizeof source->name, "%s", name);
  source->memory = memory;
  source->bytes = bytes;
  return true;
}

bool aotp_weights_open(aotp_weights_source *source, aotp_session *session,
                       const aotp_program *program, const aotp_model_options *options) {
  *source = (aotp_weights_source){.file = -1};
  if (options->weights && options->weights_path)
    return aotp_refuse(session, AOTP_ERROR_ARGUMENT, "give weights or weights_path, not both");
  if (options->weights)
    return open_memory(source, "the weights in memory", options->weights, options->weights_bytes);
  if (options->weights_path) {
    snprintf(source->name, sizeof source->name, "%s", options->weights_path);
    source->file = open(options->weights_path, O_RDONLY | O_CLOEXEC);
  } else if (program->embedded) {
    source->embedded = true;
    return open_memory(source, "the embedded weights", program->embedded,
                       (uint64_t)(program->embedded_end - program->embedded));
  } else if (!open_packaged(source, session, program)) {
    return false;
  }
  struct stat facts;
  if (source->file < 0 || fstat(source->file, &facts) != 0)
    return refuse_file(source, session);
  source->bytes = (uint64_t)facts.st_size;
  posix_fadvise(source->file, 0, 0, POSIX_FADV_SEQUENTIAL);
  return true;
}

// The pages are read-only parts of our own file, so the kernel reads them again if need be.
static void give_pages_back(const unsigned char *start, size_t bytes) {
  size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
  size_t skipped = -(uintptr_t)start % page_bytes;
  if (bytes >= skipped + page_bytes)
    madvise((void *)(start + skipped), (bytes - skipped) / page_bytes * page_bytes, MADV_DONTNEED);
}

bool aotp_weights_read(const aotp_weights_source *source, aotp_session *session, uint64_t offset,
                       void *to, size_t bytes) {
  if (source->memory) {
    memcpy(to, source->memory + offset, bytes);
    if (source->embedded && source->bytes > (uint64_t)16 << 20)
      give_pages_back(source->memory + offset, bytes);
    return true;
  }
  for (size_t done = 0; done < bytes;) {
    ssize_t got = pread(source->file, (char *)to + done, bytes - done, (off_t)(offset + done));
    if (got == 0)
      return aotp_refuse(session, AOTP_ERROR_WEIGHTS, "%s was cut while it was read", source->name);
    if (got < 0 && errno != EINTR)
      return refuse_file(source, session);
    done += got > 0 ? (size_t)got : 0;
  }
  return true;
}

void aotp_weights_close(aotp_weights_source *source) {
  if (source->file >= 0)
    close(source->file);
}
