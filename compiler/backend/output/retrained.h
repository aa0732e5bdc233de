// Writes a checkpoint's tensor into a weights file, in its weight's type and layout.
#ifndef OUTPUT_RETRAINED_H
#define OUTPUT_RETRAINED_H

#include "compiler/backend/output/folder.h"
#include "compiler/ir/model.h"
#include "compiler/package/checkpoint.h"
#include "compiler/package/member_reader.h"

// Whether its elements are all of its bytes, in row-major order.
bool weight_is_plain(const Weight *weight);
// The weight starts at `start_bytes` of the file, where the package's bytes must already be unless
// it is plain. A plain one streams; any other is held in memory.
bool retrained_write(OutputFile *file, uint64_t start_bytes, const Weight *weight,
                     const SavedTensor *source, MemberReader *reader);

#endif
