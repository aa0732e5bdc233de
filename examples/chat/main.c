// Answers each line of standard input, with the language model that export.py exports.
#include "smol.h"
#include "template.inc"

#include <llama.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_ANSWER = 256, LONGEST_PIECE = 256 };

typedef struct {
  const struct llama_vocab *vocabulary;
  smol_instance *prefill, *decode; // Two methods, on one cache.
  int32_t filled;                  // Tokens in that cache.
} Chat;

// Adds the tokens to the cache, and gives the likeliest next one.
static bool feed(Chat *chat, int32_t *tokens, int32_t count, int32_t *next) {
  smol_instance *method = count > 1 ? chat->prefill : chat->decode;
  const aotp_tensor input = {.data = tokens, .dtype = AOTP_INT32, .rank = 1, .shape = {count}};
  const aotp_tensor output = {.data = next, .dtype = AOTP_INT32, .rank = 1, .shape = {1}};
  chat->filled += count;
  if (smol_run_host(method, &input, 1, &output, 1) == AOTP_OK)
    return true;
  fprintf(stderr, "%s\n", smol_error(method));
  return false;
}

// Returns the count of tokens, or a negative number if they leave no room for an answer.
static int32_t tokenise(const Chat *chat, const char *line, int32_t *tokens) {
  static char text[LONGEST * 16];
  const int32_t room = LONGEST - LONGEST_ANSWER - chat->filled;
  const int size = snprintf(text, sizeof text, "%s%s%s", chat->filled ? BEFORE_LATER : BEFORE_FIRST,
                            line, AFTER);
  if (room <= 0 || size < 0 || (size_t)size >= sizeof text)
    return -1;
  return llama_tokenize(chat->vocabulary, text, size, tokens, room, false, true);
}

static bool answer(Chat *chat, const char *line) {
  int32_t tokens[LONGEST], next, count = tokenise(chat, line, tokens);
  if (count < 0 && chat->filled) {
    fprintf(stderr, "The conversation is full, and starts again.\n");
    chat->filled = 0;
    if (smol_reset(chat->prefill, NULL) != AOTP_OK) {
      fprintf(stderr, "%s\n", smol_error(chat->prefill));
      return false;
    }
    count = tokenise(chat, line, tokens);
  }
  if (count < 0) {
    fprintf(stderr, "That line is too long for the model's %d tokens.\n", LONGEST);
    return true;
  }
  for (int said = 0; feed(chat, tokens, count, &next); said++) {
    if (next == llama_vocab_eos(chat->vocabulary) || said == LONGEST_ANSWER)
      return putchar('\n') != EOF && fflush(stdout) == 0;
    char piece[LONGEST_PIECE];
    const int32_t size =
        llama_token_to_piece(chat->vocabulary, next, piece, sizeof piece, 0, false);
    printf("%.*s", size < 0 ? 0 : size, piece);
    fflush(stdout);
    tokens[0] = next;
    count = 1;
  }
  return false;
}

static bool converse(Chat *chat) {
  char *line = NULL;
  size_t room = 0;
  bool ok = true;
  while (ok && fputs("> ", stderr) != EOF && getline(&line, &room, stdin) > 0) {
    line[strcspn(line, "\r\n")] = '\0';
    ok = answer(chat, line);
  }
  free(line);
  return ok;
}

static void log_errors(enum ggml_log_level level, const char *text, void *stream) {
  if (level == GGML_LOG_LEVEL_ERROR)
    fputs(text, stream);
}

int main(int argc, char **argv) {
  if (argc != 2) {
    fprintf(stderr, "Usage: %s VOCABULARY.gguf\n", argv[0]);
    return 2;
  }
  llama_log_set(log_errors, stderr);
  struct llama_model_params options = llama_model_default_params();
  options.vocab_only = true;
  struct llama_model *tokeniser = llama_model_load_from_file(argv[1], options);
  if (!tokeniser)
    return 1;

  Chat chat = {.vocabulary = llama_model_get_vocab(tokeniser)};
  smol_model *model = NULL;
  aotp_status status = smol_load(NULL, &model);
  if (status == AOTP_OK)
    status = smol_create(model, NULL, &chat.prefill);
  if (status == AOTP_OK)
    chat.decode = smol_method(chat.prefill, "decode");
  else
    fprintf(stderr, "%s\n", chat.prefill ? smol_error(chat.prefill) : smol_model_error(model));
  const bool ok = status == AOTP_OK && converse(&chat);
  smol_destroy(chat.prefill);
  smol_unload(model);
  llama_model_free(tokeniser);
  return !ok;
}
