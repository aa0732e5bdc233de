// Finds a model's inputs and outputs in a file: by number, by name, or by position.
#include "model-runner.h"

#include <string.h>

aotp_message numbered_name(const char *role, size_t index) {
  aotp_message name;
  explain(&name, "%s%zu", role, index);
  return name;
}

Side input_side(const aotp_signature *signature) {
  return (Side){"input", signature->inputs, signature->input_count};
}

Side output_side(const aotp_signature *signature) {
  return (Side){"output", signature->outputs, signature->output_count};
}

bool has_own_name(Side side, size_t index) {
  return strcmp(side.infos[index].name, numbered_name(side.role, index).text) != 0;
}

static bool is_declared(Side side, const char *name) {
  for (size_t i = 0; i < side.count; i++)
    if (strcmp(side.infos[i].name, name) == 0)
      return true;
  return false;
}

static bool is_numbered(Side side, const char *name) {
  for (size_t i = 0; i < side.count; i++)
    if (strcmp(numbered_name(side.role, i).text, name) == 0)
      return true;
  return false;
}

static bool uses_declared_names(const TensorFile *file, Side side) {
  for (size_t i = 0; i < side.count; i++)
    if (tensor_file_has(file, side.infos[i].name) && !is_numbered(side, side.infos[i].name))
      return true;
  return false;
}

// A tensor goes by its number, as in input0, or else by the name that the model declares, or else
// as numpy.savez calls an argument with no keyword. A model may well call its first input `input1`:
// then the file's other names show which is meant.
static aotp_message name_in_file(const TensorFile *file, Side side, size_t index) {
  aotp_message name = numbered_name(side.role, index);
  if ((is_declared(side, name.text) || !tensor_file_has(file, name.text)) &&
      uses_declared_names(file, side))
    explain(&name, "%s", side.infos[index].name);
  const aotp_message position = numbered_name("arr_", index);
  const bool by_position = !tensor_file_has(file, name.text) &&
                           tensor_file_has(file, position.text) &&
                           !is_declared(side, position.text);
  return by_position ? position : name;
}

static void explain_missing(const TensorFile *file, Side side, size_t index, aotp_message *why) {
  const aotp_message numbered = numbered_name(side.role, index);
  if (file->is_one_array) {
    explain(why, "a .npy file holds one array, and the model has %zu %ss; give a .npz file",
            side.count, side.role);
    return;
  }
  if (has_own_name(side, index))
    explain(why, "it has no tensor named '%s' or '%s'", numbered.text, side.infos[index].name);
  tensor_file_list(file, why);
}

const aotp_tensor *find_model_tensor(TensorFile *file, Side side, size_t index, aotp_message *why) {
  const aotp_message name = name_in_file(file, side, index);
  const aotp_tensor *found = tensor_file_find(file, name.text, why);
  if (!tensor_file_has(file, name.text))
    explain_missing(file, side, index, why);
  if (side.infos[index].dtype == AOTP_COMPLEX128)
    tensor_file_join_pairs(file, found);
  return found;
}

bool has_no_more(const TensorFile *file, Side side, aotp_message *why) {
  const aotp_message next[] = {numbered_name(side.role, side.count),
                               numbered_name("arr_", side.count)};
  for (size_t i = 0; i < sizeof next / sizeof *next; i++)
    if (tensor_file_has(file, next[i].text) && !is_declared(side, next[i].text))
      return explain(why, "it has %s, and the model does not", next[i].text);
  return true;
}
