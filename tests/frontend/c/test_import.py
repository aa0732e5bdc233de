"""What is read from a C package's sources and manifest, and what is refused."""

from harness import CommandCase, c_package, main, ptx, tree, weight, weights_payload


class Sources(CommandCase):
    def facts(self, text):
        (model,) = self.inspect(self.folder("net", {"a.c": text.encode()}))
        return {key for key in ["calls_driver", "has_main"] if model[key]}

    def test_driver_and_main(self):
        for text, want in {
            "#include <cuda.h>": {"calls_driver"},
            '  # /**/ include "cuda.h"': {"calls_driver"},
            "int cuInit(unsigned);": {"calls_driver"},
            "int\nmain (int argc, char **argv) // start\n{}": {"has_main"},
            '// #include <cuda.h>\n/* int main() {} */ char *s = "\\" main() {";': set(),
            "#include <mycuda.h>\nint main(void); int domain() {} int f() { d->cuInit(0); }": set(),
            "char c = '\"'; int main() {} /* never closed": {"has_main"},
        }.items():
            with self.subTest(text):
                self.assertEqual(self.facts(text), want)

    def kernels(self, files):
        return [kernel["name"] for kernel in self.inspect(self.zip("net.zip", files))[0]["kernels"]]

    def test_every_entry_is_a_kernel(self):
        self.assertEqual(self.kernels({"k.ptx": ptx("a", "b"), "l.ptx": ptx("c")}), ["a", "b", "c"])
        files = {"x/k.ptx": ptx("a", "b"), "y/k.ptx": ptx("a", "c")}
        self.assertEqual(self.kernels(files), ["x/k.ptx:a", "b", "y/k.ptx:a", "c"])
        self.assertEqual(self.kernels({"x/k.ptx": ptx("a"), "y/k.ptx": ptx("a")}), ["a"])

    def test_a_symbol_for_two_files(self):
        files = {"x/k.ptx": ptx("a"), "y/k.ptx": ptx("b"), "a.c": b"\nextern char __k_start[];"}
        self.assert_refused(self.zip("net.zip", files), "a.c:2:13", "__x_k_start")
        self.assert_refused(
            self.zip("net.zip", {"a-b.ptx": ptx("a"), "a_b.ptx": ptx("b")}), "rename"
        )

    def test_a_header_keeps_the_spelling_it_is_included_by(self):
        self.command(self.zip("net.zip", {"A.C": b'#include "B.H"', "B.H": b""}), "-o", "out")
        self.assertEqual(set(tree(self.root / "out/models/net/src")), {"A.c", "B.H"})

    def test_other_code_is_named(self):
        package = self.zip("net.zip", {"k.ptx": ptx("a"), "k.cu": b"", "z.cpp": b"", "NOTES": b""})
        self.assertIn("'k.cu' and 1 more", self.command(package, "-o", "out").stderr)

    def test_a_kernel_that_needs_a_cluster_launch(self):
        text = ptx("a", target="sm_90").replace(b"\n{", b" .explicitcluster\n{")
        self.assert_refused(self.zip("net.zip", {"k.ptx": text}), "k.ptx:4", ".explicitcluster")
        self.assertEqual(self.kernels({"k.ptx": text, "a.c": b"#include <cuda.h>"}), ["a"])

    def test_ptx_is_read_as_ptxas_reads_it(self):
        head, entry = ptx(), ptx("a").removeprefix(ptx())
        for between in b'#line 12 "a.cu"\n', b' # 1 "C:\\k\\" 1 3\n', b'.file 1 "C:\\k\\"\n':
            self.assertEqual(self.kernels({"k.ptx": head + between + entry + b'// "\n\x1a'}), ["a"])

    def test_dropped_forms_of_ptx_are_named(self):
        for old in "shfl.down.b32 %v, %v, 1, 31", "vote.any.pred %p, %p", "mad.f32 %f, %f, %f, %f":
            text = ptx("a", target="sm_60").replace(b"ret;", old.encode() + b";")
            self.assert_refused(self.zip("net.zip", {"k.ptx": text}), old.split()[0], "dropped")
        self.command(self.zip("net.zip", {"k.ptx": text.replace(b"mad", b"mad.rn")}), "-o", "out")
        text = ptx("a", target="sm_60").replace(b"ret;", b"shfl.down.b32 %v, %v, 1, 31;")
        self.command(self.zip("net.zip", {"k.ptx": text}), "-o", "out", "--arch", "60")

    def test_what_needs_a_linker_is_named(self):
        def using(declaration, use):
            return ptx() + declaration + b"\n.entry k() { " + use + b" }"

        calls = using(b".extern .func twice();", b"call twice, ();")
        self.assert_refused(self.zip("net.zip", {"k.ptx": calls}), "k.ptx:5", "'twice'", "-rdc")
        self.assertEqual(self.kernels({"k.ptx": calls.replace(b"twice", b"free")}), ["k"])
        aliased = using(b".func f() {} .func g(); .alias g, f;", b"call g, ();")
        self.assertEqual(self.kernels({"k.ptx": aliased}), ["k"])
        files = {"k.ptx": using(b".extern .global .u32 n;", b"st.global.u32 [n], 1;")}
        self.assertEqual(self.kernels(files), ["k"])
        files["n.ptx"] = ptx() + b".visible .global .u32 n;"
        self.assert_refused(self.zip("net.zip", files), "'n' is defined in 'n.ptx'")


class Manifest(CommandCase):
    def test_faults(self):
        def port(**changes):
            return {"inputs": [{"dtype": "int8", "shape": [1], **changes}]}

        table = "data/table.bin"
        for changes, message in [
            ({"input": []}, '"input": is not known; the keys here are name, run, inputs'),
            ({"name": 3}, '"name": must be a string'),
            ({"run": None}, '"run": is missing'),
            ({"run": "f(); int g"}, "no name of a C function"),
            ({"run": "absent"}, "no source has 'absent'"),
            ({"outputs": []}, '"outputs": is missing or empty'),
            ({"inputs": [3]}, "inputs[0] must be a JSON object"),
            ({"inputs": [{"shape": []}]}, '"inputs[0].dtype": is missing'),
            (port(dtype="float"), "'float' is no type; give one of bool,"),
            (port(shape=[-1]), "sizes are fixed"),
            (port(shape=["batch"]), "sizes are fixed"),
            (port(shape=[1] * 9), "8 dimensions"),
            (port(shape=[2**32, 2**32]), "1 TiB"),
            (port(written=1), "true or false"),
            ({"workspace_bytes": -1}, "is -1"),
            ({"weights": [weight("w", 1, "../outside.bin")]}, "has no '../outside.bin'"),
            ({"weights": [weight("w", 1, "net.c")]}, "read as text"),
            (
                {"weights": [weight("w", 299, table)]},
                'has 300; check its type and shape, or give "offset"',
            ),
            ({"weights": [weight("w", 2, table, offset=299)]}, "2 bytes from offset 299"),
            ({"weights": [weight("w", 1, table, offset=2**63 - 1)]}, '"weights[0].offset"'),
            ({"weights": [weight("w", 1, table, offset=i) for i in (0, 1)]}, "used twice"),
            ({"weights": [weight(f"w{i}", 2, table, offset=i) for i in (1, 0)]}, "overlap"),
            ({"kernels": {"cpy": {"shared_bytes": 1}}}, '"kernels.cpy": no kernel'),
            ({"kernels": {"copy": {"shared_bytes": 2**32}}}, "4294967296"),
        ]:
            with self.subTest(message):
                self.assert_refused(
                    self.zip("net.zip", c_package(**changes)), "manifest.json", message
                )

    def test_faults_of_the_file(self):
        for text, message in {
            b'{\n  "name": "a",\n}': "manifest.json:3:1",
            b'{"name": "a", "name": "b"}': "duplicate",
            b"": "not valid JSON",
            b"[]": "the manifest must be a JSON object",
            b"[" * 100000: "depth",
            b" " * (5 << 20): "4 MiB",
        }.items():
            self.assert_refused(self.zip("net.zip", {"a.c": b"", "manifest.json": text}), message)
        self.assert_refused(
            self.zip("net.zip", {"a.c": b"", "x/manifest.json": b"{}"}), "at the top"
        )

    def test_weights_keep_the_manifests_order(self):
        files = {"a.bin": b"AAAaa", "b.bin": b"B" * 300}
        weights = [
            weight("b", 300, "b.bin"),
            weight("a2", 2, "a.bin", offset=3, state=True),
            weight("a1", 3, "a.bin", offset=0),
        ]
        package = self.tar("net.tgz", {**c_package(weights=weights), **files}, "gz")
        self.command(package, "-o", "out")
        want = files["b.bin"].ljust(512, b"\0") + b"aa".ljust(256, b"\0") + b"AAA".ljust(256, b"\0")
        self.assertEqual(weights_payload(self.root / "out"), want)
        kinds = [item["kind"] for item in self.inspect(package)[0]["weights"]]
        self.assertEqual(kinds, ["shared", "state", "shared"])

    def test_a_weights_file_names_its_computation(self):
        def identity(changes):
            self.command(self.zip("net.zip", {**c_package(), **changes}), "-o", "out")
            return (self.root / "out/models/net/net.weights").read_bytes()[16:24]

        self.assertEqual(identity({}), identity({"data/table.bin": b"x" * 300}))
        self.assertNotEqual(identity({}), identity({"kernels/copy.ptx": ptx("copy", "more")}))
        table = {"t.h": b'#include "t.def"'}
        self.assertNotEqual(identity({**table, "t.def": b"1"}), identity({**table, "t.def": b"2"}))


main()
