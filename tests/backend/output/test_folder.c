// Breaks an update of the output folder at each of its system calls in turn.
#include "compiler/backend/output/folder.h"
#include "compiler/backend/output/tree.h"
#include "compiler/support/text.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

typedef enum { DISK_FULL = 0, KILLED = SIGKILL, INTERRUPTED = SIGINT } Fault;
enum { UPDATED, FAILED, NOT_REACHED };

static struct {
  int calls_left; // The fault comes when it reaches 0.
  Fault fault;
  bool no_exchange;
} plan = {.calls_left = -1};

static bool fails(void) {
  if (plan.calls_left < 0 || plan.calls_left-- > 0)
    return false;
  if (plan.fault != DISK_FULL)
    raise((int)plan.fault);
  errno = ENOSPC;
  return plan.fault == DISK_FULL;
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define WRAP(type, name, params, args)                                                             \
  type __real_##name params;                                                                       \
  type __wrap_##name params {                                                                      \
    return fails() ? -1 : __real_##name args;                                                      \
  }
// NOLINTEND(bugprone-macro-parentheses)
WRAP(int, linkat, (int a, const char *b, int c, const char *d, int e), (a, b, c, d, e))
WRAP(int, mkdir, (const char *a, mode_t b), (a, b))
WRAP(int, mkdirat, (int a, const char *b, mode_t c), (a, b, c))
WRAP(ssize_t, pwrite, (int a, const void *b, size_t c, off_t d), (a, b, c, d))
WRAP(int, rename, (const char *a, const char *b), (a, b))
WRAP(int, rmdir, (const char *a), (a))
WRAP(int, unlink, (const char *a), (a))

int __real_renameat2(int a, const char *b, int c, const char *d, unsigned e);
int __wrap_renameat2(int a, const char *b, int c, const char *d, unsigned e) {
  errno = EINVAL;
  return plan.no_exchange || fails() ? -1 : __real_renameat2(a, b, c, d, e);
}

// A path, then its text.
static const char *const old_files[] = {
    "CMakeLists.txt", "old", "a/same", "same", "a/changed", "old", "b/c/stale", "old", NULL};
static const char *const new_files[] = {
    "CMakeLists.txt", "new", "a/same", "same", "a/changed", "new", "d/e/added", "new", NULL};

static bool write_project(const char *const *files) {
  Arena arena = {0};
  Diag diag = {0};
  OutputFolder folder;
  bool ok = output_folder_open(&arena, "out", false, &folder, &diag);
  for (; ok && *files; files += 2)
    ok = output_folder_add(&folder, files[0], (Bytes){files[1], strlen(files[1])});
  ok = ok && output_folder_commit(&folder);
  output_folder_close(&folder);
  arena_release(&arena);
  return ok;
}

static bool file_holds(const char *name, const char *want) {
  char path[64], text[16] = "";
  snprintf(path, sizeof path, "out/%s", name);
  FILE *file = fopen(path, "r");
  bool same = file && fgets(text, sizeof text, file) && equal(text, want);
  if (file)
    fclose(file);
  return same;
}

static bool holds(const char *const *files) {
  for (const char *const *at = files; *at; at += 2)
    if (!file_holds(at[0], at[1]))
      return false;
  return access(files == old_files ? "out/d/e/added" : "out/b/c/stale", F_OK) != 0;
}

static bool has_leftovers(void) {
  glob_t found;
  bool any = glob("{.,out}/.aoti-package-*", GLOB_BRACE, NULL, &found) == 0;
  globfree(&found);
  return any;
}

static void start_with_old_project(void) {
  tree_remove("out");
  assert_true(write_project(old_files));
  assert_int_equal(mkdir("out/build", 0777), 0);
  FILE *file = fopen("out/build/mine", "w");
  assert_non_null(file);
  fputs("mine", file);
  fclose(file);
}

static int update_with_fault(Fault fault, int call) {
  pid_t child = fork();
  if (child == 0) {
    signal(SIGINT, SIG_DFL);
    plan.fault = fault;
    plan.calls_left = call;
    bool ok = write_project(new_files);
    _exit(plan.calls_left >= 0 ? NOT_REACHED : ok ? UPDATED : FAILED);
  }
  int status;
  assert_int_equal(waitpid(child, &status, 0), child);
  if (WIFSIGNALED(status))
    assert_int_equal(WTERMSIG(status), fault);
  return WIFSIGNALED(status) ? FAILED : WEXITSTATUS(status);
}

static void check_next_run_recovers(void) {
  assert_true(write_project(new_files));
  assert_true(holds(new_files));
  assert_false(has_leftovers());
}

// Returns how often it left something that is neither project, which must then not be buildable.
static int count_mixtures(Fault fault) {
  int mixtures = 0, call = 0;
  for (int result = FAILED; result != NOT_REACHED; call++) {
    start_with_old_project();
    result = update_with_fault(fault, call);
    assert_true(file_holds("build/mine", "mine"));
    assert_true(result == FAILED || holds(new_files));
    assert_true(fault == KILLED || !has_leftovers());
    if (!holds(old_files) && !holds(new_files)) {
      mixtures++;
      assert_int_not_equal(access("out/CMakeLists.txt", F_OK), 0);
    }
    check_next_run_recovers();
  }
  assert_true(call > 20);
  return mixtures;
}

static void test_old_or_new(void **state) {
  (void)state;
  assert_int_equal(mkdir("a", 0777) | mkdir("b", 0777), 0);
  if (renameat2(AT_FDCWD, "a", AT_FDCWD, "b", RENAME_EXCHANGE) != 0)
    skip();
  assert_int_equal(count_mixtures(DISK_FULL), 0);
  assert_int_equal(count_mixtures(KILLED), 0);
  assert_int_equal(count_mixtures(INTERRUPTED), 0);
}

static void test_where_folders_cannot_be_exchanged(void **state) {
  (void)state;
  plan.no_exchange = true;
  assert_int_equal(count_mixtures(INTERRUPTED), 0);
  assert_true(count_mixtures(KILLED) > 0);
  assert_true(count_mixtures(DISK_FULL) > 0);
  plan.no_exchange = false;
}

static void test_a_first_project_is_whole_or_absent(void **state) {
  (void)state;
  for (int call = 0, result = FAILED; result != NOT_REACHED; call++)
    for (int killed = 0; killed < 2; killed++) {
      tree_remove("out");
      result = update_with_fault(killed ? KILLED : DISK_FULL, call);
      assert_true(result == FAILED ? access("out", F_OK) != 0 : holds(new_files));
      check_next_run_recovers();
    }
}

int main(void) {
  char scratch[] = P_tmpdir "/aotp-folder-XXXXXX";
  if (!mkdtemp(scratch) || chdir(scratch) != 0)
    return 1;
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(test_old_or_new),
      cmocka_unit_test(test_where_folders_cannot_be_exchanged),
      cmocka_unit_test(test_a_first_project_is_whole_or_absent),
  };
  int failures = cmocka_run_group_tests(tests, NULL, NULL);
  tree_remove(scratch);
  return failures;
}
