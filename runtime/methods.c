// What a program tells of itself: its methods, metadata and identity.
#include "runtime/methods.h"

#include "runtime/api.h"

#include <stdio.h>
#include <string.h>

size_t aotp_method_count(const aotp_program *program) {
  return program->method_count ? program->method_count : 1;
}

aotp_method_info aotp_method_at(const aotp_program *program, size_t index) {
  if (!program->method_count)
    return (aotp_method_info){"forward",           program->signature,       program->shapes,
                              program->size_count, program->workspace_bytes, program->run};
  aotp_method_info method = program->methods[index];
  method.signature.name = method.name;
  return method;
}

const char *aotp_program_method_name(const aotp_program *program, size_t index) {
  return index < aotp_method_count(program) ? aotp_method_at(program, index).name : NULL;
}

size_t aotp_method_find(const aotp_program *program, const char *name, aotp_message *why) {
  const size_t count = aotp_method_count(program);
  for (size_t i = 0; i < count; i++)
    if (!name || strcmp(name, aotp_program_method_name(program, i)) == 0)
      return i;
  if (why)
    snprintf(why->text, sizeof why->text, "%s has no method '%s'", program->signature.name, name);
  for (size_t i = 0; why && i < count; i++) {
    const size_t used = strlen(why->text);
    snprintf(why->text + used, sizeof why->text - used, "%s%s", i ? ", " : "; it has ",
             aotp_program_method_name(program, i));
  }
  return count;
}

const aotp_signature *aotp_program_method_describe(const aotp_program *program,
                                                   const char *method) {
  const size_t index = aotp_method_find(program, method, NULL);
  return index == 0                      ? &program->signature
         : index < program->method_count ? &program->methods[index].signature
                                         : NULL;
}

const char *aotp_program_metadata(const aotp_program *program, const char *key) {
  for (size_t i = 0; key && i < program->metadata_count; i++)
    if (strcmp(program->metadata[i].key, key) == 0)
      return program->metadata[i].value;
  return NULL;
}

const char *aotp_program_metadata_key(const aotp_program *program, size_t index) {
  return index < program->metadata_count ? program->metadata[index].key : NULL;
}

uint64_t aotp_program_identity(const aotp_program *program) {
  return program->identity_2 ? program->identity_2 : program->identity;
}
