#include "compiler/backend/output/folder.h"

#include "compiler/backend/output/tree.h"
#include "compiler/backend/output/update.h"
#include "compiler/support/path.h"
#include "compiler/support/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static bool refuse(OutputFolder *folder, const char *action) {
  return diag_file_error(folder->diag, folder->shown, "cannot %s: %s; nothing was changed", action,
                         strerror(errno));
}

static void hold_signals(OutputFolder *folder) {
  static const int signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
  sigset_t blocked;
  sigprocmask(SIG_BLOCK, NULL, &blocked);
  sigemptyset(&folder->held_signals);
  for (size_t i = 0; i < COUNT(signals); i++) {
    struct sigaction action;
    if (sigaction(signals[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN &&
        !sigismember(&blocked, signals[i]))
      sigaddset(&folder->held_signals, signals[i]);
  }
  sigprocmask(SIG_BLOCK, &folder->held_signals, NULL);
}

static bool check_not_interrupted(OutputFolder *folder) {
  sigset_t pending;
  sigpending(&pending);
  for (int number = 1; number <= SIGTERM; number++)
    if (sigismember(&pending, number) && sigismember(&folder->held_signals, number))
      return diag_file_error(folder->diag, folder->shown, "interrupted; nothing was changed");
  return true;
}

static const char *real_path(Arena *arena, const char *path) {
  char *real = realpath(path, NULL);
  const char *copy = real ? arena_copy(arena, real, strlen(real)) : NULL;
  free(real);
  return copy;
}

static bool resolve(OutputFolder *folder) {
  Arena *arena = folder->arena;
  char *path = arena_format(arena, "%s%s", *folder->shown == '/' ? "" : "./", folder->shown);
  while (strlen(path) > 1 && (ends_with(path, "/") || ends_with(path, "/.")))
    path[strlen(path) - 1] = '\0';
  if (!tree_make_parents(arena, path, &folder->made_parents))
    return refuse(folder, "make the folders above it");
  folder->path = real_path(arena, path);
  if (folder->path)
    return true;
  if (errno != ENOENT)
    return refuse(folder, "use this folder");
  char target;
  if (readlink(path, &target, 1) >= 0)
    return diag_file_error(folder->diag, folder->shown,
                           "this link leads nowhere; make the folder that it names");
  const char *parent = real_path(arena, arena_format(arena, "%s/", path_folder(arena, path)));
  if (!parent)
    return refuse(folder, "use the folder above it");
  folder->path = arena_format(arena, "%s/%s", equal(parent, "/") ? "" : parent, path_base(path));
  return true;
}

static int open_folder(const char *path) {
  return open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

// A work folder that nobody has locked was left by a run that was killed.
static void remove_leftovers(OutputFolder *folder, const char *place) {
  DIR *listing = opendir(place);
  if (!listing)
    return;
  for (struct dirent *entry; (entry = readdir(listing));) {
    if (!starts_with(entry->d_name, WORK_PREFIX))
      continue;
    const char *path = arena_format(folder->arena, "%s/%s", place, entry->d_name);
    struct stat status;
    int lock = open_folder(path);
    if (lock < 0)
      continue;
    if (fstat(lock, &status) == 0 && status.st_uid == geteuid() &&
        flock(lock, LOCK_EX | LOCK_NB) == 0)
      tree_remove(path);
    close(lock);
  }
  closedir(listing);
}

// The work folder starts inside an existing folder and is moved beside it: where that fails, no
// file could be moved in from there either.
static bool make_work_folder(OutputFolder *folder, const char *parent) {
  bool exists = access(folder->path, F_OK) == 0;
  remove_leftovers(folder, parent);
  remove_leftovers(folder, folder->path);
  folder->work = mkdtemp(
      arena_format(folder->arena, "%s/" WORK_PREFIX "XXXXXX", exists ? folder->path : parent));
  if (!folder->work)
    return refuse(folder, "write there");
  const char *beside = arena_format(folder->arena, "%s/%s", parent, path_base(folder->work));
  folder->work_is_inside = exists && rename(folder->work, beside) != 0;
  if (!folder->work_is_inside)
    folder->work = beside;
  folder->work_lock = open_folder(folder->work);
  if (folder->work_lock >= 0)
    flock(folder->work_lock, LOCK_EX);
  folder->staging = arena_format(folder->arena, "%s/new", folder->work);
  return mkdir(folder->staging, 0777) == 0 || refuse(folder, "write there");
}

// The lock is on the folder above, as the folder itself may not exist or may be changing places.
// It is held only briefly. A file system with no locks gives no protection from a second run.
static void lock_parent(OutputFolder *folder, int operation) {
  if (folder->parent_lock >= 0)
    flock(folder->parent_lock, operation);
}

bool output_folder_open(Arena *arena, const char *path, bool force, OutputFolder *folder,
                        Diag *diag) {
  *folder = (OutputFolder){arena, diag, path, .force = force, .parent_lock = -1, .work_lock = -1};
  hold_signals(folder);
  if (!resolve(folder))
    return false;
  const char *parent = arena_format(arena, "%s/", path_folder(arena, folder->path));
  folder->parent_lock = open_folder(parent);
  lock_parent(folder, LOCK_EX);
  bool ok = update_check_folder(folder) && make_work_folder(folder, parent);
  lock_parent(folder, LOCK_UN);
  return ok;
}

static bool refuse_file(OutputFile *file) {
  return refuse(file->folder, arena_format(file->folder->arena, "write '%s'", file->path));
}

bool output_file_create(OutputFolder *folder, const char *path, uint64_t size_bytes,
                        OutputFile *file) {
  *file = (OutputFile){folder, path, -1};
  const char *fault = path_fault(path);
  if (fault)
    return diag_file_error(folder->diag, folder->shown,
                           "the name '%s' %s; give the package's files shorter, plain names", path,
                           fault);
  const char *staged = arena_format(folder->arena, "%s/%s", folder->staging, path);
  PUSH(folder->arena, &folder->files, path);
  if (tree_make_parents(folder->arena, staged, NULL))
    file->descriptor = open(staged, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  return (file->descriptor >= 0 && ftruncate(file->descriptor, (off_t)size_bytes) == 0) ||
         refuse_file(file);
}

bool output_file_write(OutputFile *file, uint64_t offset_bytes, const void *data, size_t size) {
  for (size_t done = 0; done < size;) {
    ssize_t count = pwrite(file->descriptor, (const char *)data + done, size - done,
                           (off_t)(offset_bytes + done));
    if (count <= 0)
      return refuse_file(file);
    done += (size_t)count;
  }
  return check_not_interrupted(file->folder);
}

bool output_file_read(OutputFile *file, uint64_t offset_bytes, void *data, size_t size) {
  return pread(file->descriptor, data, size, (off_t)offset_bytes) == (ssize_t)size ||
         refuse_file(file);
}

bool output_file_close(OutputFile *file) {
  return file->descriptor >= 0 && (close(file->descriptor) == 0 || refuse_file(file));
}

bool output_folder_add(OutputFolder *folder, const char *path, Bytes bytes) {
  OutputFile file;
  bool ok = output_file_create(folder, path, bytes.size, &file) &&
            output_file_write(&file, 0, bytes.data, bytes.size);
  return output_file_close(&file) && ok;
}

bool output_folder_commit(OutputFolder *folder) {
  if (!output_folder_add(folder, PROJECT_RECORD, update_record(folder)))
    return false;
  lock_parent(folder, LOCK_EX);
  bool ok = check_not_interrupted(folder) && update_check_folder(folder) && update_folder(folder);
  lock_parent(folder, LOCK_UN);
  if (ok)
    folder->made_parents.count = 0;
  return ok;
}

void output_folder_close(OutputFolder *folder) {
  if (folder->work)
    tree_remove(folder->work);
  while (folder->made_parents.count > 0)
    rmdir(folder->made_parents.items[--folder->made_parents.count]);
  if (folder->work_lock >= 0)
    close(folder->work_lock);
  if (folder->parent_lock >= 0)
    close(folder->parent_lock);
  sigprocmask(SIG_UNBLOCK, &folder->held_signals, NULL);
}

bool output_alone_create(Arena *arena, const char *path, uint64_t size_bytes, OutputFolder *folder,
                         OutputFile *file, Diag *diag) {
  *folder = (OutputFolder){arena, diag, path, .parent_lock = -1, .work_lock = -1};
  *file = (OutputFile){folder, path, -1};
  hold_signals(folder);
  struct stat status;
  if (ends_with(path, "/") || (stat(path, &status) == 0 && !S_ISREG(status.st_mode)))
    return diag_file_error(diag, path, "this is no plain file; give -o a name such as net.weights");
  if (!resolve(folder))
    return false;
  folder->staging = arena_format(arena, "%s/.aoti-package-weights-%ld",
                                 path_folder(arena, folder->path), (long)getpid());
  file->descriptor = open(folder->staging, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  folder->work = file->descriptor >= 0 ? folder->staging : NULL;
  return (file->descriptor >= 0 && ftruncate(file->descriptor, (off_t)size_bytes) == 0) ||
         refuse_file(file);
}

// It is on the disk before it has its name, as a device may lose power at any time.
bool output_alone_finish(OutputFile *file, bool ok) {
  OutputFolder *folder = file->folder;
  ok = ok && (fsync(file->descriptor) == 0 || refuse_file(file));
  ok = output_file_close(file) && ok;
  ok = ok && (rename(folder->work, folder->path) == 0 || refuse_file(file));
  if (ok)
    folder->made_parents.count = 0;
  output_folder_close(folder);
  return ok;
}
