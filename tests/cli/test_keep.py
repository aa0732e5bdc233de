"""--keep: intermediate values as outputs."""

import json
import re

from harness import WrapperCase, main, wrapper

HEAD = wrapper("at_load").split("void AOTInductorModel::run_impl")[0]
LAUNCHERS = wrapper("at_load").split("// What follows each case")[1]


def new(name):
    return (
        f"AtenTensorHandle {name}_handle; aoti_torch_empty_strided(1, n, one, "
        f"cached_torch_dtype_float32, cached_torch_device_type_cuda, this->device_idx_, "
        f"&{name}_handle); RAIIAtenTensorHandle {name}({name}_handle);\n"
    )


def step(nodes, operators, call):
    return (
        f"// Topologically Sorted Source Nodes: [{nodes}], Original ATen: [{operators}]\n{call}\n"
    )


def model(*statements):
    return f"""{HEAD}void AOTInductorModel::run_impl() {{
  auto inputs = steal_from_raw_handles_to_raii_handles(input_handles, 1);
  auto& kernels = static_cast<AOTInductorModelKernels&>(*this->kernels_.get());
  auto x = std::move(inputs[0]);
  static constexpr int64_t n[] = {{64L, }};
  static constexpr int64_t half[] = {{32L, }};
  static constexpr int64_t one[] = {{1L, }};
{"".join(statements)}}}
//{LAUNCHERS}"""


# A convolution whose bias comes with the next kernel, which works in place.
LAYERS = model(
    new("buf0"),
    step("conv2d", "aten.convolution", "call_add(x, x, buf0, 64L, kernels);"),
    "auto buf1 = std::move(buf0);  // reuse\n",
    step("conv2d, relu", "aten.convolution, aten.relu", "call_scale(buf1, 2L, 64L, kernels);"),
    new("buf2"),
    step("mul, add", "aten.mul, aten.add", "call_add(buf1, x, buf2, 64L, kernels);"),
    "output_handles[0] = buf2.release();\n",
)


class Keep(WrapperCase):
    def found(self, text, *args, manifest=None):
        self.write(text, files={"manifest.json": json.dumps(manifest or {})})
        (found,) = json.loads(self.tool("inspect", "net", "--json", *args))["models"]
        return found

    def values(self, text):
        return [(value["buffer"], value["node"]) for value in self.found(text)["values"]]

    def ops(self, *args):
        ir = self.tool("inspect", "net", "--ir=import", *args).split("method run")[1]
        return re.findall(r"^  (?:launch @(\w+)|copy to=%(\w+))", ir, re.M)

    def test_a_node_names_only_its_finished_value(self):
        self.assertEqual(self.values(LAYERS), [("buf0", None), ("buf1", "relu"), ("buf2", "add")])
        self.assertRegex(self.tool("inspect", "net"), r"buf1 +float32 +\[64\] +relu\n")

    def test_a_value_is_copied_before_it_is_updated_in_place(self):
        found = self.found(LAYERS, "--keep", "relu", "--keep", "buf0", "--keep", "relu")
        self.assertEqual([spec["name"] for spec in found["outputs"]], ["output0", "buf0", "relu"])
        self.assertEqual(
            ["".join(op) for op in self.ops("--keep", "buf0", "--keep", "relu")],
            ["add", "output1", "scale", "output2", "add"],
        )

    def test_a_buffer_that_is_changed_under_its_name_has_a_value_for_each_step(self):
        text = model(
            new("buf0"),
            step("scatter", "aten.scatter", "call_add(x, x, buf0, 64L, kernels);"),
            "call_scale(buf0, 2L, 64L, kernels);\n",
            "output_handles[0] = buf0.release();\n",
        )
        self.assertEqual(self.values(text), [("buf0", None), ("buf0_2", None)])

    def test_a_concatenation_is_kept_once_all_parts_are_there(self):
        text = model(
            new("buf2"),
            "auto buf0 = reinterpret_tensor_wrapper(buf2, 1, half, one, 0L);  // alias\n",
            "auto buf1 = reinterpret_tensor_wrapper(buf2, 1, half, one, 32L);  // alias\n",
            step("cat", "aten.cat", "call_add(x, x, buf0, 32L, kernels);"),
            step("cat", "aten.cat", "call_add(x, x, buf1, 32L, kernels);"),
            new("buf3"),
            step("add", "aten.add", "call_add(buf2, x, buf3, 64L, kernels);"),
            "output_handles[0] = buf3.release();\n",
        )
        self.assertEqual(self.values(text)[:3], [("buf0", None), ("buf1", None), ("buf2", None)])
        ops = ["".join(op) for op in self.ops("--keep", "buf2")]
        self.assertEqual(ops, ["add", "add", "output1", "add"])

    def test_the_manifest_gives_module_paths_and_shapes(self):
        values = [
            {"name": "stem.act", "buffer": "buf1", "shape": [4, None]},
            {"name": "stem", "buffer": "buf1"},
            {"name": "gone", "buffer": "buf9"},
            {"name": "y", "buffer": "buf2"},
        ]
        manifest = {"values": values, "outputs": [{"name": "y"}]}
        found = self.found(LAYERS, "--keep", "*", manifest=manifest)
        self.assertEqual(found["values"][1]["modules"], ["stem.act", "stem"])
        self.assertEqual(
            [(spec["name"], spec["shape"]) for spec in found["outputs"]],
            [("y", [64]), ("buf0", [64]), ("stem.act", [4, 16]), ("y_2", [64])],
        )
        values[0]["shape"] = [5, 5]
        self.found(LAYERS, manifest=manifest)
        refusal = self.tool("inspect", "net", "--keep", "stem.act", status=1)
        self.assertIn("the manifest's shape for 'stem.act'", refusal)

    def test_dynamic_sizes(self):
        values = self.found(wrapper("dynamic"))["values"]
        found = self.found(wrapper("dynamic"), "--keep", values[0]["name"])
        self.assertIn(None, values[0]["shape"])
        self.assertEqual(found["outputs"][-1]["shape_text"], values[0]["shape_text"])

    def test_a_wrong_name_gets_advice(self):
        self.write(LAYERS)
        for name, advice in [
            ("conv2d", "fused it with its neighbours, and 'relu' comes after it"),
            ("relu_3", "near it are 'relu'"),
            ("zzz", "'aoti-package inspect' lists"),
        ]:
            self.assertIn(advice, self.tool("net", "-o", "out", "--keep", name, status=1))

    def test_samples_need_no_answers_for_kept_values(self):
        samples = [{"input": "x.bin", "expect": "x.bin"}]
        self.write(LAYERS, files={"manifest.json": json.dumps({"samples": samples}), "x.bin": "x"})
        self.steps("--keep", "buf[01]")
        self.assertIn('"--kept 2 --input', (self.project / "CMakeLists.txt").read_text())

    def test_the_weights_file_is_the_same(self):
        self.write(LAYERS)
        files = []
        for args in ([], ["--keep", "*"]):
            self.steps(*args)
            files.append((self.project / "models/net/net.weights").read_bytes())
        self.assertEqual(*files)


if __name__ == "__main__":
    main()
