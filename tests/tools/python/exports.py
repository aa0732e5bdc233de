"""What the tests of export share. Each export takes seconds, so a model tests several things."""

import aoti_package
import harness as h
from safetensors.torch import load_file


class ExportCase(h.CommandCase):
    def export(self, model, args, folder="project", **options):
        options = {"name": "net", "arch": "90", "tune": False, "progress": False, **options}
        return aoti_package.export(model, args, self.root / folder, **options)

    def samples(self, project, role):
        """The tensors of each stored sample, in order."""
        files = sorted(project.directory.rglob(f"*.{role}.safetensors"))
        return [[tensor for _, tensor in sorted(load_file(path).items())] for path in files]

    def build(self, project):
        build = project.directory / "build"
        h.configure(project.directory, build, "-DCMAKE_C_FLAGS=-O0", "-DCMAKE_BUILD_TYPE=Debug")
        h.make(build)
        return build

    def run_on_fake_driver(self, project, *options):
        """It computes nothing, so this shows only that each sample's calls are valid."""
        runner = self.build(project) / "net-run"
        inputs = sorted(project.directory.glob("models/net/samples/*.in.safetensors"))
        self.assertEqual(len(inputs), len(project.tolerances))
        words = [word for path in inputs for word in ("--input", path)]
        return h.run(runner, *words, *options, env=h.FAKE)
