"""C packages build, and run on the fake driver."""

import os

from command_case import CommandCase, main, ptx

CMAKE = os.environ["AOTP_CMAKE"]
MAIN = b"""#include <stdio.h>
#include <string.h>
extern const unsigned char __x_k_start[], __y_k_start[], __2d_conv_start[];
int main(void) {
  const unsigned char *all[] = {__x_k_start, __y_k_start, __2d_conv_start};
  for (int i = 0; i < 3; i++)
    printf("%d", !memcmp(all[i], "\\x50\\xed\\x55\\xba", 4) && all[i] != all[(i + 1) % 3]);
}
"""


class Build(CommandCase):
    def build(self, package, *args):
        self.command(package, "-o", "projet été", *args)
        flags = [f"-DAOTP_PTXAS={os.environ['AOTP_PTXAS']}", "-DCMAKE_BUILD_TYPE=Debug"]
        self.run_ok(CMAKE, "-S", "projet été", "-B", "my build", *flags)
        self.run_ok(CMAKE, "--build", "my build")
        return self.root / "my build"

    def test_the_example(self):
        example = os.environ["AOTP_EXAMPLE"]
        runner = self.build(example) / "spiral-run"
        environment = {
            "LD_LIBRARY_PATH": os.environ["AOTP_FAKE_DRIVER"],
            "FAKE_CUDA_LOG": "log",
            "FAKE_CUDA_STRICT": "1",
        }
        self.run_ok(runner, "--input", f"{example}/input.safetensors", env=environment)
        lines = (self.root / "log").read_text().splitlines()
        launched = [line.split()[1] for line in lines if line.startswith("launch ")]
        self.assertEqual(launched, ["dense", "dense", "dense", "softmax"])

    def test_fatbins_by_symbol_with_no_manifest(self):
        files = {"x/k.ptx": ptx("a"), "y/k.ptx": ptx("b"), "2d-conv.PTX": ptx("c"), "mäin.C": MAIN}
        build = self.build(self.zip("int.zip", files), "--executable")
        self.assertEqual(self.run_ok(build / "model_int"), "111")


main()
