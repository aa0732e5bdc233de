"""Run by tools/test_jetpack.sh, with JetPack 6's tools first on PATH. It installs `probe`."""

import os
import sys
from pathlib import Path

import harness as h

WORK = Path(os.environ["AOTP_WORK"])
FALLBACKS = """AtenTensorHandle v; AtenTensorHandle i;
    aoti_torch_cuda_topk(x, 5L, -1L, 0, 1, &v, &i);
    static constexpr int64_t square[] = {8L, 8L}; static constexpr int64_t rows[] = {8L, 1L};
    aoti_torch_cuda_mm_out(reinterpret_tensor_wrapper(buf0, 2, square, rows, 0L),
        reinterpret_tensor_wrapper(x, 2, square, rows, 0L),
        reinterpret_tensor_wrapper(bias, 2, square, rows, 0L));"""


class JetPack(h.WrapperCase):
    def test_a_model_with_built_in_kernels_runs_on_an_orin(self):
        self.write(
            self.changed(h.wrapper("reuse"), "call_add(x, bias, buf0, 64L, kernels);", FALLBACKS)
        )
        self.tool("net", "-o", self.project, "--arch", "87", "--weights", "file")
        self.assertIn("version 3.22", h.run("cmake", "--version"))
        said = h.configure(self.project, self.root / "build", "-DAOTP_WERROR=ON")
        self.assertIn("by CUDA 12.6", said)
        self.assertNotIn("Warning", said)
        h.make(self.root / "build")
        (self.root / "in").write_bytes(h.safetensors(input0=([64], 1)))
        self.run_ok("build/net-run", "--input", "in", env={**h.FAKE, "FAKE_CUDA_ARCH": "87"})

    def test_pip_builds_a_wheel_as_the_manual_says(self):
        h.package(h.write_probe(self.root / "source"), self.project, "probe", "--arch=87")
        env = {"CMAKE_ARGS": "-DAOTP_WERROR=ON -DCMAKE_CUDA_ARCHITECTURES=80,90"}
        pip = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
        said = h.run(*pip, "wheel", "-v", self.project, "-w", self.root, env=env)
        self.assertIn("kernels for 80 90, by CUDA 12.6", said)
        h.run(*pip, "install", "--target", WORK / "site", *self.root.glob("*.whl"))


h.main()
