#include "compiler/package/mistaken.h"

#include "compiler/package/member_reader.h"
#include "compiler/support/text.h"

#include <string.h>

#define HEAD_BYTES 32
#define MAX_POINTER_BYTES 1024
#define LFS_POINTER "version https://git-lfs"
#define ANNEX_POINTER "/annex/objects/"
#define UNPACK "; unpack it, and give what it holds"
#define EXPORT "; load the model in PyTorch, and call aoti_package.export"
#define IN_FOLDER "; give the folder that holds it"
#define ONE_TAR ", but holds no tar archive or is cut short; unpack it, or copy it again"
#define KIND(offset, magic, what)                                                                  \
  { offset, sizeof(magic) - 1, magic, what }

static const struct {
  size_t offset, size;
  const char *magic, *what;
} kinds[] = {
    KIND(0, LFS_POINTER, "this is a Git LFS pointer; fetch the package with 'git lfs pull'"),
    KIND(0, ANNEX_POINTER, "this is a git-annex pointer; fetch the package with 'git annex get'"),
    KIND(0, "7z\xbc\xaf\x27\x1c", "this is a 7z archive" UNPACK),
    KIND(0, "Rar!\x1a\x07", "this is a RAR archive" UNPACK),
    KIND(0, "\x04\x22\x4d\x18", "this is compressed with LZ4" UNPACK),
    KIND(0, "\x1f\x8b", "this is compressed with gzip" ONE_TAR),
    KIND(0, "BZh", "this is compressed with bzip2" ONE_TAR),
    KIND(0, "\3757zXZ", "this is compressed with xz" ONE_TAR),
    KIND(0, "\x28\xb5\x2f\xfd", "this is compressed with zstd" ONE_TAR),
    KIND(0, "PK\3\4", "this zip archive is cut short; copy or download it again"),
    KIND(0, "<!DOCTYPE", "this is an HTML web page, as a failed download leaves; fetch it again"),
    KIND(0, "<html", "this is an HTML web page, as a failed download leaves; fetch it again"),
    KIND(0, "<?xml", "this is an XML page, as a failed download leaves; fetch it again"),
    KIND(0, "\177ELF",
         "this is an ELF library or object, which lacks the model's source; give "
         "the .pt2 file that it is a part of"),
    KIND(0, "GGUF", "this is a GGUF file, which holds only weights" EXPORT),
    KIND(0, "\x93NUMPY", "this is a NumPy array, not a model" EXPORT),
    KIND(0, "\x89HDF", "this is an HDF5 file, not a compiled model" EXPORT),
    KIND(4, "TFL3", "this is a TensorFlow Lite model" EXPORT),
    KIND(2, "\x12\x07pytorch", "this is an ONNX model" EXPORT),
    KIND(5, "\0\0\0{\"", "this is a safetensors file, which holds only tensors" EXPORT),
    KIND(0, "\x80\x02\x8a\x0a", "this is a pickled checkpoint, not a compiled model" EXPORT),
    KIND(0, "\x80\x04\x95", "this is a Python pickle, not a compiled model" EXPORT),
    KIND(0, "AOTPWGTS", "this is a weights file; give the package that it was made from"),
    KIND(0, ".version", "this is a single PTX file" IN_FOLDER),
    KIND(0, "//", "this is a single source or PTX file" IN_FOLDER),
    KIND(0, "#include", "this is a single source file" IN_FOLDER),
};

static bool has_magic(const char *head, const char *magic, size_t size) {
  return memcmp(head, magic, size) == 0 || (*magic == '<' && strncasecmp(head, magic, size) == 0);
}

const char *mistaken_package(const char *path) {
  char head[HEAD_BYTES] = {0};
  FILE *file = fopen(path, "rbe");
  const bool is_empty = file && fread(head, 1, sizeof head, file) == 0;
  if (file)
    fclose(file);
  if (is_empty)
    return "this file is empty; copy or download it again";
  for (size_t i = 0; i < COUNT(kinds); i++)
    if (has_magic(head + kinds[i].offset, kinds[i].magic, kinds[i].size))
      return kinds[i].what;
  return "this is no zip or tar archive, or one that is cut short; give a whole .pt2, .zip, .tar, "
         ".tar.gz, .tar.xz or .tar.zst file, or a folder";
}

// Members are read while their order is the archive's, so that this takes one pass at most.
const Member *mistaken_member(const Package *package) {
  MemberReader reader = {.diag = &(Diag){0}};
  const Member *found = NULL;
  for (size_t i = 0; !found && i < package->members.count; i++) {
    const Member *member = &package->members.items[i];
    char head[HEAD_BYTES + 1] = {0};
    if (member->size_bytes >= HEAD_BYTES && member->size_bytes <= MAX_POINTER_BYTES &&
        (!member->in_archive || member->source.text.data ||
         member->ordinal >= reader.next_ordinal) &&
        member_read(&reader, member, 0, head, HEAD_BYTES) &&
        (starts_with(head, LFS_POINTER) || starts_with(head, ANNEX_POINTER)))
      found = member;
  }
  member_reader_close(&reader);
  return found;
}
