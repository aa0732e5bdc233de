// The runner's command line.
#include "model-runner.h"

#include <errno.h>
#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_THREADS 1024

static const char help[] =
    "Runs the model on the GPU. Each --input starts a run, all on one instance. The files hold\n"
    "tensors named as the model names them, or input0, input1, ... and output0, output1, ...\n"
    "\n"
    "  --input FILE     the inputs of a run, as safetensors, .npz or .npy\n"
    "  --method M       the method that the inputs after it go to (the first)\n"
    "  --output FILE    write that run's outputs there, as safetensors\n"
    "  --named          write them under the model's names instead of output0, output1, ...\n"
    "  --expect FILE    compare that run's outputs with these\n"
    "  --kept N         for the inputs after it, compare all but the last N outputs\n"
    "  --written FILE   compare the inputs that the model writes, after that run, with these\n"
    "  --tolerance T    the largest |got - want| / |want| that passes (0.0001); integers and\n"
    "                   booleans must be equal, and NaN never passes\n"
    "  --max-error T    the same, for that run alone\n"
    "  --save-state FILE     write the model's state there after that run\n"
    "  --restore-state FILE  go back to that state before the next run\n"
    "  --update-weights FILE take those weights before the next run, and keep the state\n"
    "  --repeat N       do all runs N times from fresh state, and require the same bits\n"
    "  --seed N         start the model's random numbers from this seed\n"
    "  --bench          print first_output_ms, from the start of the process, and run_us, the\n"
    "                   median of a run and its wait, with the first inputs on the GPU\n"
    "  --threads N      with --bench, print runs_per_second for N threads, an instance each\n"
    "  --profile        print the GPU time of each step, and its share of the GPU's limits\n"
    "  --trace FILE     write those steps as JSON, for Perfetto\n"
    "  --bandwidth G    the memory's limit for both, in GB/s (as the driver reports it)\n"
    "  --tune FILE      time the built-in kernels' variants on these inputs, and write the best\n"
    "                   there, for aoti-package --tuning\n"
    "  --memory         print the GPU memory that the runs took, beside the prediction\n"
    "  --multiprocessors N   use only this many of the GPU's, to see how the model scales\n"
    "  --weights FILE   use this weights file instead of the packaged weights\n"
    "  --device N       the GPU to use (0)\n"
    "  --disable LIST   turn optimisations off: any of graph,overlap,early-launch\n"
    "  --skip-without-gpu\n"
    "                   where there is no driver or no GPU, say so and exit with status 77\n"
    "  --help           print this\n"
    "\n"
    "Exit status: 0 done, 1 failed or not as expected, 2 wrong usage.\n";

static const struct option long_options[] = {
    {"input", required_argument, NULL, 'i'},
    {"output", required_argument, NULL, 'o'},
    {"expect", required_argument, NULL, 'e'},
    {"tolerance", required_argument, NULL, 't'},
    {"repeat", required_argument, NULL, 'r'},
    {"bench", no_argument, NULL, 'b'},
    {"threads", required_argument, NULL, 'j'},
    {"profile", no_argument, NULL, 'p'},
    {"weights", required_argument, NULL, 'w'},
    {"device", required_argument, NULL, 'd'},
    {"disable", required_argument, NULL, 'x'},
    {"help", no_argument, NULL, 'h'},
    {"written", required_argument, NULL, 'W'},
    {"max-error", required_argument, NULL, 'm'},
    {"skip-without-gpu", no_argument, NULL, 's'},
    {"seed", required_argument, NULL, 'S'},
    {"named", no_argument, NULL, 'n'},
    {"method", required_argument, NULL, 'M'},
    {"save-state", required_argument, NULL, 'v'},
    {"restore-state", required_argument, NULL, 'R'},
    {"update-weights", required_argument, NULL, 'u'},
    {"trace", required_argument, NULL, 'T'},
    {"bandwidth", required_argument, NULL, 'B'},
    {"memory", no_argument, NULL, 'y'},
    {"multiprocessors", required_argument, NULL, 'P'},
    {"kept", required_argument, NULL, 'k'},
    {"tune", required_argument, NULL, 'U'},
    {NULL, 0, NULL, 0},
};

static void print_size(const aotp_tensor_info *port, int dim) {
  if (port->shape[dim] != AOTP_DYNAMIC)
    printf("%lld", (long long)port->shape[dim]);
  else if (port->max[dim] == INT64_MAX)
    printf("%lld or more", (long long)port->min[dim]);
  else
    printf("%lld to %lld", (long long)port->min[dim], (long long)port->max[dim]);
}

static void print_ports(const char *role, const aotp_tensor_info *ports, size_t count) {
  for (size_t i = 0; i < count; i++) {
    const aotp_tensor_info *port = &ports[i];
    const aotp_message numbered = numbered_name(role, i);
    printf("  %s: %s[", numbered.text, dtype_name(port->dtype));
    for (int dim = 0; dim < port->rank; dim++) {
      printf("%s", dim ? ", " : "");
      print_size(port, dim);
    }
    printf("]%s", port->written ? ", written by the model" : "");
    if (strcmp(port->name, numbered.text) != 0)
      printf(", named %s", port->name);
    putchar('\n');
  }
}

static void print_signature(const aotp_signature *signature) {
  print_ports("input", signature->inputs, signature->input_count);
  print_ports("output", signature->outputs, signature->output_count);
}

static bool has_methods(void) {
  return aotp_added.method && aotp_added.method_name && aotp_added.method_describe &&
         aotp_added.method_shapes;
}

static void print_methods(void) {
  const char *name;
  for (size_t i = 0; (name = aotp_added.method_name(i)); i++) {
    printf("--method %s\n", name);
    print_signature(aotp_added.method_describe(name));
  }
}

static void print_pairs(void) {
  const char *key;
  for (size_t i = 0; (key = aotp_added.metadata_key(i)); i++)
    printf("%s  %s: %s\n", i ? "" : "Metadata:\n", key, aotp_added.metadata(key));
}

static void print_help(void) {
  const aotp_signature *signature = MODEL(describe)();
  printf("Usage: %s-run --input FILE [--output FILE] [--expect FILE] [--input ...] [OPTION...]\n\n"
         "%s\nThis model, built for architectures %s:\n",
         signature->name, help, signature->architectures);
  if (has_methods() && aotp_added.method_name(1))
    print_methods();
  else
    print_signature(signature);
  if (aotp_added.metadata && aotp_added.metadata_key)
    print_pairs();
}

static bool read_count(const char *option, long min, long max, long *count) {
  char *end;
  *count = strtol(optarg, &end, 10);
  return (end != optarg && !*end && *count >= min && *count <= max) ||
         complain("%s takes a whole number from %ld to %ld, not '%s'", option, min, max, optarg);
}

static bool read_number(const char *option, double *number) {
  char *end;
  *number = strtod(optarg, &end);
  return (end != optarg && !*end && isfinite(*number) && *number >= 0) ||
         complain("%s takes a number of 0 or more, not '%s'", option, optarg);
}

static bool read_seed_value(uint64_t *seed) {
  char *end;
  errno = 0;
  *seed = strtoull(optarg, &end, 10);
  return (end != optarg && !*end && !errno && !strchr(optarg, '-')) ||
         complain("--seed takes a whole number from 0 to %llu, not '%s'",
                  (unsigned long long)UINT64_MAX, optarg);
}

static bool read_disabled(uint32_t *flags) {
  for (const char *name = strtok(optarg, ","); name; name = strtok(NULL, ",")) {
    const uint32_t flag = strcmp(name, "graph") == 0          ? AOTP_NO_GRAPH
                          : strcmp(name, "overlap") == 0      ? AOTP_NO_OVERLAP
                          : strcmp(name, "early-launch") == 0 ? AOTP_NO_EARLY_LAUNCH
                                                              : 0;
    if (!flag)
      return complain("--disable takes graph, overlap and early-launch, not '%s'", name);
    *flags |= flag;
  }
  return true;
}

static bool check_run_option(const Options *options, const char *option, bool given_before) {
  if (!options->run_count)
    return complain("%s must follow the --input that it belongs to", option);
  return !given_before || complain("%s is given twice for one --input", option);
}

static bool read_run_path(const Options *options, const char *option, const char **path) {
  if (!check_run_option(options, option, *path != NULL))
    return false;
  *path = optarg;
  return true;
}

static bool read_path_for_next(const char *option, const char **path) {
  if (*path)
    return complain("%s is given twice before one --input", option);
  *path = optarg;
  return true;
}

static bool is_offered(bool by_library, const char *option) {
  return by_library ||
         complain("%s needs a function whose name the package has taken for its own; package it "
                  "with another --name",
                  option);
}

static bool choose(Run *next, const char *method) {
  next->method = method;
  next->signature = aotp_added.method_describe(method);
  if (next->signature)
    return true;
  aotp_message names = {""};
  for (size_t i = 0; aotp_added.method_name(i); i++) {
    const aotp_message so_far = names;
    explain(&names, "%s%s%s", so_far.text, i ? ", " : "", aotp_added.method_name(i));
  }
  return complain("there is no method '%s', only %s", method, names.text);
}

static bool read_option(Options *options, int letter) {
  Run *next = &options->runs[options->run_count], *last = options->run_count ? next - 1 : next;
  long count;
  switch (letter) {
  case 'i':
    next[1] = (Run){
        .method = next->method, .signature = next->signature, .kept = next->kept, .tolerance = -1};
    next->input_path = optarg;
    options->run_count++;
    return true;
  case 'M':
    return is_offered(has_methods(), "--method") && choose(next, optarg);
  case 'k':
    return read_count("--kept", 0, INT32_MAX, &next->kept);
  case 'v':
    return is_offered(aotp_added.save && aotp_added.saved_bytes, "--save-state") &&
           read_run_path(options, "--save-state", &last->save_path);
  case 'R':
    return is_offered(aotp_added.restore && aotp_added.saved_bytes, "--restore-state") &&
           read_path_for_next("--restore-state", &next->restore_path);
  case 'u':
    return is_offered(aotp_added.update, "--update-weights") &&
           read_path_for_next("--update-weights", &next->update_path);
  case 'o':
    return read_run_path(options, "--output", &last->output_path);
  case 'e':
    return read_run_path(options, "--expect", &last->expect_path);
  case 'W':
    return read_run_path(options, "--written", &last->written_path);
  case 't':
    return read_number("--tolerance", &options->tolerance);
  case 'm':
    return check_run_option(options, "--max-error", last->tolerance >= 0) &&
           read_number("--max-error", &last->tolerance);
  case 's':
    return options->skip_without_gpu = true;
  case 'r':
    return read_count("--repeat", 1, INT32_MAX, &options->repeat);
  case 'S':
    options->has_seed = true;
    return read_seed_value(&options->seed);
  case 'n':
    return options->named = true;
  case 'b':
    return options->bench = true;
  case 'j':
    return read_count("--threads", 1, MAX_THREADS, &options->threads);
  case 'p':
    return options->profile = true;
  case 'T':
    options->trace_path = optarg;
    return true;
  case 'U':
    options->tune_path = optarg;
    return is_offered(aotp_added.choose && aotp_added.identity, "--tune");
  case 'B':
    return read_number("--bandwidth", &options->bandwidth);
  case 'y':
    options->memory = true;
    return is_offered(aotp_added.memory && aotp_added.budget, "--memory");
  case 'P':
    if (!read_count("--multiprocessors", 1, INT32_MAX, &count))
      return false;
    options->model.multiprocessors = count;
    return true;
  case 'w':
    options->model.base.weights_path = optarg;
    return true;
  case 'd':
    if (!read_count("--device", 0, INT32_MAX, &count))
      return false;
    options->model.base.device = (int32_t)count;
    return true;
  case 'x':
    return read_disabled(&options->instance.flags);
  default: // getopt_long has said what is wrong.
    return false;
  }
}

static bool are_complete(const Options *options, const char *leftover) {
  if (leftover)
    return complain("'%s' follows no option", leftover);
  if (options->threads && !options->bench)
    return complain("--threads needs --bench");
  if (!options->run_count)
    return complain("no --input is given");
  const Run *next = &options->runs[options->run_count];
  return (next->method == next[-1].method && !next->restore_path && !next->update_path) ||
         complain("--method, --restore-state and --update-weights go before their --input");
}

Options read_options(int argc, char **argv) {
  Options options = {.runs = allocate((size_t)argc, sizeof(Run)),
                     .tolerance = 1e-4,
                     .repeat = 1,
                     .model.base.size = sizeof options.model,
                     .instance.size = sizeof options.instance};
  options.runs[0] = (Run){.signature = MODEL(describe)(), .tolerance = -1};
  int letter;
  do
    letter = getopt_long(argc, argv, "h", long_options, NULL);
  while (letter != -1 && letter != 'h' && read_option(&options, letter));
  for (size_t i = 0; i < options.run_count; i++)
    if (options.runs[i].tolerance < 0)
      options.runs[i].tolerance = options.tolerance;
  if (letter == -1 && are_complete(&options, argv[optind]))
    return options;
  if (letter == 'h')
    print_help();
  else
    fprintf(stderr, "Try '%s-run --help'.\n", MODEL(describe)()->name);
  free(options.runs);
  exit(letter == 'h' ? 0 : 2);
}
