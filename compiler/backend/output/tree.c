#include "compiler/backend/output/tree.h"

#include "compiler/support/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define OPEN_FOLDER (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

bool tree_make_parents(Arena *arena, const char *path, Strings *made) {
  for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
    const char *folder = arena_copy(arena, path, (size_t)(slash - path));
    if (access(folder, F_OK) == 0)
      continue;
    if (mkdir(folder, 0777) != 0 && errno != EEXIST)
      return false;
    if (made)
      PUSH(arena, made, folder);
  }
  return true;
}

static bool mirror_entry(int from_folder, const char *from, int to_folder, const char *to);

// Closes `from`.
static bool mirror_entries(int from, int to) {
  DIR *listing = fdopendir(from);
  if (!listing) {
    close(from);
    return false;
  }
  bool ok = true;
  for (struct dirent *entry; ok && (entry = readdir(listing));)
    ok = equal(entry->d_name, ".") || equal(entry->d_name, "..") ||
         mirror_entry(dirfd(listing), entry->d_name, to, entry->d_name);
  closedir(listing);
  return ok;
}

static bool mirror_entry(int from_folder, const char *from, int to_folder, const char *to) {
  struct stat status;
  if (fstatat(from_folder, from, &status, AT_SYMLINK_NOFOLLOW) != 0)
    return false;
  if (!S_ISDIR(status.st_mode))
    return linkat(from_folder, from, to_folder, to, 0) == 0;
  int copy = mkdirat(to_folder, to, 0700) == 0 ? openat(to_folder, to, OPEN_FOLDER) : -1;
  if (copy < 0)
    return false;
  int folder = openat(from_folder, from, OPEN_FOLDER);
  bool ok =
      folder >= 0 && mirror_entries(folder, copy) &&
      fchown(copy, status.st_uid, status.st_gid) == 0 &&
      fchmod(copy, (status.st_mode & ALLPERMS) | S_IRWXU) == 0 && // So that it can be removed.
      futimens(copy, (struct timespec[]){status.st_atim, status.st_mtim}) == 0;
  close(copy);
  return ok;
}

bool tree_mirror(const char *root, const char *copy) {
  return mirror_entry(AT_FDCWD, root, AT_FDCWD, copy);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
  (void)status, (void)type, (void)place;
  remove(path); // What cannot be removed is tried again by the next run.
  return 0;
}

void tree_remove(const char *root) {
  nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

const char *tree_find_obstacle(Arena *arena, const char *root, const char *path) {
  for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
    struct stat status;
    const char *folder = arena_copy(arena, path, (size_t)(slash - path));
    if (lstat(arena_format(arena, "%s/%s", root, folder), &status) == 0 && !S_ISDIR(status.st_mode))
      return folder;
  }
  return NULL;
}

static bool streams_equal(FILE *a, FILE *b) {
  char block_a[32 * 1024], block_b[sizeof block_a];
  for (size_t size = sizeof block_a; size == sizeof block_a;) {
    size = fread(block_a, 1, sizeof block_a, a);
    if (fread(block_b, 1, sizeof block_b, b) != size || memcmp(block_a, block_b, size) != 0)
      return false;
  }
  return !ferror(a) && !ferror(b);
}

bool tree_files_equal(const char *a, const char *b) {
  struct stat status_a, status_b;
  if (lstat(a, &status_a) != 0 || lstat(b, &status_b) != 0 || !S_ISREG(status_a.st_mode) ||
      !S_ISREG(status_b.st_mode) || status_a.st_size != status_b.st_size)
    return false;
  FILE *stream_a = fopen(a, "rbe"), *stream_b = fopen(b, "rbe");
  bool same = stream_a && stream_b && streams_equal(stream_a, stream_b);
  if (stream_a)
    fclose(stream_a);
  if (stream_b)
    fclose(stream_b);
  return same;
}
