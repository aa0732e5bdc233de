// Lists a project's files, with their hashes, as an SPDX 2.3 document.
//
// SPDX wants SHA-1 of every file, and takes any hash of a package. A weights file or a sample can
// be replaced on its own and may be gigabytes long, so it is a package, and gets SHA-256 alone.
#include "compiler/backend/project/project.h"

#include "compiler/support/text.h"

#include <errno.h>
#include <jansson.h>
#include <nettle/base16.h>
#include <nettle/nettle-meta.h>
#include <nettle/sha1.h>
#include <nettle/sha2.h>
#include <stdlib.h>
#include <string.h>

#define PROJECT_ID "SPDXRef-Project"
#define READ_BYTES ((size_t)256 << 10)

typedef struct {
  Arena *arena;
  json_t *files, *packages, *relationships;
  Strings sha1s; // Of the files.
  Text sha256s;  // Of everything.
} Sbom;

static const char *finish_hash(Arena *arena, const struct nettle_hash *hash, void *context) {
  uint8_t digest[SHA256_DIGEST_SIZE];
  hash->digest(context, hash->digest_size, digest);
  char *hex = arena_alloc(arena, 2 * (size_t)hash->digest_size + 1, 1);
  base16_encode_update(hex, hash->digest_size, digest);
  return hex;
}

static const char *hash_bytes(Arena *arena, const struct nettle_hash *hash, Bytes bytes) {
  void *context = arena_alloc(arena, 1, hash->context_size);
  hash->init(context);
  if (bytes.size)
    hash->update(context, bytes.size, (const uint8_t *)bytes.data);
  return finish_hash(arena, hash, context);
}

// NULL, with errno set, if the file cannot be read.
static const char *hash_file(Arena *arena, const char *path) {
  FILE *file = fopen(path, "rb");
  if (!file)
    return NULL;
  struct sha256_ctx context;
  sha256_init(&context);
  uint8_t *buffer = arena_alloc(arena, READ_BYTES, 1);
  while (!feof(file) && !ferror(file))
    sha256_update(&context, fread(buffer, 1, READ_BYTES, file), buffer);
  int error = ferror(file) ? errno : 0;
  fclose(file);
  errno = error;
  return error ? NULL : finish_hash(arena, &nettle_sha256, &context);
}

static json_t *checksum(const char *algorithm, const char *hex) {
  return json_pack("{ss ss}", "algorithm", algorithm, "checksumValue", hex);
}

static void relate(Sbom *sbom, const char *from, const char *type, const char *to) {
  json_array_append_new(sbom->relationships,
                        json_pack("{ss ss ss}", "spdxElementId", from, "relationshipType", type,
                                  "relatedSpdxElement", to));
}

static bool list_file(Sbom *sbom, const ProjectFile *file, Diag *diag) {
  Arena *arena = sbom->arena;
  const char *id = arena_format(arena, "SPDXRef-File-%zu", json_array_size(sbom->files));
  const char *sha1 = hash_bytes(arena, &nettle_sha1, file->bytes);
  const char *sha256 = hash_bytes(arena, &nettle_sha256, file->bytes);
  json_t *name = json_sprintf("./%s", file->path);
  if (!name)
    return diag_file_error(diag, file->path, "its name is not UTF-8; rename it");
  json_array_append_new(sbom->files,
                        json_pack("{ss so s[oo]}", "SPDXID", id, "fileName", name, "checksums",
                                  checksum("SHA1", sha1), checksum("SHA256", sha256)));
  relate(sbom, PROJECT_ID, "CONTAINS", id);
  PUSH(arena, &sbom->sha1s, sha1);
  text_add(&sbom->sha256s, sha256);
  return true;
}

static bool list_data(Sbom *sbom, const char *folder, const ProjectFile *file, Diag *diag) {
  Arena *arena = sbom->arena;
  const char *id = arena_format(arena, "SPDXRef-%s-%zu", file->weights_of ? "Weights" : "Sample",
                                json_array_size(sbom->packages));
  const char *sha256 = hash_file(arena, arena_format(arena, "%s/%s", folder, file->path));
  if (!sha256)
    return diag_file_error(diag, file->path, "cannot read it back: %s", strerror(errno));
  json_array_append_new(sbom->packages,
                        json_pack("{ss ss ss+ ss sb s[o]}", "SPDXID", id, "name",
                                  basename(file->path), "packageFileName", "./", file->path,
                                  "downloadLocation", "NOASSERTION", "filesAnalyzed", false,
                                  "checksums", checksum("SHA256", sha256)));
  relate(sbom, PROJECT_ID, "DEPENDS_ON", id);
  text_add(&sbom->sha256s, sha256);
  return true;
}

static int compare_strings(const void *a, const void *b) {
  return strcmp(*(const char *const *)a, *(const char *const *)b);
}

// SPDX defines it as the SHA-1 of the files' SHA-1s, in order.
static json_t *verification_code(Sbom *sbom) {
  if (sbom->sha1s.count)
    qsort(sbom->sha1s.items, sbom->sha1s.count, sizeof *sbom->sha1s.items, compare_strings);
  Text joined = {.arena = sbom->arena};
  for (size_t i = 0; i < sbom->sha1s.count; i++)
    text_add(&joined, sbom->sha1s.items[i]);
  json_t *excluded = json_pack("[ss]", "./" PROJECT_SBOM_PATH, "./" PROJECT_RECORD);
  for (size_t i = 0; i < json_array_size(sbom->packages); i++)
    json_array_append(excluded,
                      json_object_get(json_array_get(sbom->packages, i), "packageFileName"));
  return json_pack("{ss so}", "packageVerificationCodeValue",
                   hash_bytes(sbom->arena, &nettle_sha1, text_bytes(&joined)),
                   "packageVerificationCodeExcludedFiles", excluded);
}

// The same project must give the same bytes, so the date is the epoch and the name is a hash.
static json_t *make_document(Sbom *sbom, const char *name) {
  json_array_insert_new(sbom->packages, 0,
                        json_pack("{ss ss ss ss sb so}", "SPDXID", PROJECT_ID, "name", name,
                                  "downloadLocation", "NOASSERTION", "primaryPackagePurpose",
                                  "SOURCE", "filesAnalyzed", true, "packageVerificationCode",
                                  verification_code(sbom)));
  json_t *creation = json_pack("{ss s[s]}", "created", "1970-01-01T00:00:00Z", "creators",
                               "Tool: aoti-package-" AOTP_VERSION);
  return json_pack("{ss ss ss ss ss+ so sO sO sO}", "spdxVersion", "SPDX-2.3", "dataLicense",
                   "CC0-1.0", "SPDXID", "SPDXRef-DOCUMENT", "name", name, "documentNamespace",
                   "https://spdx.org/spdxdocs/aoti-package-",
                   hash_bytes(sbom->arena, &nettle_sha256, text_bytes(&sbom->sha256s)),
                   "creationInfo", creation, "packages", sbom->packages, "files", sbom->files,
                   "relationships", sbom->relationships);
}

static int append_text(const char *data, size_t size, void *text) {
  text_add_bytes(text, data, size);
  return 0;
}

static bool append_document(Sbom *sbom, Project *project, Diag *diag) {
  Text text = {.arena = sbom->arena};
  json_t *document = make_document(sbom, project->name);
  bool ok = json_dump_callback(document, append_text, &text, JSON_INDENT(1)) == 0;
  json_decref(document);
  text_add(&text, "\n");
  PUSH(sbom->arena, &project->files,
       (ProjectFile){.path = PROJECT_SBOM_PATH, .bytes = text_bytes(&text)});
  return ok || diag_file_error(diag, PROJECT_SBOM_PATH, "out of memory");
}

bool project_add_sbom(Arena *arena, const char *folder, Project *project, Diag *diag) {
  Sbom sbom = {arena, json_array(), json_array(), json_array(), .sha256s = {.arena = arena}};
  relate(&sbom, "SPDXRef-DOCUMENT", "DESCRIBES", PROJECT_ID);
  bool ok = true;
  for (size_t i = 0; ok && i < project->files.count; i++) {
    const ProjectFile *file = &project->files.items[i];
    ok = file->weights_of || file->copy_of ? list_data(&sbom, folder, file, diag)
                                           : list_file(&sbom, file, diag);
  }
  ok = ok && append_document(&sbom, project, diag);
  json_decref(sbom.files);
  json_decref(sbom.packages);
  json_decref(sbom.relationships);
  return ok;
}
