#include "compiler/cli/options.h"

#include "compiler/support/text.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
  ARCH = 256,
  NAME,
  MODEL,
  METHODS,
  OPERATORS,
  WEIGHTS,
  EXECUTABLE,
  FORCE,
  DISABLE,
  BOUND,
  KEEP,
  WRITE_ONLY,
  TUNING,
  RENAME,
  IGNORE,
  JSON,
  IR,
  VERSION
};

static const struct option long_options[] = {
    {"output", required_argument, NULL, 'o'},
    {"arch", required_argument, NULL, ARCH},
    {"name", required_argument, NULL, NAME},
    {"model", required_argument, NULL, MODEL},
    {"methods", optional_argument, NULL, METHODS},
    {"operators", required_argument, NULL, OPERATORS},
    {"weights", required_argument, NULL, WEIGHTS},
    {"executable", no_argument, NULL, EXECUTABLE},
    {"force", no_argument, NULL, FORCE},
    {"disable", required_argument, NULL, DISABLE},
    {"bound", required_argument, NULL, BOUND},
    {"keep", required_argument, NULL, KEEP},
    {"write-only", required_argument, NULL, WRITE_ONLY},
    {"tuning", required_argument, NULL, TUNING},
    {"rename", required_argument, NULL, RENAME},
    {"ignore", required_argument, NULL, IGNORE},
    {"json", no_argument, NULL, JSON},
    {"ir", optional_argument, NULL, IR},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, VERSION},
    {0},
};

// Breaks a list after its commas, into lines of the help's right column.
static const char *help_list(Arena *arena, const char *list) {
  enum { INDENT = 24, WIDTH = 80 };
  Text lines = {.arena = arena};
  size_t column = WIDTH;
  for (size_t size; *list; list += size + (list[size] == ' ')) {
    size = strcspn(list, ",");
    size += list[size] == ',';
    const bool fits = column + 1 + size <= WIDTH;
    text_format(&lines, "%s%*s%.*s", fits || !lines.size ? "" : "\n", fits ? 1 : INDENT, "",
                (int)size, list);
    column = (fits ? column + 1 : INDENT) + size;
  }
  return text_string(&lines);
}

void options_print_help(FILE *stream) {
  Arena arena = {0};
  fprintf(stream,
          "Usage: aoti-package PACKAGE -o DIR [OPTION]...\n"
          "       aoti-package inspect PACKAGE [--json | --ir[=PASS]] [--model NAME]\n"
          "       aoti-package weights PACKAGE CHECKPOINT... -o FILE [--model NAME]\n"
          "\n"
          "Turns a PyTorch AOTInductor package, or a package of C and PTX, into a CMake\n"
          "project that needs only libc and the GPU driver. PACKAGE is a .pt2 or other zip\n"
          "file, a tar archive or a folder. 'inspect' describes it and writes nothing.\n"
          "'weights' makes a weights file from a retrained state_dict in safetensors files.\n"
          "\n"
          "  -o, --output DIR      where to write the project\n"
          "      --arch LIST       the GPUs to build for, such as 80,87,90 or all\n"
          "                        (default: what the kernels were written for)\n"
          "      --name NAME       of the library and its functions\n"
          "                        (default: the manifest's, or PACKAGE's stem)\n"
          "      --model NAME      take one model of several\n"
          "      --methods[=LIST]  join the models, or those listed, as the methods of one\n"
          "                        library with one copy of the weights and one state\n"
          "      --operators DIR   C and PTX for the model's torch.library operators\n"
          "      --weights embed   put the weights in the library (default up to %" PRIu64 " MiB)\n"
          "      --weights file    keep them in a file that can be replaced\n"
          "      --tuning FILE     use the kernels that 'NAME-run --tune' found fastest\n"
          "      --executable      build the main function of a C package into a program\n"
          "      --force           write into a folder that holds other files\n"
          "      --bound [SIZE=]N  the most that a size which depends on data may be, or\n"
          "                        all of them; 'inspect' lists them\n"
          "      --keep NAME       add an intermediate value as an output, or all that a\n"
          "                        pattern matches; 'inspect' lists them\n"
          "      --disable LIST    turn off optimisations, to find a fault:\n"
          "%s\n"
          "      --write-only NAME accept state that the model sets and never reads\n"
          "      --rename OLD=NEW  with weights: read the model's NEW... from OLD...\n"
          "      --ignore NAME     with weights: pass over the tensors that this matches\n"
          "      --json            with inspect: print JSON\n"
          "      --ir[=PASS]       with inspect: print the IR after the last pass, or after\n"
          "%s\n"
          "  -h, --help            print this\n"
          "      --version         print the version\n"
          "\n"
          "Exit status: 0 done, 1 refused or failed, 2 wrong usage.\n",
          PROJECT_EMBED_DEFAULT_BYTES / MIB,
          help_list(&arena, arena_format(&arena, "%s, tf32", pass_names(&arena, true))),
          help_list(&arena, pass_names(&arena, false)));
  arena_release(&arena);
}

// list: name ((',' | ';' | ' ') name)*
static void split_list(Arena *arena, const char *list, Strings *names) {
  char *rest = arena_copy(arena, list, strlen(list));
  for (const char *name; (name = strsep(&rest, ",; "));)
    if (*name)
      PUSH(arena, names, name);
}

static bool parse_disabled(Arena *arena, const char *list, Options *options, Diag *diag) {
  Strings names = {0};
  split_list(arena, list, &names);
  for (size_t i = 0; i < names.count; i++) {
    const char *name = names.items[i];
    if (!strcasecmp(name, "tf32"))
      options->passes.exact_float32 = true;
    else if (pass_named(name, true))
      options->passes.disabled |= pass_named(name, true);
    else
      return diag_error(diag, NOWHERE, "--disable does not know '%s'; it takes %s, tf32", name,
                        pass_names(arena, true));
  }
  return true;
}

// bound: (name '=')? digit+
static bool parse_bound(Arena *arena, const char *text, Options *options, Diag *diag) {
  const char *equals = strchr(text, '='), *digits = equals ? equals + 1 : text;
  char *end;
  Bound bound = {.name = equals ? arena_copy(arena, text, (size_t)(equals - text)) : NULL,
                 .value = strtoll(digits, &end, 10)};
  PUSH(arena, &options->passes.bounds, bound);
  return (end > digits && !*end && bound.value >= 0 && bound.value <= MAX_BOUND) ||
         diag_error(diag, NOWHERE, "--bound takes a count, such as 300 or u0=300, not '%s'", text);
}

// rename: name? '=' name?
static bool parse_rename(Arena *arena, const char *text, Options *options, Diag *diag) {
  const char *equals = strchr(text, '=');
  if (!equals)
    return diag_error(diag, NOWHERE, "--rename takes OLD=NEW, such as backbone.=net., not '%s'",
                      text);
  PUSH(arena, &options->match.renames,
       (Rename){arena_copy(arena, text, (size_t)(equals - text)), equals + 1});
  return true;
}

static bool parse_weights(const char *mode, Options *options, Diag *diag) {
  options->project.weights = equal(mode, "embed") ? WEIGHTS_EMBED : WEIGHTS_FILE;
  return equal(mode, "embed") || equal(mode, "file") ||
         diag_error(diag, NOWHERE, "--weights takes 'embed' or 'file', not '%s'", mode);
}

static const char *option_name(int option) {
  const struct option *at = long_options;
  while (at->name && at->val != option)
    at++;
  return at->name;
}

static bool take_option(Arena *arena, int option, const char *value, Options *options, Diag *diag) {
  if (value && !*value)
    return diag_error(diag, NOWHERE, "--%s needs a value", option_name(option));
  const char *before = options->architectures;
  switch (option) {
  case 'o':
    options->output = value;
    break;
  case ARCH:
    options->architectures = before ? arena_format(arena, "%s,%s", before, value) : value;
    break;
  case NAME:
    options->name = value;
    break;
  case MODEL:
    options->model = value;
    break;
  case METHODS:
    options->methods = true;
    split_list(arena, value ? value : "", &options->method_names);
    break;
  case OPERATORS:
    if (options->operators)
      return diag_error(diag, NOWHERE, "give --operators once; one folder can hold them all");
    options->operators = value;
    break;
  case WEIGHTS:
    return value && parse_weights(value, options, diag);
  case BOUND:
    return value && parse_bound(arena, value, options, diag);
  case DISABLE:
    return value && parse_disabled(arena, value, options, diag);
  case KEEP:
    PUSH(arena, &options->passes.keeps, (Keep){.pattern = value});
    break;
  case WRITE_ONLY:
    PUSH(arena, &options->passes.write_only, value);
    break;
  case TUNING:
    PUSH(arena, &options->tunings, value);
    break;
  case RENAME:
    return value && parse_rename(arena, value, options, diag);
  case IGNORE:
    PUSH(arena, &options->match.ignored, value);
    break;
  case EXECUTABLE:
    options->project.executable = true;
    break;
  case FORCE:
    options->force = true;
    break;
  case IR:
    options->passes.printed |= pass_named(value, false);
    return pass_named(value, false) ||
           diag_error(diag, NOWHERE, "--ir does not know the pass '%s'; it takes %s", value,
                      pass_names(arena, false));
  case JSON:
    options->json = true;
    break;
  default:
    options->action = option == VERSION ? ACTION_VERSION : ACTION_HELP;
  }
  return true;
}

static bool refuse_option(int option, const char *word, Diag *diag) {
  if (option == ':')
    return diag_error(diag, NOWHERE, "%s needs a value", word);
  if (optopt && option_name(optopt))
    return diag_error(diag, NOWHERE, "--%s takes no value", option_name(optopt));
  if (optopt)
    return diag_error(diag, NOWHERE, "there is no option -%c", optopt);
  return diag_error(diag, NOWHERE, "there is no option %s", word);
}

static bool take_operands(char **operands, int count, Options *options, Diag *diag) {
  // A package may be called "weights", and is then the only operand.
  if (count > 0 &&
      (equal(operands[0], "inspect") || (equal(operands[0], "weights") && count > 1))) {
    options->action = equal(operands[0], "inspect") ? ACTION_INSPECT : ACTION_WEIGHTS;
    operands++;
    count--;
  }
  if (options->action == ACTION_WEIGHTS) {
    options->checkpoints = (Strings){(const char **)operands + 1, (size_t)count - 1, 0};
    count = 1;
  }
  if (count == 0 || !*operands[0])
    return diag_error(diag, NOWHERE, "give a PACKAGE: a .pt2 file, another archive or a folder");
  if (count > 1)
    return diag_error(diag, NOWHERE, "give one PACKAGE, not both '%s' and '%s'%s", operands[0],
                      operands[1],
                      options->methods ? "; a list of methods follows --methods=" : "");
  options->package = operands[0];
  return true;
}

static bool check_weights_options(const Options *options, Diag *diag) {
  const ProjectOptions *project = &options->project;
  if (!options->checkpoints.count)
    return diag_error(diag, NOWHERE, "give a CHECKPOINT after the PACKAGE: a .safetensors file");
  if (options->force || options->architectures || project->executable ||
      project->weights != WEIGHTS_BY_SIZE)
    return diag_error(diag, NOWHERE,
                      "weights writes no project, so it takes none of --arch, --weights, "
                      "--executable and --force");
  return options->output || diag_error(diag, NOWHERE, "give -o FILE, the weights file to write");
}

static bool check_options(Arena *arena, Options *options, Diag *diag) {
  const ProjectOptions *project = &options->project;
  if (options->methods && options->model)
    return diag_error(diag, NOWHERE,
                      "give --model or --methods, not both; --methods=A,B takes some");
  if (options->passes.printed && (options->action != ACTION_INSPECT || options->json))
    return diag_error(diag, NOWHERE,
                      "--ir goes with 'aoti-package inspect PACKAGE', and not with --json");
  if (options->action != ACTION_WEIGHTS &&
      (options->match.renames.count || options->match.ignored.count))
    return diag_error(diag, NOWHERE, "--rename and --ignore go with 'aoti-package weights'");
  if (options->action != ACTION_PACKAGE && options->tunings.count)
    return diag_error(diag, NOWHERE, "--tuning goes with 'aoti-package PACKAGE -o DIR'");
  if (options->action == ACTION_INSPECT)
    return !(options->output || options->force || options->architectures || project->executable ||
             project->weights != WEIGHTS_BY_SIZE) ||
           diag_error(diag, NOWHERE,
                      "inspect writes no project, so it takes none of -o, --arch, --weights, "
                      "--executable and --force");
  if (options->json)
    return diag_error(diag, NOWHERE, "--json goes with 'aoti-package inspect PACKAGE'");
  if (options->action == ACTION_WEIGHTS)
    return check_weights_options(options, diag);
  if (!options->output)
    return diag_error(diag, NOWHERE, "give -o DIR, the folder to write the project to");
  return !options->architectures ||
         architectures_parse(arena, options->architectures, &options->project.architectures, diag);
}

bool options_parse(Arena *arena, int argc, char **argv, Options *options, Diag *diag) {
  *options = (Options){0};
  optind = 0; // Starts getopt afresh.
  for (int option; (option = getopt_long(argc, argv, ":o:h", long_options, NULL)) != -1;) {
    if (option == '?' || option == ':')
      return refuse_option(option, argv[optind - 1], diag);
    if (!take_option(arena, option, optarg, options, diag))
      return false;
    if (options->action != ACTION_PACKAGE)
      return true;
  }
  return take_operands(argv + optind, argc - optind, options, diag) &&
         check_options(arena, options, diag);
}
