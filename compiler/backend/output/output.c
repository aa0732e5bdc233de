#include "compiler/backend/output/output.h"

#include "compiler/backend/output/weights.h"

static bool write_files(OutputFolder *folder, const Project *project, size_t first,
                        FILE *progress) {
  for (size_t i = first; i < project->files.count; i++) {
    const ProjectFile *file = &project->files.items[i];
    if (file->weights_of ? !weights_write(folder, file->path, file->weights_of, progress)
                         : !output_folder_add(folder, file->path, file->bytes))
      return false;
  }
  return true;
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
