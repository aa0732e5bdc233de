"""Every packaging of the corpus, and the packages that must be refused."""

from harness import CORPUS, CommandCase, main, tree, weights_payload


def case(name):
    return CORPUS / name / "model.pt2"


class Corpus(CommandCase):
    def test_every_packaging_gives_the_same_weights(self):
        payloads = set()
        for name in ["default", "cpp_only", "standalone", "mmap", "blob", "embedded"]:
            with self.subTest(name):
                self.command(case(f"mlp_{name}"), "-o", name, "--arch", "87")
                payloads.add(weights_payload(self.root / name))
        self.assertEqual(len(payloads), 1)

    def test_a_package_unpacked_or_packed_again(self):
        self.command(case("mlp_embedded"), "-o", "want")
        self.run_ok("python3", "-m", "zipfile", "-e", case("mlp_embedded"), "unpacked")
        files = tree(self.root / "unpacked")
        for package in [self.root / "unpacked", self.tar("model.tgz", files, "gz")]:
            self.command(package, "-o", "got", "--name", "model")
            self.assertEqual(tree(self.root / "got"), tree(self.root / "want"))

    def test_several_models(self):
        self.command(case("two_models"), "-o", "out", "--name", "pair")
        self.assertEqual(
            {path.stem for path in self.root.glob("out/include/*")}, {"pair_first", "pair_second"}
        )
        self.command(case("two_models"), "-o", "out", "--name", "pair", "--model", "second")
        self.assertEqual(set(tree(self.root / "out/include")), {"pair.h", "pair.hpp"})
        self.assert_refused(case("two_models"), "one of: first, second", args=["--model", "x"])

    def test_each_optimisation_can_be_disabled(self):
        projects = []
        for disabled in [
            [],
            ["--disable=overlap"],
            ["--disable=hoist"],
            ["--disable=early-launch"],
        ]:
            self.command(case("llama"), "-o", "out", *disabled)
            self.assertNotIn(tree(self.root / "out"), projects, disabled)
            projects.append(tree(self.root / "out"))

    def test_convolutions_without_tf32(self):
        for flags in [], ["--disable", "fold,TF32"]:
            (model,) = self.inspect(case("resnet"), *flags)
            names = [k["name"] for k in model["kernels"] if k["builtin"]]
            exact = {"_exact_" in name for name in names if "convolution" in name}
            self.assertEqual(exact, {bool(flags)})
            self.command(case("resnet"), "-o", "out", *flags)
            self.assertEqual(
                "NO_TF32" in (self.root / "out/CMakeLists.txt").read_text(), bool(flags)
            )

    def test_refusals(self):
        self.assert_refused(case("not_compiled"), "never compiled", "aoti_compile_and_package")
        self.assert_refused(
            case("missing_kernel"), "triton_poi_fused_add_relu_t_0", "use_runtime_constant_folding"
        )

    def test_inspect_lists_what_is_known_of_a_refused_model(self):
        (model,) = self.inspect(case("custom_op"), status=1)
        self.assertEqual([call["supported"] for call in model["library_calls"]], [False])
        self.assertEqual((len(model["inputs"]), model["kernels"]), (1, None))
        self.assertIn("NOT SUPPORTED", self.command("inspect", case("custom_op"), status=1).stdout)

    def test_inspect_shows_dynamic_shapes_and_targets(self):
        (model,) = self.inspect(case("mlp_dynamic"))
        self.assertEqual(model["inputs"][0]["shape"], [None, 64])
        (model,) = self.inspect(case("matmul_hopper"), "--disable", "templates")
        causes = {kernel["architectures"]["87"].get("cause") for kernel in model["kernels"]}
        self.assertIn("wgmma", causes)


main(needs_corpus=True)
