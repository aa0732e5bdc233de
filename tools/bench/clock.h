// The clock of the two reference programs. Compiles as C and as C++.
#ifndef BENCH_CLOCK_H
#define BENCH_CLOCK_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

// Milliseconds since the kernel made this process, so loading its libraries counts; negative if
// that is unknown. The kernel keeps the start in clock ticks, usually of 10 ms.
static inline double process_age_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_BOOTTIME, &now);
  FILE *file = fopen("/proc/self/stat", "r");
  if (!file)
    return -1;
  char line[1024];
  const char *field = fgets(line, sizeof line, file) ? strrchr(line, ')') : NULL;
  fclose(file);
  // The program's name, in parentheses, is field 2; the start time is field 22.
  for (int number = 2; field && number < 22; number++)
    field = strchr(field + 1, ' ');
  if (!field)
    return -1;
  const double ticks = strtod(field, NULL);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6 -
         ticks * 1e3 / (double)sysconf(_SC_CLK_TCK);
}

#endif
