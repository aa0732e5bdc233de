"""A launch that does not fit its kernel fails the run, and names the kernel."""

import harness as h

KERNEL = b""".version 8.0
.target sm_80
.address_size 64
.visible .entry scale(.param .u64 y, .param .u32 count, .param .f64 factor) .maxntid 64 {
  .reg .u64 %y; .reg .f64 %f;
  ld.param.u64 %y, [y]; ld.param.f64 %f, [factor]; st.global.f64 [%y], %f;
  ret;
}
.visible .entry fixed(.param .align 4 .b8 pair[8]) .reqntid 8, 4 { ret; }
"""
Y, COUNT, FACTOR = "AOTP_WRITES(y)", "AOTP_VALUE(uint32_t, 4)", "AOTP_VALUE(double, 0.5)"
PAIR = "AOTP_VALUE(uint64_t, 1)"
# The kernel, its block, its arguments, and what is wrong with them.
LAUNCHES = [
    ("scale", "64, 1, 1", [Y, COUNT, FACTOR], None),
    ("scale", "1, 1, 1", [Y, "AOTP_VALUE(int32_t, 4)", FACTOR], None),
    ("fixed", "8, 4, 1", [PAIR], None),
    ("scale", "1, 1, 1", [Y, COUNT, "AOTP_VALUE(float, 0.5)"], "argument 2 of scale has 4 bytes"),
    ("scale", "1, 1, 1", [Y, "AOTP_VALUE(size_t, 4)", FACTOR], "argument 1 of scale has 8 bytes"),
    ("scale", "1, 1, 1", [Y, COUNT], "scale takes 3 arguments, not 2"),
    ("scale", "1, 1, 1", [Y, COUNT, FACTOR, COUNT], "scale takes 3 arguments, not 4"),
    ("scale", "1, 1, 1", [Y, COUNT, Y], "argument 2 of scale is a pointer"),
    ("scale", "1, 1, 1", ["AOTP_VALUE(aotp_ptr, y)", COUNT, FACTOR], "0 of scale is a value"),
    ("scale", "1, 1, 1", [Y, COUNT, "AOTP_VALUE(int64_t, 2)"], "2 of scale is an integer"),
    ("scale", "1, 1, 1", [Y, "AOTP_VALUE(float, 4)", FACTOR], "1 of scale is a float"),
    ("scale", "1, 1, 1", [Y, COUNT, PAIR], None),
    ("scale", "65, 1, 1", [Y, COUNT, FACTOR], "scale is given a block of 65 x 1 x 1"),
    ("scale", "1, 0, 0", [Y, COUNT, FACTOR], "scale is given a block of 1 x 0 x 0"),
    ("fixed", "32, 1, 1", [PAIR], "its .reqntid is 8 x 4 x 1"),
]
SOURCE = """#include "runtime/program.h"
#include <stdlib.h>
void net_steps(aotp_run *run) {
  const aotp_ptr y = aotp_output(run, 0);
  switch (atoi(getenv("LAUNCH"))) { %s }
}
"""
CASE = """case %d: {
  const aotp_arg args[] = {%s};
  aotp_launch(run, aotp_kernel_named(run, "%s"), (aotp_launch_shape){{1, 1, 1}, {%s}, 0}, args,
              AOTP_COUNT(args));
} break;
"""


class Launches(h.CommandCase):
    def test_each_launch_is_checked(self):
        cases = (CASE % (i, ", ".join(a), *where) for i, (*where, a, _) in enumerate(LAUNCHES))
        files = {"net.c": (SOURCE % "".join(cases)).encode(), "k.ptx": KERNEL}
        self.command(
            self.folder("net", {**files, "manifest.json": h.manifest(weights=None)}), "-o", "out"
        )
        h.configure(self.root / "out", self.root / "build", "-DCMAKE_C_FLAGS=-O0")
        h.make(self.root / "build")
        (self.root / "in").write_bytes(h.safetensors(input0=([2, 3], 0)))
        for number, (*_, fault) in enumerate(LAUNCHES):
            with self.subTest(number):
                env = {**h.FAKE, "LAUNCH": str(number)}
                said = self.run_ok("build/net-run", "--input", "in", env=env, fails=bool(fault))
                self.assertIn(fault or "output0", said)


h.main()
