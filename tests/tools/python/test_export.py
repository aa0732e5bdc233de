"""From a model to the fake driver with no GPU. CI runs this with the oldest and newest PyTorch."""

import copy
import os
import sys
import unittest
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import aoti_package
import harness as h
import torch
from aoti_package import Error, private
from exports import ExportCase
from torch import nn
from torch.nn.functional import scaled_dot_product_attention


@dataclass
class Result:
    logits: torch.Tensor
    absent: None
    parts: dict


class Classifier(nn.Module):
    """Its small weights and its scalar are those that Inductor would write into kernels."""

    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.Dropout())
        self.head = nn.Linear(8, 6)
        self.gain = nn.Parameter(torch.rand(()))

    def forward(self, image, shift, *, prior):
        features = self.body(image).mean((2, 3)) * self.gain * torch.tensor(0.5)
        return Result(self.head(features) + prior + shift, None, {"features": features})


class Decoder(nn.Module):
    """It keeps state, and writes its input."""

    def __init__(self):
        super().__init__()
        self.project = nn.Linear(32, 32)
        self.register_buffer("keys", torch.zeros(1, 2, 8, 16))
        self.register_buffer("position", torch.zeros(1, dtype=torch.int64))

    def forward(self, x):
        query = self.project(x.mul_(2)).view(1, 2, 1, 16)
        self.keys.index_copy_(2, self.position, query)
        self.position.add_(1)
        return scaled_dot_product_attention(query, self.keys, self.keys), self.position.clone()


@torch.library.custom_op("tests::twice", mutates_args=())
def twice(x: torch.Tensor) -> torch.Tensor:
    return 2 * x


twice.register_fake(torch.empty_like)


class Unsupported(nn.Module):
    def forward(self, x):
        y = twice(x.sin())
        return torch.ops.aten._pdist_backward(torch.pdist(x), y, 2.0, torch.pdist(y))


def global_state():
    inductor = private.inductor_config.get_config_copy()  # Its import sets a variable.
    return (
        torch.get_rng_state().tolist(),
        dict(os.environ),
        torch.cuda.is_available(),
        torch.cuda.is_initialized(),
        torch.is_grad_enabled(),
        inductor,
    )


class Export(ExportCase):
    def test_every_private_name_is_here(self):
        for key in private.NAMES:
            getattr(private, key)
        with (
            mock.patch.dict(private.NAMES, kernel_run="torch._C:Gone.run"),
            self.assertRaisesRegex(Error, r"PyTorch 2\..* has no torch._C.Gone.run"),
        ):
            private.replace("kernel_run", None)

    def test_a_classifier_and_its_retrained_weights(self):
        model, image, prior = Classifier(), torch.randn(4, 3, 12, 12), torch.randn(6)
        settings = {
            "arch": "87,90",
            "kwargs": {"prior": prior},
            "dynamic_shapes": ({0: torch.export.Dim("batch", max=16)}, None, None),
            "options": ["--weights", "file"],
        }
        weights, state = copy.deepcopy(model.state_dict()), global_state()
        with mock.patch.dict(os.environ, PATH=""):  # It needs no compiler.
            first = self.export(model, (image, 0.25), **settings)
        self.assertEqual(global_state(), state)
        self.assertTrue(model.training)
        torch.testing.assert_close(model.state_dict(), weights, rtol=0, atol=0)

        self.assertEqual(first.inputs, ["image", "prior"])
        self.assertEqual(first.outputs, ["logits", "parts_features"])
        want = model.eval()(image, 0.25, prior=prior)
        whole, half = self.samples(first, "out")
        torch.testing.assert_close(whole, [want.logits, want.parts["features"]])
        torch.testing.assert_close(half, [want.logits[:2], want.parts["features"][:2]])
        for tolerance in first.tolerances:  # TF32 has 10 bits of fraction, and float32 has 23.
            self.assertTrue(2**-15 < tolerance < 2**-8, tolerance)

        kept = self.root / "kept/net.pt2"
        again = self.export(Classifier(), (image, 0.25), "again", keep_package=kept, **settings)
        self.assertNotEqual(h.weights_payload(again), h.weights_payload(first))
        self.run_on_fake_driver(first, "--weights", next(again.directory.rglob("*.weights")))
        ctest = Path(h.CMAKE).with_name("ctest")
        said = h.run(ctest, "--test-dir", first.directory / "build", env=h.FAKE, fails=True)
        self.assertIn("net.samples", said)  # The fake driver's zeros are not the answers.
        (described,) = aoti_package.inspect(kept)["models"]
        self.assertEqual([port["name"] for port in described["inputs"]], first.inputs)

    def test_state_and_a_written_input_from_a_saved_program(self):
        model, x = Decoder().half(), torch.randn(1, 32).half()
        with torch.no_grad():
            torch.export.save(torch.export.export(model, (x.clone(),)), self.root / "step.pt2")
        words = ["export", "step.pt2", "-o", "project", "--name", "net", "--no-tune"]
        said = self.run_ok(sys.executable, "-m", "aoti_package", *words)
        self.assertIn("ctest --test-dir project/build", said)
        project = aoti_package.Exported(self.root / "project", [], [], [0] * 3, False)
        for count, (values, position) in enumerate(self.samples(project, "out"), 1):
            torch.testing.assert_close(values, model(x.clone())[0], rtol=1e-2, atol=1e-3)
            self.assertEqual(position.item(), count)
        torch.testing.assert_close(self.samples(project, "written"), [[2 * x]] * 3)
        self.run_on_fake_driver(project)

    def test_a_refusal_names_the_operator_and_its_line(self):
        with self.assertRaises(Error) as caught:
            self.export(Unsupported(), (torch.randn(4, 4),))
        lines = Path(__file__).read_text().splitlines()
        for operator, code in (
            ("tests.twice", "y = twice("),
            ("_pdist_backward", "return torch.ops"),
        ):
            number = next(i for i, line in enumerate(lines, 1) if line.strip().startswith(code))
            self.assertRegex(str(caught.exception), rf"{operator}.*\n.*test_export.py:{number}: ")
        self.assertFalse((self.root / "project").exists())
        self.assertIn("void operator_tests_twice(aotp_run *run", str(caught.exception))

    def test_the_example_with_an_operator_of_its_own(self):
        script, project = h.ROOT / "examples/operator/export.py", self.root / "project"
        h.run(sys.executable, script, project, "90")
        steps = (project / "models/controller/src/steps.c").read_text()
        self.assertIn("operator_example_dead_zone(run, ", steps)
        self.assertTrue((project / "models/controller/src/operators/dead_zone.c").is_file())


if __name__ == "__main__":
    unittest.main()
