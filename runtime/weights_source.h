// Where a model's weights file comes from: the library itself, the caller's memory, or disk.
#ifndef AOTP_WEIGHTS_SOURCE_H
#define AOTP_WEIGHTS_SOURCE_H

#include "runtime/gpu.h"

typedef struct {
  char name[1024]; // For messages.
  const unsigned char *memory;
  bool embedded;
  int file; // Or -1.
  uint64_t bytes;
} aotp_weights_source;

// The source must be closed even if this fails.
bool aotp_weights_open(aotp_weights_source *source, aotp_session *session,
                       const aotp_program *program, const aotp_model_options *options);
bool aotp_weights_read(const aotp_weights_source *source, aotp_session *session, uint64_t offset,
                       void *to, size_t bytes);
void aotp_weights_close(aotp_weights_source *source);

#endif
