"""What only real packages show of the back end."""

import unittest

import harness as h
from harness import CORPUS


@unittest.skipUnless(CORPUS.is_dir(), "needs the corpus")
class Corpus(h.ProjectCase):
    def test_several_models_share_a_build(self):
        project = h.package(CORPUS / "two_models/model.pt2", self.work / "two", "two")
        build = self.work / "build"
        options = ["-DBUILD_SHARED_LIBS=OFF", f"-DCMAKE_C_FLAGS=-O0 {h.STRICT}"]
        h.configure(project, build, *options)
        h.make(build)
        for model in "first", "second":
            inputs = CORPUS / "two_models" / model / "run0.in.safetensors"
            h.run(build / f"two_{model}-run", "--input", inputs, env=h.FAKE)
            defined = h.symbols(build / f"libtwo_{model}.a")
            self.assertEqual({s for s in defined if not s.startswith(f"two_{model}_")}, set())

    def test_pointwise_is_small_and_holds_no_path(self):
        project = h.package(CORPUS / "pointwise/model.pt2", self.work / "pointwise", "pointwise")
        h.configure(project, project / "build", "-DAOTP_BUILD_RUNNER=OFF")
        h.make(project / "build")
        library = project / "build/libpointwise.so"
        self.assert_fit_for_firmware(library)
        self.assertFalse(b"/tmp/" in library.read_bytes(), "holds a path of the exporter")
        h.run("strip", library)
        self.assertLess(library.stat().st_size, 140000)
