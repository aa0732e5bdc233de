"""The manifest of a PyTorch package: names, samples, and files of that name that are not ours."""

import json
import os
import re

from harness import (
    FAKE,
    CommandCase,
    configure,
    main,
    make,
    safetensors,
    torch_package,
    tree,
    wrapper,
)

NAMES = {"inputs": [{"name": "image"}, {"name": "mask"}], "outputs": [{"name": "logits"}]}
HOSTILE = '"*/ %s%n\\\n#error ??/ | `$(x)` @NAME@ \u00e9'


def model(case="dynamic", name="model"):
    return torch_package(wrapper(case), name)


def tree_spec(value):
    """As PyTorch writes it; 0 stands for a tensor."""

    def node(item):
        if item == 0:
            return {"type": None, "context": None, "children_spec": []}
        keyed = isinstance(item, dict)
        return {
            "type": f"builtins.{type(item).__name__}",
            "context": json.dumps(list(item) if keyed else None),
            "children_spec": [node(child) for child in (item.values() if keyed else item)],
        }

    return json.dumps([1, node(value)])


class Manifests(CommandCase):
    def pt2(self, manifest, files=None):
        text = manifest if isinstance(manifest, bytes) else json.dumps(manifest).encode()
        files = {**(files or model()), "manifest.json": text}
        return self.zip("stem.pt2", {f"archive/{path}": data for path, data in files.items()})

    def names(self, package, *args, status=0):
        return [
            [found["library"], *(t["name"] for t in found["inputs"] + (found["outputs"] or []))]
            for found in self.inspect(package, *args, status=status)
        ]

    def test_names_reach_inspect_and_the_documents(self):
        package = self.pt2({"name": "my net", **NAMES})
        self.assertEqual(self.names(package), [["my_net", "image", "mask", "logits"]])
        self.assertEqual(self.names(package, "--name", "n")[0][0], "n")
        self.assertNotIn("ctest", self.command(package, "-o", "out").stdout)
        project = tree(self.root / "out")
        self.assertIn(b"input 1 (mask)", project["include/my_net.h"])
        self.assertIn(b"| output 0 | `logits` |", project["README.md"])
        self.assertNotIn(b"ctest", project["README.md"])

    def with_trees(self, inputs, outputs, case="dynamic"):
        specs = f'in_spec_ = R"({tree_spec(inputs)})"; out_spec_ = R"({tree_spec(outputs)})";'
        text = re.sub(r"(AOTInductorModelBase\(.*?\) {)", lambda m: m[1] + specs, wrapper(case))
        return torch_package(text)

    def test_a_plain_package_keeps_its_keywords_and_keys(self):
        for inputs, outputs, names in [
            ((), 0, "input0 input1 output0"),
            (((0,), {"mask": 0}), {"logits": 0}, "input0 mask logits"),
            ((({"image": 0},), {"past": [{"k": 0}]}), (0,), "image past.0.k output0"),
            ((({"x": 0}, {"x": 0}), {}), {"a": {7: 0}}, "input0 input1 a.7"),
            (((0,), {"input0": 0}), 0, "input0 input1 output0"),
            (((), {"a": 0, "flag": 0, "b": 0}), 0, "input0 input1 output0"),
        ]:
            package = self.zip("stem.pt2", self.with_trees(inputs, outputs))
            self.assertEqual(self.names(package), [["stem", *names.split()]])
        files = self.with_trees(((0,), {}), dict.fromkeys("abcdef", 0), "aliases")
        self.assertEqual(self.names(self.zip("stem.pt2", files))[0][2:], list("abcdf"))
        package = self.pt2({"inputs": NAMES["inputs"]}, self.with_trees(((0,), {"m": 0}), {"y": 0}))
        self.assertEqual(self.names(package), [["stem", "image", "mask", "y"]])

    def test_metadata_reaches_inspect_and_the_library(self):
        metadata = {"trained_on": HOSTILE, "epochs": 3}
        path = "data/aotinductor/model/w.wrapper_metadata.json"
        package = self.zip("stem.pt2", {**model(), path: json.dumps(metadata).encode()})
        self.assertEqual(self.inspect(package)[0]["metadata"], {**metadata, "epochs": "3"})
        self.assertRegex(self.command("inspect", package).stdout, r"Metadata\n.*\n +epochs +3\n")
        self.command(package, "-o", "out")
        self.assertIn('{"epochs", "3"}', (self.root / "out/models/stem/program.c").read_text())

    def test_facts_that_make_no_sense_are_refused(self):
        baked = {"name": "b", "dtype": "int16", "shape": [1], "bytes": "0100"}
        for manifest, key in [
            ({"baked": [{**baked, "bytes": "01"}]}, "baked[0].bytes"),
            ({"baked": [{**baked, "dtype": "half"}]}, "baked[0].dtype"),
            ({"baked": [{**baked, "shape": [None]}]}, "baked[0].shape"),
            (
                {"values": [{"name": "v", "buffer": "buf0", "shape": [None, None]}]},
                "values[0].shape",
            ),
            ({"tied": ["a"]}, "tied[0]"),
            ({"unsaved": [1]}, "unsaved"),
        ]:
            self.assert_refused(self.pt2(manifest), f'"{key}"')

    def test_every_key_is_optional(self):
        self.assertEqual(self.names(self.pt2({})), [["stem", "input0", "input1", "output0"]])
        package = self.pt2({"inputs": [{}, {"name": "mask"}]})
        self.assertEqual(self.names(package), [["stem", "input0", "mask", "output0"]])

    def test_names_leave_the_weights_and_the_code_as_they_are(self):
        self.command(self.pt2({}, model("at_load")), "-o", "plain")
        (found,) = self.inspect("stem.pt2")
        names = {key: [{"name": f"n{i}"} for i, _ in enumerate(found[key])] for key in NAMES}
        self.command(self.pt2(names, model("at_load")), "-o", "named")
        plain, named = (tree(self.root / name / "models/stem") for name in ("plain", "named"))
        self.assertIn("stem.weights", plain)
        self.assertEqual([path for path in plain if plain[path] != named[path]], ["program.c"])

    def test_a_refused_model_still_shows_its_inputs_names(self):
        unknown = (b"call_add(x, x", b"aoti_torch_cuda_unheard_of(x, x")
        files = {path: data.replace(*unknown) for path, data in model().items()}
        self.assertEqual(self.names(self.pt2(NAMES, files), status=1), [["stem", "image", "mask"]])

    def test_another_tool_s_manifest_is_left_out_with_a_note(self):
        self.command(self.zip("stem.pt2", model()), "-o", "plain")
        for theirs, cause in [
            ({"name": "app", "version": 2}, '"version": is not known'),
            ({"name": "app", "inputs": ["a", "b", "c"]}, "inputs[0] must be a JSON object"),
            ({"inputs": [{"name": "a", "shape": [1]}]}, '"inputs[0].shape": is not known'),
            ({"samples": 1000}, '"samples": must be a list'),
            ([1], "must be a JSON object"),
            (b"\n// theirs\x1b", "manifest.json:2 is left out"),
            (b" " * (5 << 20), "limit of 4 MiB"),
        ]:
            with self.subTest(cause):
                self.assertIn(cause, self.command(self.pt2(theirs), "-o", "out").stderr)
                self.assertEqual(tree(self.root / "out"), tree(self.root / "plain"))

    def test_a_manifest_must_fit_its_model(self):
        files = {**model(), "in.bin": b"i", "in.json": b"{}"}
        for manifest, cause in [
            ({"inputs": [{}]}, '"inputs": lists 1, and the model has 2'),
            ({"outputs": []}, '"outputs": lists 0, and the model has 1'),
            ({"inputs": [{"name": "input1"}, {}]}, "'input1' is empty or is used twice"),
            ({"outputs": [{"name": ""}]}, '"outputs[0].name"'),
            ({"samples": [{"input": "../in.bin"}]}, "has no '../in.bin'"),
            ({"samples": [{"input": "in.bin", "expect": "in.json"}]}, "is read as text"),
            ({"samples": [{"input": "in.bin", "tolerance": -1}]}, "give 0 or more"),
            ({"samples": [{"input": "in.bin"}] * 257}, "limit of 256"),
        ]:
            with self.subTest(cause):
                self.assert_refused(self.pt2(manifest, files), "manifest.json", cause)

    def test_each_of_several_models_has_its_own(self):
        own = {**NAMES, "samples": [{"input": "s/in.bin"}]}
        files = {**model(name="a"), **model(name="b"), "data/aotinductor/b/s/in.bin": b"i"}
        files["data/aotinductor/b/manifest.json"] = json.dumps(own).encode()
        package = self.pt2({"name": "n"}, files)
        a, b = ["n_a", "input0", "input1", "output0"], ["n_b", "image", "mask", "logits"]
        self.assertEqual(self.names(package), [a, b])
        self.assertEqual(self.names(package, "--model", "b"), [["n", *b[1:]]])
        self.command(package, "-o", "out")
        self.assertEqual(tree(self.root / "out/models/n_b/samples"), {"0.in.safetensors": b"i"})
        self.assert_refused(self.pt2(NAMES, files), "several models", args=["--model", "a"])

    def test_samples_are_copied_once_each_under_plain_names(self):
        large = os.urandom(3 << 20)
        first = {"input": "$(a) b;.safetensors", "expect": "want", "tolerance": 0.003}
        files = {**model(), "want": b"w", first["input"]: large}
        package = self.pt2({"samples": [first, {"input": "want", "written": "want"}]}, files)
        self.assertIn("ctest --test-dir out/build", self.command(package, "-o", "out").stdout)
        project = tree(self.root / "out")
        self.assertEqual(
            tree(self.root / "out/models/stem/samples"),
            {"0.in.safetensors": large, "0.out.safetensors": b"w"},
        )
        self.assertIn(b'0.out.safetensors --max-error 0.003"', project["CMakeLists.txt"])
        self.assertIn(b"ctest --test-dir build", project["README.md"])
        self.assertIn(b"samples/0.in.safetensors", project["sbom.spdx.json"])

    def runner(self, manifest):
        self.command(self.pt2(manifest), "-o", "out")
        configure(self.root / "out", self.root / "build", "-DCMAKE_C_FLAGS=-O0 -Werror")
        make(self.root / "build")

        def run(tensors, status):
            (self.root / "in").write_bytes(safetensors(**tensors))
            how = {"program": "build/stem-run", "env": FAKE, "preexec_fn": None}
            return self.command("--input", "in", status=status, **how).stderr

        return run

    def test_a_name_stays_text_and_is_shown_in_errors(self):
        run = self.runner({"inputs": [{"name": HOSTILE}, {"name": "mask"}]})
        x, y = ([9, 4], 0), ([7], 0)
        run({"input0": x, "mask": y}, 0)
        self.assertIn(f"{HOSTILE} has 1 dimensions", run({"input0": y, "input1": y}, 1))
        said = run({"input0": x, "input1": ([8], 0)}, 1)
        self.assertRegex(said, "input1 has size 8 .*; input1 is mask\n")

    def test_names_that_look_like_numbers_find_their_own_tensors(self):
        run = self.runner({"inputs": [{"name": "input1"}, {"name": "input2"}]})
        x, y = ([9, 4], 0), ([7], 0)
        run({"input1": x, "input2": y}, 0)
        run({"input0": x, "input1": y}, 0)
        self.assertIn("no tensor named 'input0'", run({"input1": x}, 1))


main()
