// The aoti-package command.
#include "compiler/cli/command.h"

#include <locale.h>
#include <signal.h>

int main(int argc, char **argv) {
  setlocale(LC_CTYPE, "C.UTF-8"); // libarchive gives member names in the locale's encoding.
  signal(SIGXFSZ, SIG_IGN);       // A limit on file size is then an error like a full disk.
  return command_run(argc, argv, stdout, stderr);
}
