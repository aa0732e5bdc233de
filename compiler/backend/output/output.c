#include "compiler/backend/output/output.h"

#include "compiler/backend/output/weights.h"
#include "compiler/package/member_reader.h"

static bool copy_member(OutputFolder *folder, MemberReader *reader, const ProjectFile *copy) {
  char block[64 * 1024];
  const uint64_t total_bytes = copy->copy_of->size_bytes;
  OutputFile file;
  bool ok = output_file_create(folder, copy->path, total_bytes, &file);
  for (uint64_t done = 0; ok && done < total_bytes; done += sizeof block) {
    size_t size = total_bytes - done < sizeof block ? (size_t)(total_bytes - done) : sizeof block;
    ok = member_read(reader, copy->copy_of, done, block, size) &&
         output_file_write(&file, done, block, size);
  }
  return output_file_close(&file) && ok;
}

static bool write_files(OutputFolder *folder, const Project *project, size_t first,
                        FILE *progress) {
  MemberReader reader = {.diag = folder->diag, .verify = true};
  bool ok = true;
  for (size_t i = first; ok && i < project->files.count; i++) {
    const ProjectFile *file = &project->files.items[i];
    if (file->weights_of)
      ok = weights_write(folder, file->path, file->weights_of, progress);
    else if (file->copy_of)
      ok = copy_member(folder, &reader, file);
    else
      ok = output_folder_add(folder, file->path, file->bytes);
  }
  return member_reader_close(&reader) && ok;
}

bool output_write(Arena *arena, Project *project, const char *path, bool force, FILE *progress,
                  Diag *diag) {
  OutputFolder folder;
  size_t count = project->files.count;
  bool ok = output_folder_open(arena, path, force, &folder, diag) &&
            write_files(&folder, project, 0, progress) &&
            project_add_sbom(arena, folder.staging, project, diag) &&
            write_files(&folder, project, count, progress) && output_folder_commit(&folder);
  output_folder_close(&folder);
  return ok;
}
