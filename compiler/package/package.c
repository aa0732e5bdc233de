#include "compiler/package/package.h"

#include "compiler/package/member_reader.h"
#include "compiler/support/path.h"
#include "compiler/support/table.h"
#include "compiler/support/text.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

// Up to this size an object is held, and any member has its checksum checked whether used or not.
#define SMALL_BYTES MIB

typedef struct {
  Arena *arena;
  Package *package;
  Diag *diag;
  size_t entry_count;
  uint64_t held_bytes;
  char *scratch; // SMALL_BYTES.
  // With their last '/': hidden folders that enclose the package, and the folder that all hidden
  // ones seen so far lie in (`data` is NULL before the first).
  Bytes enclosing, hidden;
} Reading;

static bool is_text(const char *path) {
  static const char *const extensions[] = {".c", ".h", ".inc", ".cpp", ".ptx", ".json"};
  for (size_t i = 0; i < COUNT(extensions); i++)
    if (ends_with(path, extensions[i]))
      return true;
  return false;
}

static bool is_held(const Member *member) {
  return is_text(member->path) || ends_with(member->path, ".cubin") ||
         ends_with(member->path, ".fatbin") ||
         (ends_with(member->path, ".o") && member->size_bytes <= SMALL_BYTES);
}

// What macOS and Windows leave beside people's files.
static bool is_system_litter(const char *path) {
  const char *base = path_base(path);
  return strstr(path, "__MACOSX/") || ends_with(base, ":Zone.identifier") ||
         is_one_of(base, "Icon\r", "._Icon\r", "Icon\xef\x80\x8d", "Thumbs.db", "desktop.ini");
}

static void hidden_folder_note(Reading *r, Bytes folder) {
  size_t shared = 0;
  r->hidden = r->hidden.data ? r->hidden : folder;
  for (size_t i = 0; i < r->hidden.size && i < folder.size && r->hidden.data[i] == folder.data[i];)
    shared = folder.data[i++] == '/' ? i : shared;
  r->hidden.size = shared;
}

// `path` is that of a file, or that of a folder with a '/' after it.
static bool is_ignored(Reading *r, const char *path) {
  const char *base = path_base(path);
  if (!*path || *base == '.' || is_system_litter(path))
    return true;
  size_t shared = 0;
  while (shared < r->enclosing.size && path[shared] == r->enclosing.data[shared])
    shared++;
  if (shared < r->enclosing.size)
    return path[shared] != '\0';
  if (path[shared] != '.' && !strstr(path + shared, "/."))
    return false;
  hidden_folder_note(r, (Bytes){path, (size_t)(base - path)});
  return true;
}

static bool refuse_member(Reading *r, const char *name, const char *fault, const char *advice) {
  return diag_file_error(r->diag, r->package->path, "member '%.200s' %s; %s", name, fault, advice);
}

static bool check_entry(Reading *r, const char *name) {
  if (++r->entry_count > PACKAGE_MAX_MEMBERS)
    return diag_file_error(r->diag, r->package->path,
                           "the package has more than the limit of %d members; leave out what "
                           "the model does not need",
                           PACKAGE_MAX_MEMBERS);
  const char *fault = ends_with(name, "Icon\r") && is_system_litter(name) ? NULL : path_fault(name);
  return !fault || refuse_member(r, name, arena_format(r->arena, "has a name that %s", fault),
                                 "pack the files again under plain relative names");
}

static bool check_regular(Reading *r, const char *name, bool is_link, bool is_regular) {
  return (is_regular && !is_link) ||
         refuse_member(r, name, is_link ? "is a link" : "is no regular file",
                       "a package holds only files and folders, so put a copy in its place");
}

// Room for a member that is held; NULL past the limits.
static char *hold(Reading *r, const Member *member) {
  const char *fault = NULL;
  r->held_bytes += member->size_bytes;
  if (member->size_bytes > PACKAGE_MAX_CODE_BYTES)
    fault = arena_format(r->arena, "is larger than the limit of %" PRIu64 " MiB for code",
                         PACKAGE_MAX_CODE_BYTES / MIB);
  else if (r->held_bytes > PACKAGE_MAX_HELD_BYTES)
    fault = arena_format(r->arena, "takes the package's code past the limit of %" PRIu64 " MiB",
                         PACKAGE_MAX_HELD_BYTES / MIB);
  if (!fault)
    return arena_alloc(r->arena, (size_t)member->size_bytes + 1, 1);
  refuse_member(r, member->path, fault, "keep data in weights files, or split the model");
  return NULL;
}

// Drops a byte-order mark, and ends lines with '\n'.
static Bytes text_normalise(char *data, size_t size) {
  size_t kept = 0;
  for (size_t i = starts_with(data, "\xEF\xBB\xBF") ? 3 : 0; i < size; i++)
    if (data[i] != '\r' || data[i + 1] != '\n')
      data[kept++] = (char)(data[i] == '\r' ? '\n' : data[i]);
  data[kept] = '\0';
  return (Bytes){data, kept};
}

static bool keep(Reading *r, Member *member, char *data) {
  size_t size = (size_t)member->size_bytes;
  if (!is_text(member->path)) {
    member->bytes = (Bytes){data, size};
    return true;
  }
  size -= size > 0 && !data[size - 1]; // PTX saved from a compiler's buffer ends with its NUL.
  if (memchr(data, '\0', size))
    return refuse_member(r, member->path, "holds NUL bytes, so it is no text", "save it as UTF-8");
  member->source.text = text_normalise(data, size);
  member->size_bytes = member->source.text.size;
  return true;
}

static Member *add_member(Reading *r, const char *path, const char *file, uint64_t size_bytes) {
  Member member = {
      .path = path, .size_bytes = size_bytes, .file = file, .ordinal = r->entry_count - 1};
  PUSH(r->arena, &r->package->members, member);
  return &r->package->members.items[r->package->members.count - 1];
}

static bool read_entry(Reading *r, ArchiveFile *file, struct archive_entry *entry) {
  const char *name = archive_entry_pathname(entry);
  if (!check_entry(r, name))
    return false;
  const char *path = path_normalise(r->arena, name);
  if (archive_entry_filetype(entry) == AE_IFDIR || ends_with(name, "\\") || is_ignored(r, path))
    return true;
  bool is_link = archive_entry_filetype(entry) == AE_IFLNK || archive_entry_hardlink(entry);
  if (!check_regular(r, name, is_link, archive_entry_filetype(entry) == AE_IFREG))
    return false;
  if (archive_entry_is_encrypted(entry))
    return refuse_member(r, name, "is encrypted", "unpack the archive and give the folder");
  Member *member = add_member(r, path, file->path, (uint64_t)archive_entry_size(entry));
  member->in_archive = true;
  if (!is_held(member) && member->size_bytes > SMALL_BYTES)
    return true;
  char *data = is_held(member) ? hold(r, member) : r->scratch;
  return data && archive_file_read(file, path, data, (size_t)member->size_bytes) &&
         archive_file_end_entry(file, path) && (data == r->scratch || keep(r, member, data));
}

static bool read_archive(Reading *r) {
  r->scratch = arena_alloc(r->arena, SMALL_BYTES, 1);
  ArchiveFile file;
  struct archive_entry *entry;
  uint64_t total_bytes = 0;
  bool ok = archive_file_open(&file, r->package->path, true, r->diag);
  while (ok && (ok = archive_file_next(&file, &entry)) && entry) {
    uint64_t size_bytes = (uint64_t)archive_entry_size(entry);
    ok = archive_file_check_size(&file, total_bytes, size_bytes) && read_entry(r, &file, entry);
    total_bytes += size_bytes;
  }
  archive_file_close(&file);
  return ok;
}

static char *read_whole(Reading *r, const Member *member) {
  MemberReader reader = {.diag = r->diag};
  char *data = hold(r, member);
  bool ok = data && member_read(&reader, member, 0, data, (size_t)member->size_bytes);
  return member_reader_close(&reader) && ok ? data : NULL;
}

static bool read_file(Reading *r, Member *member) {
  if (!is_held(member))
    return true;
  char *data = read_whole(r, member);
  return data && keep(r, member, data);
}

static bool folder_has(Reading *r, const char *folder, const char *name) {
  return access(arena_format(r->arena, "%s/%s", folder, name), F_OK) == 0;
}

static bool read_folder(Reading *r, const char *folder, const char *prefix);

static bool read_folder_entry(Reading *r, const char *file, const char *name) {
  struct stat status;
  if (lstat(file, &status) != 0)
    return diag_file_error(r->diag, file, "cannot read it: %s", strerror(errno));
  const char *prefix = arena_format(r->arena, "%s/", name);
  if (S_ISDIR(status.st_mode) ? is_ignored(r, prefix) : *path_base(name) == '.')
    return true;
  if (!check_entry(r, name))
    return false;
  if (S_ISDIR(status.st_mode)) // People write the project, and build it, beside their sources.
    return folder_has(r, file, PROJECT_RECORD) || folder_has(r, file, "CMakeCache.txt") ||
           read_folder(r, file, prefix);
  const char *path = path_normalise(r->arena, name);
  return is_ignored(r, path) ||
         (check_regular(r, name, S_ISLNK(status.st_mode), S_ISREG(status.st_mode)) &&
          read_file(r, add_member(r, path, file, (uint64_t)status.st_size)));
}

static bool read_folder(Reading *r, const char *folder, const char *prefix) {
  DIR *listing = opendir(folder);
  if (!listing)
    return diag_file_error(r->diag, folder, "cannot read the folder: %s", strerror(errno));
  bool ok = true;
  for (struct dirent *entry; ok && (entry = readdir(listing));)
    ok = is_one_of(entry->d_name, ".", "..") ||
         read_folder_entry(r, arena_format(r->arena, "%s/%s", folder, entry->d_name),
                           arena_format(r->arena, "%s%s", prefix, entry->d_name));
  closedir(listing);
  return ok;
}

static int compare_members(const void *a, const void *b) {
  return strcmp(((const Member *)a)->path, ((const Member *)b)->path);
}

static bool check_distinct(Reading *r) {
  Table files = {.arena = r->arena};
  for (size_t i = 0; i < r->package->members.count; i++) {
    const char *path = r->package->members.items[i].path;
    for (size_t size = 1; path[size - 1]; size++)
      if ((path[size] == '/' || !path[size]) && table_find(&files, (Bytes){path, size}))
        return refuse_member(r, arena_copy(r->arena, path, size), "occurs twice",
                             "pack the files again, each once");
    table_put(&files, path, path);
  }
  return true;
}

// As the members are sorted, what the first and the last share is shared by all.
static void drop_enclosing_folders(Package *package) {
  Member *members = package->members.items;
  const char *first = members[0].path, *last = members[package->members.count - 1].path;
  size_t dropped = 0;
  for (size_t i = 0; first[i] && first[i] == last[i]; i++)
    if (first[i] == '/')
      dropped = i + 1;
  for (size_t i = 0; i < package->members.count; i++) {
    members[i].path += dropped;
    members[i].source.name = members[i].path;
  }
}

static bool read_members(Reading *r, const char *path) {
  struct stat status;
  if (stat(path, &status) != 0)
    return diag_file_error(r->diag, path, "cannot read the package: %s", strerror(errno));
  if (S_ISREG(status.st_mode))
    return read_archive(r);
  if (!S_ISDIR(status.st_mode))
    return diag_file_error(r->diag, path, "a pipe or device cannot be read twice; save it first");
  if (folder_has(r, path, PROJECT_RECORD))
    return diag_file_error(r->diag, path,
                           "this is a project that aoti-package wrote; give the package instead");
  return read_folder(r, path, "");
}

bool package_read(Arena *arena, const char *path, Package *package, Diag *diag) {
  *package = (Package){.path = path};
  Reading r = {.arena = arena, .package = package, .diag = diag};
  do { // Where all is hidden, the one hidden folder that holds it only encloses the package.
    r.enclosing = r.hidden;
    r.hidden = (Bytes){0};
    r.entry_count = 0;
    if (!read_members(&r, path))
      return false;
  } while (package->members.count == 0 && r.hidden.size > r.enclosing.size);
  if (package->members.count == 0)
    return diag_file_error(diag, path, "the package is empty; check how it was packed");
  qsort(package->members.items, package->members.count, sizeof(Member), compare_members);
  if (!check_distinct(&r))
    return false;
  drop_enclosing_folders(package);
  return true;
}

const Member *package_find(Arena *arena, const Package *package, const char *path) {
  Member key = {.path = path_normalise(arena, path)};
  return bsearch(&key, package->members.items, package->members.count, sizeof key, compare_members);
}

bool package_hold(Arena *arena, const Package *package, const Member *member, bool as_text,
                  uint64_t *held_bytes, Bytes *bytes, Diag *diag) {
  Package unchanged = *package;
  Reading r = {.arena = arena, .package = &unchanged, .diag = diag, .held_bytes = *held_bytes};
  char *data = read_whole(&r, member);
  *held_bytes = r.held_bytes;
  *bytes = (Bytes){data, (size_t)member->size_bytes};
  if (data && as_text)
    *bytes = text_normalise(data, bytes->size);
  return data != NULL;
}

int member_range_compare(const MemberRange *a, const MemberRange *b) {
  if (a->member->ordinal != b->member->ordinal)
    return a->member->ordinal < b->member->ordinal ? -1 : 1;
  return (a->offset_bytes > b->offset_bytes) - (a->offset_bytes < b->offset_bytes);
}
