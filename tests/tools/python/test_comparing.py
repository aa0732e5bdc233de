"""`compare`. Eager PyTorch plays the other machine, as the fake driver computes nothing."""

import os
import sys
import unittest
from collections import UserDict
from unittest import mock

import aoti_package
import harness as h
import torch
from aoti_package import Error
from exports import ExportCase
from safetensors.torch import save_file
from torch import nn


class Net(nn.Module):
    """Its output has the name of a module, and not that module's value."""

    def __init__(self):
        super().__init__()
        self.stem, self.act = nn.Conv1d(4, 8, 3), nn.Tanh()
        self.body, self.head = nn.Linear(8, 8, bias=False), nn.Linear(8, 8, bias=False)

    def values(self, x):
        stem = self.stem(x)
        act = self.act(stem)
        body = self.body(act)
        return {
            "stem.unbiased": stem - self.stem.bias[:, None],
            "act": act,
            "body": body,
            "head": self.head(body),
        }

    def forward(self, x):
        return {"body": self.values(x)["head"].cumsum(1)}


class Comparing(ExportCase):
    def test_the_first_wrong_module_is_named(self):
        model, x, package = Net(), torch.randn(2, 4, 10), self.root / "net.pt2"
        project = self.export(
            model, UserDict(x=x), keep="*", disable="tf32", keep_package=package, loadable=False
        )
        self.assertLess(max(project.tolerances), 2**-15)  # TF32 would need more.
        (described,) = aoti_package.inspect(package, options=["--keep", "*"])["models"]
        modules = {value["name"]: value["modules"] for value in described["values"]}

        def run_elsewhere(shifted=None):
            weights = dict(model.named_parameters())
            if shifted:
                weights[shifted].data += 0.1
            values = model.values(x)
            outputs = {"output0": model(x)["body"]}
            for i, output in enumerate(described["outputs"][1:], 1):
                outputs[f"output{i}"] = torch.zeros(1)  # Of no module.
                for name in modules[output["name"].removesuffix("_2")]:
                    outputs[f"output{i}"] = values[name].contiguous()
            save_file(outputs, self.root / "got.safetensors")
            return aoti_package.compare(project, outputs=[self.root / "got.safetensors"])

        right = run_elsewhere()
        self.assertIsNone(right.first_wrong)
        names = ["stem.unbiased", "act", "body", "head", "body"]
        self.assertEqual([layer.name for layer in right.layers], names)
        self.assertEqual(run_elsewhere("head.weight").first_wrong.name, "head")
        self.assertEqual(run_elsewhere("body.weight").first_wrong.name, "body")
        fused = run_elsewhere("stem.bias").first_wrong  # One kernel adds it and takes the tanh.
        self.assertEqual((fused.name, fused.after), ("act", ["stem"]))

        words = [sys.executable, "-m", "aoti_package", "compare", "project", "--outputs"]
        said = self.run_ok(*words, "got.safetensors", fails=True)
        self.assertIn("the first past its tolerance is act, in run 0", said)
        save_file({"output0": x}, self.root / "other.safetensors")
        said = self.run_ok(*words, "other.safetensors", fails=True)
        self.assertIn("should give output0 to output", said)
        self.assertIn("is no safetensors file", self.run_ok(*words, "net.pt2", fails=True))

        self.build(project)
        with mock.patch.dict(os.environ, h.FAKE):
            self.assertEqual(aoti_package.compare(project).first_wrong.name, "stem.unbiased")

    def test_a_project_without_layers_is_refused(self):
        with self.assertRaisesRegex(Error, r"export the model with keep='\*'"):
            aoti_package.compare(self.root)


if __name__ == "__main__":
    unittest.main()
