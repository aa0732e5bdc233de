"""--methods: the models of a package as one library, with one copy of the weights and one state."""

import json
import re

from harness import CommandCase, main, safetensors, torch_package, tree, weights_payload, wrapper

WRITES_CACHE = "call_add(buf0, bias, cache, 64L, kernels);"
READS_CACHE = "call_add(x, cache, buf0, 64L, kernels);"


def changed(text, *pairs):
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in text, old
        text = text.replace(old, new)
    return text


def writer(*pairs):
    return changed(wrapper("aliases"), *pairs)


def reader(*pairs):
    """Its first step depends on nothing but the cache and a weight."""
    return writer(
        WRITES_CACHE,
        "",
        READS_CACHE,
        "AtenTensorHandle buf1; aoti_torch_empty_strided(1, n, one, cached_torch_dtype_float32, "
        "cached_torch_device_type_cuda, this->device_idx_, &buf1);\n"
        "call_add(bias, cache, buf1, 64L, kernels); call_add(x, buf1, buf0, 64L, kernels);",
        *pairs,
    )


ONE_ELEMENT = ("[0].shape = {64}", "[0].shape = {1}")


class Methods(CommandCase):
    def pt2(self, manifest=None, more=None, **models):
        files = {"manifest.json": json.dumps(manifest).encode()} if manifest else {}
        for name, text in models.items():
            files |= torch_package(text, name)
        return self.zip("net.pt2", {**files, **(more or {})})

    def library(self, package, *args):
        (found,) = self.inspect(package, *args)
        return found

    def kinds(self, found):
        return [(weight["name"], weight["kind"]) for weight in found["weights"]]

    def test_what_one_writes_is_state_in_all_and_is_not_folded(self):
        package = self.pt2(fill=writer(), look=reader())
        self.assertIn(("buf1", "derived"), self.kinds(self.library(package, "--model", "look")))
        found = self.library(package, "--methods")
        self.assertEqual(self.kinds(found), [("cache", "state"), ("bias", "shared")])
        self.assertEqual([method["name"] for method in found["methods"]], ["fill", "look"])
        self.assertEqual(found["library"], "net")

    def test_the_project_has_one_copy_of_each_weight_and_kernel(self):
        swapped = reader('"cache"', '"was"', '"bias"', '"cache"', '"was"', '"bias"')
        self.command(self.pt2(fill=writer(), look=swapped), "--methods", "-o", "out")
        self.assertEqual(len(weights_payload(self.root / "out")), 512)
        project = tree(self.root / "out/models/net")
        self.assertEqual(project["kernels/kernels.cmake"].count(b"aotp_module(add"), 1)
        for method in ("fill", "look"):
            steps = project[f"src/steps_{method}.c"].decode()
            places = dict(re.findall(r"(\w+) = aotp_weight\(run, (\d+)\)", steps))
            self.assertEqual(places, {"cache": "0", "bias": "1"})
        header = (self.root / "out/include/net.h").read_text()
        self.assertRegex(header, r'Method "fill":\n//   input 0(.*\n)+// Method "look"')
        self.assertIn("| **method** | `look` |", (self.root / "out/README.md").read_text())

    def test_kernels_are_shared_by_their_code_and_not_by_their_names(self):
        add = torch_package("")["data/aotinductor/model/add.ptx"]
        renamed = writer("call_add", "call_sum_7", '__add_start, "add"', '__sum_7_start, "sum_7"')
        for code, count in [(add, 0), (add.replace(b"add.f32", b"mul.f32"), 1)]:
            code = re.sub(rb"\badd(?=\(|_param)", b"sum_7", code)
            package = self.pt2(a=writer(), b=renamed, more={"data/aotinductor/b/sum_7.ptx": code})
            kernels = [kernel["name"] for kernel in self.library(package, "--methods")["kernels"]]
            self.assertEqual(kernels.count("sum_7"), count, kernels)

    def test_derived_weights_are_shared_only_if_made_alike(self):
        same = wrapper("at_load")
        other = changed(
            same, "call_add(folded, folded, buf1", "call_add(folded, constants_->at(0), buf1"
        )
        for second, count in [(same, 2), (other, 3)]:
            found = self.library(self.pt2(a=same, b=second), "--methods")
            self.assertEqual([kind for _, kind in self.kinds(found)].count("derived"), count)

    def test_a_weight_is_freed_only_if_no_method_reads_it(self):
        at_load = wrapper("at_load")
        reads = changed(at_load, "call_add(x, buf1", "call_add(x, constants_->at(0)")
        for second, kind in [(at_load, "load-only"), (reads, "shared")]:
            found = self.library(self.pt2(a=at_load, b=second), "--methods")
            self.assertEqual(self.kinds(found)[0], ("w", kind))

    def test_the_workspace_is_the_largest(self):
        found = self.library(self.pt2(a=wrapper("at_load"), b=wrapper("reuse")), "--methods")
        sizes = [method["workspace_bytes"] for method in found["methods"]]
        self.assertLess(sizes[0], sizes[1])
        self.assertEqual(found["workspace_bytes"], sizes[1])

    def test_weights_that_differ_are_refused_by_name(self):
        args = ["--methods"]
        shorter = reader("[1].shape = {64}", "[1].shape = {32}")
        self.assert_refused(self.pt2(a=writer(), b=shorter), "'bias'", "float32[32]", args=args)
        blob = {"data/aotinductor/b/w.wrapper_weights.blob": b"\1" * 511 + b"\2"}
        package = self.pt2(a=writer(), b=reader(), more=blob)
        self.assert_refused(
            package, "'a' and 'b' both have 'bias', with different values", args=args
        )

    def test_constants_that_pytorch_numbered_stay_apart(self):
        numbered = ('"bias"', '"_tensor_constant0"')
        blob = {"data/aotinductor/b/w.wrapper_weights.blob": b"\1" * 511 + b"\2"}
        package = self.pt2(a=writer(*numbered), b=reader(*numbered), more=blob)
        self.assertEqual(len(self.library(package, "--methods")["weights"]), 3)

    def test_state_that_another_method_folds_at_load_is_refused(self):
        package = self.pt2(a=writer(), b=changed(wrapper("at_load"), '"w"', '"cache"'))
        self.assert_refused(package, "'b' folds 'cache'", args=["--methods"])

    def test_a_position_may_be_set_by_one_method_and_read_by_another(self):
        sets = writer(*ONE_ELEMENT, READS_CACHE, "call_add(x, x, buf0, 64L, kernels);")
        package = self.pt2(a=sets, b=writer(*ONE_ELEMENT))
        self.library(package, "--methods")
        self.assert_refused(package, "'cache' is written and never read", args=["--model", "a"])
        self.library(package, "--model", "a", "--write-only", "ca*")
        self.library(self.pt2({"baked": []}, a=sets))

    def test_small_state_that_a_method_may_have_baked_in(self):
        models = {"a": writer(*ONE_ELEMENT), "b": wrapper("dynamic")}
        note = self.command(self.pt2(**models), "--methods", "-o", "out").stderr
        self.assertIn("'a' writes the small buffer 'cache', which 'b' does not declare", note)
        path = "data/aotinductor/b/manifest.json"
        package = self.pt2(more={path: b'{"baked": []}'}, **models)
        self.assertEqual(self.command(package, "--methods", "-o", "out").stderr, "")
        baked = [{"name": "cache", "dtype": "uint8", "shape": [1], "bytes": "00"}]
        package = self.pt2(more={path: json.dumps({"baked": baked}).encode()}, **models)
        self.assert_refused(package, "'b' has its first value in a kernel", args=["--methods"])

    def test_without_the_flag_models_stay_apart_with_a_note(self):
        done = self.command(self.pt2(a=writer(), b=writer()), "-o", "out")
        self.assertIn("net_a, net_b", done.stdout)
        self.assertRegex(done.stderr, "both write a buffer 'cache'.*--methods")

    def test_the_flag_or_the_manifest_chooses_and_orders(self):
        models = {"a": writer(), "b": wrapper("dynamic"), "c": reader()}
        for manifest, args, names in [
            (None, ["--methods=c,a"], ["c", "a"]),
            ({"methods": ["b", "a"]}, [], ["b", "a"]),
            ({"methods": ["b", "a"]}, ["--methods=c"], ["c"]),
        ]:
            found = self.library(self.pt2(manifest, **models), *args)
            self.assertEqual([method["name"] for method in found["methods"]], names)
            self.assertEqual(found["inputs"], found["methods"][0]["inputs"])
        self.assertIsNone(self.library("net.pt2", "--model", "a")["methods"])
        self.assert_refused("net.pt2", "no model 'd'", "a, b, c", args=["--methods=a,d"])
        self.command("net.pt2", "--methods", "--model", "a", "-o", "out", status=2)
        package = self.pt2(**{"a;b": writer(), "c": reader()})
        self.assert_refused(package, "'a;b' cannot name a method", args=["--methods"])

    def test_samples_name_their_methods(self):
        samples = [{"input": "x.safetensors", "method": name} for name in "aba"]
        more = {"x.safetensors": safetensors(input0=([64], 0))}
        manifest = {"methods": ["a", "b"], "samples": samples}
        self.command(self.pt2(manifest, more, a=writer(), b=reader()), "-o", "out")
        lists = (self.root / "out/CMakeLists.txt").read_text()
        self.assertEqual(re.findall(r"--method (\w) --input", lists), list("aba"))
        self.command("net.pt2", "--model", "a", "-o", "out")
        self.assertNotIn("SAMPLES", (self.root / "out/CMakeLists.txt").read_text())
        samples[1]["method"] = "c"
        self.assert_refused(self.pt2(manifest, more, a=writer(), b=reader()), "samples[1].method")

    def test_a_refused_method_shows_its_calls(self):
        unknown = writer(READS_CACHE, "aoti_torch_cuda_unheard_of(x);")
        (found,) = self.inspect(self.pt2(a=reader(), b=unknown), "--methods", status=1)
        self.assertFalse(found["methods"][1]["library_calls"][0]["supported"])
        text = self.command("inspect", "net.pt2", "--methods", status=1).stdout
        self.assertRegex(text, r"Method b(.*\n)+.*unheard_of.*NOT SUPPORTED")


if __name__ == "__main__":
    main()
