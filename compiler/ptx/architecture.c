#include "compiler/ptx/architecture.h"

#include "compiler/support/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define KIB 1024
#define SEPARATORS ",; \t\n"

const Gpu gpus[] = {
    {75, 64 * KIB, "T4, RTX 20"},   {80, 163 * KIB, "A100"},      {86, 99 * KIB, "A10, RTX 30"},
    {87, 163 * KIB, "Jetson Orin"}, {89, 99 * KIB, "L4, RTX 40"}, {90, 227 * KIB, "H100, H200"},
    {100, 227 * KIB, "B200"},       {103, 227 * KIB, "B300"},     {110, 227 * KIB, "Jetson Thor"},
    {120, 99 * KIB, "RTX 50"},      {121, 99 * KIB, "DGX Spark"},
};
const size_t gpu_count = COUNT(gpus);

// Known when named, but left out of tables: those that CUDA 13 dropped, and two rare ones.
static const Gpu other_gpus[] = {
    {50, 48 * KIB, "Maxwell"},     {52, 48 * KIB, "Maxwell"},
    {53, 48 * KIB, "Jetson Nano"}, {60, 48 * KIB, "P100"},
    {61, 48 * KIB, "Pascal"},      {62, 48 * KIB, "Jetson TX2"},
    {70, 96 * KIB, "V100"},        {72, 96 * KIB, "Jetson Xavier"},
    {88, 99 * KIB, "Ampere"},      {101, 227 * KIB, "Jetson Thor under CUDA 12"},
};

const Gpu *gpu_find(int number) {
  for (size_t i = 0; i < COUNT(gpus); i++)
    if (gpus[i].number == number)
      return &gpus[i];
  for (size_t i = 0; i < COUNT(other_gpus); i++)
    if (other_gpus[i].number == number)
      return &other_gpus[i];
  return NULL;
}

static int architecture_order(Architecture architecture) {
  return architecture.number * 256 + architecture.suffix;
}

void architectures_add(Arena *arena, Architectures *architectures, Architecture added) {
  size_t at = 0, count = architectures->list.count;
  while (at < count &&
         architecture_order(architectures->list.items[at]) < architecture_order(added))
    at++;
  if (at < count &&
      architecture_order(architectures->list.items[at]) == architecture_order(added)) {
    architectures->list.items[at].code |= added.code;
    architectures->list.items[at].ptx |= added.ptx;
    return;
  }
  PUSH(arena, &architectures->list, added);
  Architecture *items = architectures->list.items;
  memmove(items + at + 1, items + at, (count - at) * sizeof *items);
  items[at] = added;
}

static bool take(const char **at, const char *prefix) {
  bool found = starts_with(*at, prefix);
  *at += found ? strlen(prefix) : 0;
  return found;
}

// [sm_ | compute_] (87 | 8.7) [a | f] [-real | -virtual]
static bool parse_one(const char *at, Architecture *result) {
  *result = (Architecture){.code = !take(&at, "compute_"), .ptx = true};
  if (result->code)
    take(&at, "sm_");
  size_t digits = strspn(at, "0123456789");
  if (!digits || digits > 3 || *at == '0')
    return false;
  result->number = (int)strtol(at, NULL, 10);
  at += digits;
  if (digits < 3 && at[0] == '.' && isdigit((unsigned char)at[1])) {
    result->number = result->number * 10 + at[1] - '0';
    at += 2;
  }
  if (*at == 'a' || *at == 'f')
    result->suffix = *at++;
  if (take(&at, "-virtual"))
    result->code = false;
  else if (result->code && take(&at, "-real"))
    result->ptx = false;
  return !*at && result->number >= 10;
}

// A number past the last that is known may be a GPU newer than this tool; ptxas will say.
static bool architecture_exists(Architecture architecture) {
  int oldest = architecture.suffix == 'f' ? 100 : architecture.suffix == 'a' ? 90 : 0;
  return architecture.number >= oldest &&
         (gpu_find(architecture.number) || architecture.number > 100);
}

static bool parse_keyword(Arena *arena, const char *word, Architectures *result) {
  if (!equal(word, "all") && !equal(word, "all-major"))
    return equal(word, "off");
  result->keyword = word;
  for (size_t i = 0; i < gpu_count; i++) // An Orin runs no other GPU's machine code.
    if (equal(word, "all") || i == 0 || gpus[i].number == 87 || gpus[i].number % 10 == 0)
      architectures_add(arena, result, (Architecture){gpus[i].number, .code = true});
  return true;
}

bool architectures_parse(Arena *arena, const char *text, Architectures *result, Diag *diag) {
  *result = (Architectures){0};
  char *lower = arena_copy(arena, text, strlen(text));
  for (char *at = lower; *at; at++)
    *at = (char)tolower((unsigned char)*at);
  Strings words = {0};
  for (char *rest, *word = strtok_r(lower, SEPARATORS, &rest); word;
       word = strtok_r(NULL, SEPARATORS, &rest))
    PUSH(arena, &words, word);
  if (!words.count)
    return diag_error(diag, NOWHERE, "the list of architectures is empty; give one such as 80,87");
  if (words.count == 1 && parse_keyword(arena, words.items[0], result))
    return true;
  for (size_t i = 0; i < words.count; i++) {
    Architecture architecture;
    if (!parse_one(words.items[i], &architecture) || !architecture_exists(architecture))
      return diag_error(diag, NOWHERE,
                        "'%.40s' is not a GPU architecture; write 87, sm_87, 8.7, 90a, 87-real or "
                        "80-virtual, or all or all-major alone",
                        arena_format(arena, "%.*s", (int)strlen(words.items[i]),
                                     text + (words.items[i] - lower)));
    architectures_add(arena, result, architecture);
  }
  return true;
}

const char *architecture_name(Arena *arena, Architecture architecture) {
  const char suffix[] = {architecture.suffix, '\0'};
  return arena_format(arena, "%d%s", architecture.number, suffix);
}

const char *architectures_text(Arena *arena, const Architectures *architectures) {
  if (architectures->keyword)
    return architectures->keyword;
  Text text = {.arena = arena};
  for (size_t i = 0; i < architectures->list.count; i++) {
    Architecture item = architectures->list.items[i];
    const char *form = !item.code ? "-virtual" : item.ptx ? "" : "-real";
    text_format(&text, "%s%s%s", i ? ";" : "", architecture_name(arena, item), form);
  }
  return text_string(&text);
}
