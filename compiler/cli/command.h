// Runs the stages for one command line.
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include <stdio.h>

enum { EXIT_DONE = 0, EXIT_REFUSED = 1, EXIT_USAGE = 2 };

// Results go to `out`; errors, notes and progress to `err`. Returns the exit status.
int command_run(int argc, char **argv, FILE *out, FILE *err);

#endif
