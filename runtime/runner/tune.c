// --tune: finds the fastest variant of a built-in kernel for each piece of work, such as a product
// of one shape. It times whole runs, as a kernel's neighbours and the cache change what it takes.
#include "model-runner.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

// Variants take turns, so that a drifting clock favours none. One that is slower than the usual
// variant in more rounds than noise explains is dropped.
enum { ROUNDS = 7, MOST_LOSSES = 1, RUNS_PER_TURN = 5 };
#define LEAST_GAIN 0.001 // Of a whole run.

typedef struct {
  char *name;
  double gains_us[ROUNDS];
  int losses;
} Variant;

typedef struct Work {
  char *text;
  Variant *variants;
  size_t count, usual, chosen;
  double gain_us;
  struct Work *next;
} Work;

struct Tuning {
  Work *works;
  bool takes_notes; // Otherwise the chooser changes nothing, and threads may share it.
};

static char *copy_text(const char *text) {
  return memcpy(allocate(strlen(text) + 1, 1), text, strlen(text) + 1);
}

static Work *note_work(const char *text, const char *const *names, size_t count, size_t usual) {
  Work *work = allocate(1, sizeof *work);
  *work = (Work){copy_text(text), allocate(count, sizeof(Variant)), count, usual, usual, 0, NULL};
  for (size_t i = 0; i < count; i++)
    work->variants[i].name = copy_text(names[i]);
  return work;
}

static size_t pick_variant(void *user, const char *text, const char *const *names, size_t count,
                           size_t usual) {
  Tuning *tuning = user;
  Work **link = &tuning->works;
  while (*link && strcmp((*link)->text, text) != 0)
    link = &(*link)->next;
  if (!*link && tuning->takes_notes && count > 1)
    *link = note_work(text, names, count, usual);
  for (size_t i = 0; *link && i < count; i++)
    if (strcmp(names[i], (*link)->variants[(*link)->chosen].name) == 0)
      return i;
  return usual;
}

bool apply_tuning(Instance *instance, Tuning *tuning) {
  return !tuning || succeeded(instance, aotp_added.choose(instance, pick_variant, tuning));
}

// ---- Searching ----

// The first run builds a graph.
static bool time_turn(const Rig *rig, Tuning *tuning, double *microseconds) {
  double samples[1 + RUNS_PER_TURN];
  bool ok = apply_tuning(rig->instance, tuning);
  for (size_t i = 0; ok && i <= RUNS_PER_TURN; i++)
    ok = rig_time_once(rig, &samples[i]);
  *microseconds = ok ? median_of(samples + 1, RUNS_PER_TURN) * 1e3 : 0;
  return ok;
}

static bool is_in_the_race(const Work *work, size_t index) {
  return index != work->usual && work->variants[index].losses <= MOST_LOSSES;
}

static bool play_round(const Rig *rig, Tuning *tuning, Work *work, int number) {
  double usual_us = 0, us;
  for (size_t i = 0; i < work->count; i++) {
    if (!is_in_the_race(work, i))
      continue;
    work->chosen = work->usual;
    if (usual_us == 0 && !time_turn(rig, tuning, &usual_us))
      return false;
    work->chosen = i;
    if (!time_turn(rig, tuning, &us))
      return complain("that was in %s = %s", work->text, work->variants[i].name);
    work->variants[i].gains_us[number] = usual_us - us;
    work->variants[i].losses += usual_us - us < LEAST_GAIN * usual_us;
  }
  return true;
}

static void print_choice(FILE *file, const Work *work) {
  if (work->chosen != work->usual)
    fprintf(file, "# A run is %.1f us faster than with %s.\n", work->gain_us,
            work->variants[work->usual].name);
  fprintf(file, "%s = %s\n", work->text, work->variants[work->chosen].name);
}

static bool settle_work(const Rig *rig, Tuning *tuning, Work *work) {
  for (int number = 0; number < ROUNDS; number++)
    if (!play_round(rig, tuning, work, number))
      return false;
  work->chosen = work->usual;
  for (size_t i = 0; i < work->count; i++) {
    const double gain_us =
        is_in_the_race(work, i) ? median_of(work->variants[i].gains_us, ROUNDS) : 0;
    if (gain_us > work->gain_us) {
      work->gain_us = gain_us;
      work->chosen = i;
    }
  }
  print_choice(stdout, work);
  fflush(stdout);
  return true;
}

// Work that an earlier input had is settled already.
static bool search_for(Model *model, const Options *options, const Run *run) {
  Tuning *tuning = options->tuning;
  Work **fresh = &tuning->works;
  while (*fresh)
    fresh = &(*fresh)->next;
  Rig rig;
  double before_us, after_us;
  tuning->takes_notes = true;
  bool ok = rig_set_up(&rig, model, options, run) && rig_time_once(&rig, &before_us);
  tuning->takes_notes = false;
  if (ok && *fresh) {
    ok = rig_time_median(&rig, &before_us);
    for (Work *work = *fresh; ok && work; work = work->next)
      ok = settle_work(&rig, tuning, work);
    ok = ok && apply_tuning(rig.instance, tuning) && rig_time_median(&rig, &after_us);
    if (ok)
      printf("untuned_us=%.2f tuned_us=%.2f\n", before_us, after_us);
  }
  rig_take_down(&rig);
  return ok;
}

bool search_variants(Model *model, Options *options) {
  options->tuning = allocate(1, sizeof(Tuning));
  bool ok = true;
  for (size_t i = 0; ok && i < options->run_count; i++)
    ok = search_for(model, options, &options->runs[i]);
  if (ok && !options->tuning->works)
    printf("No step of these runs has variants to choose from.\n");
  return ok;
}

// ---- The file ----

bool write_tuning(const Tuning *tuning, const char *path) {
  FILE *file = fopen(path, "w");
  if (!file)
    return complain("%s: %s", path, strerror(errno));
  fprintf(file, "aoti-package tuning 1 %016" PRIx64 "\n", aotp_added.identity());
  for (const Work *work = tuning->works; work; work = work->next)
    print_choice(file, work);
  const bool written = !ferror(file);
  return (fclose(file) == 0 && written) || complain("%s: %s", path, strerror(errno));
}

void forget_tuning(Tuning *tuning) {
  for (Work *work = tuning ? tuning->works : NULL, *next; work; work = next) {
    next = work->next;
    for (size_t i = 0; i < work->count; i++)
      free(work->variants[i].name);
    free(work->variants);
    free(work->text);
    free(work);
  }
  free(tuning);
}
