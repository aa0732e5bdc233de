// Tells, by their first bytes, the files that people take for a package or for a part of one.
#ifndef PACKAGE_MISTAKEN_H
#define PACKAGE_MISTAKEN_H

#include "compiler/package/package.h"

// What a file that opens as no archive is, and what to do.
const char *mistaken_package(const char *path);
// The first member that only points at a file in Git LFS or git-annex; or NULL.
const Member *mistaken_member(const Package *package);

#endif
