"""C packages build, and run on the fake driver."""

import os

from harness import CMAKE, FAKE, CommandCase, main, ptx

MAIN = b"""#include "model_int.h"
#include <string.h>
extern const unsigned char __x_k_start[], __y_k_start[], __2d_conv_start[];
int main(void) {
  const unsigned char *all[] = {__x_k_start, __y_k_start, __2d_conv_start};
  for (int i = 0; i < 3; i++)
    if (memcmp(all[i], "\\x50\\xed\\x55\\xba", 4) || all[i] == all[(i + 1) % 3])
      return 2;
  model_int_model *model = NULL;
  model_int_instance *instance = NULL;
  void *data = NULL;
  aotp_launch_shape shape = {{2, 1, 1}, {32, 1, 1}, 0};
  int failed = model_int_load(NULL, &model) || model_int_create(model, NULL, &instance) ||
               model_int_alloc(instance, 4, &data) ||
               model_int_launch(instance, "y/k.ptx:a", &shape, (void *[]){&data, &data}, NULL) ||
               model_int_wait(instance, NULL) || model_int_free(instance, data);
  model_int_destroy(instance);
  model_int_unload(model);
  return failed;
}
"""
INCLUDER = b"""#include <limits.h>
#include <stdio.h>
#include "time.h"
#include <lib/own.h>
#include "own.h"
#define X(n) +n
#define TABLE "by_macro.txt"
int main(void) {
  printf("%d %d %d %d %d", INT_MAX, TICKS, own, 0
#include "layers.def"
  ,
#include TABLE
  );
}
"""


class Build(CommandCase):
    def build(self, package, *args):
        self.command(package, "-o", "projet été", *args)
        flags = [f"-DAOTP_PTXAS={os.environ['AOTP_PTXAS']}", "-DCMAKE_BUILD_TYPE=Debug"]
        self.run_ok(CMAKE, "-S", "projet été", "-B", "my build", *flags)
        self.run_ok(CMAKE, "--build", "my build")
        return self.root / "my build"

    def launches(self, *command):
        self.run_ok(*command, env={**FAKE, "FAKE_CUDA_LOG": "log"})
        lines = (self.root / "log").read_text().splitlines()
        return [line.split()[1] for line in lines if line.startswith("launch ")]

    def test_the_example(self):
        example = os.environ["AOTP_EXAMPLE"]
        runner = self.build(example) / "spiral-run"
        launched = self.launches(runner, "--input", f"{example}/input.safetensors")
        self.assertEqual(launched, ["dense", "dense", "dense", "softmax"])

    def test_symbols_and_names_with_no_manifest(self):
        files = {"x/k.ptx": ptx("a", "b"), "y/k.ptx": ptx("a"), "2d-conv.PTX": ptx("c")}
        build = self.build(self.zip("int.zip", {**files, "mäin.C": MAIN}), "--executable")
        self.assertEqual(self.launches(build / "model_int"), ["a"])

    def test_includes_resolve_as_with_cc(self):
        files = {
            "board/limits.h": b"#define INT_MAX 32767\n",
            "include/time.h": b"#define TICKS 5\n",
            "include/lib/own.h": b"#pragma once\nstatic const int own = 7;\n",
            "tables/layers.def": b'X(3)\r\n#include "more"\r\n',
            "tables/more": b"X(4)\n",
            "by_macro.txt": b"9\n",
            "src/main.c": INCLUDER,
        }
        build = self.build(self.zip("net.zip", files), "--executable")
        self.assertEqual(self.run_ok(build / "net"), "2147483647 5 7 7 9")


main()
