// The command line.
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include "compiler/backend/project/project.h"
#include "compiler/cli/pipeline.h"
#include "compiler/frontend/checkpoint/match.h"

typedef enum { ACTION_PACKAGE, ACTION_INSPECT, ACTION_WEIGHTS, ACTION_HELP, ACTION_VERSION } Action;

typedef struct {
  Action action;
  const char *package, *output;
  const char *name, *model, *operators; // NULL where not given.
  ProjectOptions project;               // All but its name.
  const char *architectures;            // As given.
  PassOptions passes;                   // All but its stream.
  Strings method_names;                 // Those that --methods lists.
  Strings tunings, checkpoints;
  MatchOptions match;
  bool methods, force, json;
} Options;

// False for wrong usage. Reorders `argv`, and borrows from it.
bool options_parse(Arena *arena, int argc, char **argv, Options *options, Diag *diag);
void options_print_help(FILE *stream);

#endif
