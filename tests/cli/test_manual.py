"""The manual's commands for the tool and the runner, as written, on the fake driver."""

import json
import os
import re
import struct
from pathlib import Path

from harness import CMAKE, FAKE, ROOT, TOOL, CommandCase, main, safetensors, torch_package, wrapper

ONE = safetensors(input0=([64], 1.0))
NPY_HEADER = b"{'descr': '<f4', 'fortran_order': False, 'shape': (64,)}\n"
NPY = b"\x93NUMPY\1\0" + struct.pack("<H", len(NPY_HEADER)) + NPY_HEADER + bytes(256)


def sample(page, heading):
    """The first commands under it. One model stands for those of all pages."""
    section = (ROOT / "docs" / page).read_text().split(f"# {heading}\n")[1]
    return re.sub(r"\b(net|mlp)\b", "chat", re.findall(r"(?s)```sh\n(.*?)```", section)[0])


class Manual(CommandCase):
    def setUp(self):
        super().setUp()
        files = torch_package(wrapper("at_load"), "prefill")
        files |= torch_package(wrapper("aliases").replace("buf0", "buf12"), "decode")
        for path, manifest in {
            "": {"methods": ["prefill", "decode"]},
            "data/aotinductor/prefill/": {"values": [{"name": "layer1.relu", "buffer": "buf1"}]},
        }.items():
            files[path + "manifest.json"] = json.dumps(manifest).encode()
        self.zip("chat.pt2", files)
        inputs = ("prompt", "token", "in", "run0.in", "run1.in")
        retrained = safetensors(**dict.fromkeys(("w", "cache", "bias"), ([64], 2.0)))
        self.folder(".", {f"{name}.safetensors": ONE for name in inputs})
        self.folder(".", {"prompt.npy": NPY, "token.npy": NPY, "retrained.safetensors": retrained})

    def shell(self, commands):
        path = f"{Path(TOOL).parent}:{Path(CMAKE).parent}:{os.environ['PATH']}"
        settings = {"PATH": path, "CFLAGS": "-O0", "CMAKE_GENERATOR": "Ninja"}
        return self.run_ok("sh", "-ec", commands, env=FAKE | settings)

    def test_the_samples(self):
        self.assertIn("run 1 output4", self.shell(sample("command.md", "Methods")))
        self.shell("build/chat-run --input in.safetensors --output run0.out.safetensors")
        for page, heading, said in [
            ("command.md", "New weights", "run 0 output0"),
            ("runner.md", "The runner", "run_us="),
            ("runner.md", "Methods and state", "run_us[decode]="),
            ("runner.md", "Profiles", "roofline_us="),
            ("runner.md", "Tuning", "Wrote chat"),
            ("command.md", "Keeping a value", "layer1.relu"),
        ]:
            with self.subTest(heading):
                self.assertIn(said, self.shell(sample(page, heading)))
        with self.subTest("Memory"):
            predicted = self.inspect("chat.pt2")[0]["gpu_bytes"]["total"]
            runs = "--input in.safetensors --method decode --input in.safetensors"
            self.assertIn(f"gpu_bytes={predicted}\n", self.shell(f"build/chat-run {runs} --memory"))
        for page, program in ("command.md", TOOL), ("runner.md", "build/chat-run"):
            options = set(re.findall(r"--[a-z-]+", self.run_ok(program, "--help")))
            described = re.findall(r"--[a-z-]+", (ROOT / "docs" / page).read_text())
            self.assertLessEqual(options, {"--help", "--version", *described}, page)


if __name__ == "__main__":
    main()
