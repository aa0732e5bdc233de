#include "compiler/backend/output/update.h"

#include "compiler/backend/output/tree.h"
#include "compiler/support/path.h"
#include "compiler/support/table.h"
#include "compiler/support/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define BUILD_FILE "CMakeLists.txt"

typedef struct {
  const OutputFolder *folder;
  Arena *arena;
  Table recorded;
  Strings changed, stale;
} Update;

static const char *join(const Update *u, const char *root, const char *path) {
  return arena_format(u->arena, "%s/%s", root, path);
}

Bytes update_record(const OutputFolder *folder) {
  Text text = {.arena = folder->arena};
  text_add(&text, "# aoti-package wrote these files, and replaces or removes no others.\n");
  for (size_t i = 0; i < folder->files.count; i++)
    text_format(&text, "%s\n", folder->files.items[i]);
  return text_bytes(&text);
}

bool update_check_folder(const OutputFolder *folder) {
  DIR *listing = opendir(folder->path);
  if (!listing)
    return errno == ENOENT ||
           diag_file_error(folder->diag, folder->shown,
                           "cannot write a project here: %s; give -o another folder",
                           strerror(errno));
  bool empty = true, ours = false;
  for (struct dirent *entry; (entry = readdir(listing));) {
    const char *name = entry->d_name;
    ours = ours || equal(name, PROJECT_RECORD);
    empty = empty && (equal(name, ".") || equal(name, "..") || starts_with(name, WORK_PREFIX));
  }
  closedir(listing);
  return empty || ours || folder->force ||
         diag_file_error(folder->diag, folder->shown,
                         "this folder holds files that aoti-package did not write; give another "
                         "folder, or --force to write among them");
}

// Anyone may have edited the record, so it leads to nothing outside the folder.
static void read_record(Update *u) {
  const OutputFolder *folder = u->folder;
  Table staged = {.arena = u->arena};
  for (size_t i = 0; i < folder->files.count; i++)
    table_put(&staged, folder->files.items[i], folder);
  table_put(&u->recorded, PROJECT_RECORD, folder);
  FILE *record = fopen(join(u, folder->path, PROJECT_RECORD), "re");
  if (!record)
    return;
  for (char line[PACKAGE_MAX_NAME_BYTES + 3]; fgets(line, sizeof line, record);) {
    const char *path = arena_copy(u->arena, line, strcspn(line, "\r\n"));
    if (!*path || *path == '#' || path_fault(path) ||
        tree_find_obstacle(u->arena, folder->path, path))
      continue;
    table_put(&u->recorded, path, folder);
    if (!table_get(&staged, path))
      PUSH(u->arena, &u->stale, path);
  }
  fclose(record);
}

static bool plan_file(Update *u, const char *path) {
  const OutputFolder *folder = u->folder;
  const char *target = join(u, folder->path, path);
  const char *obstacle = tree_find_obstacle(u->arena, folder->path, path);
  struct stat status;
  bool exists = lstat(target, &status) == 0;
  if (obstacle || (exists && S_ISDIR(status.st_mode)))
    return diag_file_error(folder->diag, folder->shown,
                           "'%s' is in the way of the project's file '%s'; move it",
                           obstacle ? obstacle : path, path);
  if (tree_files_equal(join(u, folder->staging, path), target))
    return true;
  if (exists && !folder->force && !table_get(&u->recorded, path))
    return diag_file_error(folder->diag, folder->shown,
                           "the project needs the name '%s', which a file of yours has; move it, "
                           "or give --force to replace it",
                           path);
  PUSH(u->arena, &u->changed, path);
  return true;
}

static bool remove_stale(const Update *u, const char *root, const char *path) {
  if (unlink(join(u, root, path)) != 0)
    return errno == ENOENT || errno == EISDIR;
  do
    path = path_folder(u->arena, path);
  while (*path && rmdir(join(u, root, path)) == 0);
  return true;
}

static bool move_in(const Update *u, const char *root, const char *path) {
  const char *target = join(u, root, path);
  return tree_make_parents(u->arena, target, NULL) &&
         rename(join(u, u->folder->staging, path), target) == 0;
}

// The build file is away meanwhile, so that a mixture can never be built.
static bool apply(const Update *u, const char *root) {
  const char *build_file = join(u, root, BUILD_FILE), *aside = join(u, u->folder->work, BUILD_FILE);
  bool returns = rename(build_file, aside) == 0;
  for (size_t i = 0; i < u->stale.count; i++)
    if (!remove_stale(u, root, u->stale.items[i]))
      return false;
  bool replaced = false;
  for (size_t i = 0; i < u->changed.count; i++) {
    if (equal(u->changed.items[i], BUILD_FILE))
      replaced = true;
    else if (!move_in(u, root, u->changed.items[i]))
      return false;
  }
  return replaced ? move_in(u, root, BUILD_FILE) : !returns || rename(aside, build_file) == 0;
}

static bool exchange(const char *a, const char *b) {
  return renameat2(AT_FDCWD, a, AT_FDCWD, b, RENAME_EXCHANGE) == 0;
}

static bool refuse(const OutputFolder *folder, const char *outcome) {
  return diag_file_error(folder->diag, folder->shown, "cannot put the project in place: %s; %s",
                         strerror(errno), outcome);
}

// A twin of hard links stands in while the folder is changed out of sight. The folder then comes
// back, rather than a new one taking its place, because a shell or an editor may be inside it.
static bool apply_at_once(const Update *u) {
  const OutputFolder *folder = u->folder;
  const char *twin = join(u, folder->work, "twin");
  if (!folder->work_is_inside) {
    if (tree_mirror(folder->path, twin) && exchange(twin, folder->path))
      return (apply(u, twin) && exchange(twin, folder->path)) ||
             refuse(folder, "it still holds what it did");
    if (errno == ENOSPC || errno == EDQUOT)
      return refuse(folder, "nothing was changed");
  }
  return apply(u, folder->path) || refuse(folder, "it cannot be built until packaging succeeds");
}

bool update_folder(const OutputFolder *folder) {
  if (access(folder->path, F_OK) != 0)
    return rename(folder->staging, folder->path) == 0 || refuse(folder, "nothing was changed");
  Update u = {.folder = folder, .arena = folder->arena, .recorded = {.arena = folder->arena}};
  read_record(&u);
  for (size_t i = 0; i < folder->files.count; i++)
    if (!plan_file(&u, folder->files.items[i]))
      return false;
  return u.changed.count + u.stale.count == 0 || apply_at_once(&u);
}
