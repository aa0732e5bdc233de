// Turns the output folder into the staged project. The file PROJECT_RECORD lists what we wrote
// last time; everything else in the folder is the user's.
#ifndef OUTPUT_UPDATE_H
#define OUTPUT_UPDATE_H

#include "compiler/backend/output/folder.h"
#include "compiler/package/package.h"

#define WORK_PREFIX PROJECT_RECORD "-work-"

// The record of the files staged so far.
Bytes update_record(const OutputFolder *folder);
// Refuses what is no folder and, without `force`, one that holds files and no project.
bool update_check_folder(const OutputFolder *folder);
// The caller holds the lock. Unchanged files are not touched, and stale ones go.
bool update_folder(const OutputFolder *folder);

#endif
