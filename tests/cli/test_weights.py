"""aoti-package weights: a weights file from a retrained checkpoint."""

import json
import math
import struct
from resource import RLIMIT_DATA, setrlimit

from harness import CommandCase, c_package, is_sanitized, main, torch_package, weight, wrapper

CODES = {"F16": "e", "F32": "f", "F64": "d", "I8": "b", "I64": "q", "U8": "B", "BF16": "H"}
RAMP = [float(i) for i in range(64)]
OLD = b"\1" * 256


def pack(code, values):
    return struct.pack(f"<{len(values)}{CODES[code]}", *values)


def saved(tensors, metadata=None):
    """Each is a type, a shape and the values."""
    header, data = {"__metadata__": metadata or {"format": "pt"}}, b""
    for name, (code, shape, values) in tensors.items():
        start, data = len(data), data + pack(code, values)
        header[name] = {"dtype": code, "shape": shape, "data_offsets": [start, len(data)]}
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def floats(values=RAMP, shape=None):
    return ("F32", shape or [len(values)], values)


def model(first="a.weight", second="a.bias", *pairs, buffer=False):
    text = wrapper("aliases").replace('"cache"', f'"{first}"').replace('"bias"', f'"{second}"')
    if buffer:
        kind = "constants_info_[1].type = torch::aot_inductor::ConstantType::Buffer;"
        pairs = (*pairs, "constants_info_[1].dtype", f"{kind} constants_info_[1].dtype")
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in text, old
        text = text.replace(old, new)
    return text


BOTH = {"a.weight": floats(), "a.bias": floats(RAMP[::-1])}
PAYLOAD = pack("F32", RAMP + RAMP[::-1])


class Weights(CommandCase):
    def update(self, tensors, *args, text=None, manifest=None, metadata=None, status=0):
        files = torch_package(text or model())
        self.zip("net.pt2", {**files, "manifest.json": json.dumps(manifest or {}).encode()})
        (self.root / "new.safetensors").write_bytes(saved(tensors, metadata))
        out = self.root / "new.weights"
        out.unlink(missing_ok=True)
        done = self.command(
            "weights", "net.pt2", "new.safetensors", "-o", out, *args, status=status
        )
        self.said = done.stderr
        self.assertEqual([path.name for path in self.root.glob(".*")], [])
        self.assertEqual(out.exists(), status == 0)
        return out.read_bytes()[64:] if status == 0 else None

    def test_it_is_the_file_that_a_new_export_gives(self):
        self.assertEqual(self.update(BOTH), PAYLOAD)
        self.assertEqual(self.said, "")
        files = torch_package(model())
        files["data/aotinductor/model/w.wrapper_weights.blob"] = PAYLOAD
        self.command(self.zip("again/net.pt2", files), "-o", "out")
        self.assertEqual(
            (self.root / "new.weights").read_bytes(),
            (self.root / "out/models/net/net.weights").read_bytes(),
        )

    def converted(self, dtype, code, values, status=0):
        text = model(
            "a.weight",
            "a.bias",
            "[1].dtype = cached_torch_dtype_float32",
            f"[1].dtype = cached_torch_dtype_{dtype}",
            "[1].shape = {64}",
            f"[1].shape = {{{len(values)}}}",
        )
        tensors = {**BOTH, "a.bias": (code, [len(values)], values)}
        payload = self.update(tensors, text=text, status=status)
        return payload and payload[256:]

    def test_floats_round_to_the_nearest_and_ties_to_even(self):
        tiny, step = 2.0**-24, 2.0**-10
        halves = [1 + step / 2, 1 + 3 * step / 2, 65519.0, -0.0, tiny / 2, 1.5 * tiny, 0.1]
        halves += [2.0**-14 - tiny / 2, math.inf, -3.1e-5]
        single = struct.unpack(f"<{len(halves)}f", pack("F32", halves))
        self.assertEqual(self.converted("float16", "F32", halves)[:20], pack("F16", single))
        widened = struct.unpack("<10e", pack("F16", single))
        self.assertEqual(self.converted("float32", "F16", single)[:40], pack("F32", widened))
        got = self.converted("bfloat16", "F32", [1 + 2.0**-8, 1 + 3 * 2.0**-8, -math.inf, math.nan])
        self.assertEqual(got[:8], pack("BF16", [0x3F80, 0x3F82, 0xFF80, 0x7FC0]))
        self.assertEqual(self.converted("float32", "BF16", [0xBF82])[:4], pack("F32", [-1.015625]))
        twice = self.converted("float16", "F64", [1 + step / 2 + 2.0**-40])
        self.assertEqual(twice[:2], pack("F16", [1.0]))

    def test_values_that_a_type_cannot_hold_are_refused(self):
        self.assertEqual(self.converted("int8", "I64", [-128, 127])[:2], b"\x80\x7f")
        for dtype, code, value in [
            ("float16", "F32", 65520.0),
            ("int8", "U8", 200),
            ("uint8", "I8", -1),
        ]:
            self.converted(dtype, code, [value], status=1)
            self.assertIn("'a.bias' has a value that is too large", self.said)
        self.converted("int8", "F32", [1.0], status=1)
        self.assertIn("'a.bias' is float32, and the model needs int8", self.said)

    def strided(self, strides, values, offset=0, status=0):
        layout = f"[1].shape = {{2, 3}}; constants_info_[1].offset = {offset}"
        text = model(
            "a.weight",
            "a.bias",
            "[1].shape = {64}",
            layout,
            "[1].stride = {1}",
            f"[1].stride = {strides}",
        )
        payload = self.update({**BOTH, "a.bias": floats(values, [2, 3])}, text=text, status=status)
        return payload and payload[256:]

    def test_layouts(self):
        self.assertEqual(
            self.strided("{1, 2}", RAMP[:6]), pack("F32", [0, 3, 1, 4, 2, 5]) + OLD[24:]
        )
        view = OLD[:8] + pack("F32", [0, 1, 2]) + OLD[:4] + pack("F32", [3, 4, 5]) + OLD[36:]
        self.assertEqual(self.strided("{4, 1}", RAMP[:6], offset=2), view)
        self.assertEqual(self.strided("{0, 1}", RAMP[:3] * 2)[:12], pack("F32", RAMP[:3]))
        self.strided("{0, 1}", RAMP[:6], status=1)
        self.assertIn("repeated its elements at the export", self.said)

    def test_it_names_every_fault(self):
        self.update({"a.bias": floats(RAMP, [8, 8]), "a.gain": floats([0.5])}, status=1)
        self.assertIn("'a.weight' is missing", self.said)
        self.assertIn("'a.bias' has shape [8, 8], and the model needs [64]", self.said)
        self.assertIn("'a.gain' is so small that it was baked", self.said)

    def test_a_norm_that_was_folded_before_the_export(self):
        unfolded = {**BOTH, "norm.weight": floats(), "norm.running_var": floats()}
        self.update(unfolded, status=1)
        self.assertIn("has no 'norm.running_var', as when batch norms are folded", self.said)
        self.assertEqual(self.update(unfolded, "--ignore", "norm.*"), PAYLOAD)
        self.assertEqual(self.update({**unfolded, "aux.weight": floats(RAMP, [8, 8])}), PAYLOAD)

    def test_prefixes(self):
        for prefix in ("module.", "_orig_mod.", "state.module._orig_mod."):
            self.assertEqual(self.update({prefix + k: v for k, v in BOTH.items()}), PAYLOAD)
        wrapped = model("net.a.weight", "net.a.bias")
        self.assertEqual(self.update(BOTH, text=wrapped), PAYLOAD)
        self.assertEqual(
            self.update({f"module.{k}": v for k, v in BOTH.items()}, text=wrapped), PAYLOAD
        )
        self.assertIn("the model's 'net.X' is read from the checkpoint's 'module.X'", self.said)

    def test_one_layer_does_not_pass_for_another(self):
        self.update(
            {f"{layer}.{k}": floats() for layer in "bc" for k in ("weight", "bias")}, status=1
        )
        two = {**{f"ema.{k}": v for k, v in BOTH.items()}, **{f"raw.{k}": floats() for k in BOTH}}
        self.update(two, status=1)
        self.assertIn("under both 'ema.' and 'raw.'", self.said)
        self.assertEqual(self.update(two, "--rename", "ema.="), PAYLOAD)

    def test_tied_weights(self):
        text, twice = model("embed", "head"), pack("F32", RAMP * 2)
        self.update({"embed": floats()}, text=text, status=1)
        self.assertEqual(
            self.update({"embed": floats()}, "--rename", "embed=head", text=text), twice
        )
        self.assertEqual(
            self.update({"embed": floats()}, text=text, metadata={"head": "embed"}), twice
        )
        manifest = {"tied": [["head", "embed"]]}
        self.assertEqual(self.update({"embed": floats()}, text=text, manifest=manifest), twice)
        untied = {**BOTH, "copy": floats(RAMP[::-1])}
        self.update(untied, manifest={"tied": [["a.weight", "copy"]]}, status=1)
        self.assertIn("were one tensor at the export", self.said)

    def test_buffers_that_a_state_dict_leaves_out(self):
        one, kept, text = {"a.weight": floats()}, pack("F32", RAMP) + OLD, model(buffer=True)
        self.assertEqual(self.update(one, text=text), kept)
        self.assertIn("keep the package's values: 'a.bias'", self.said)
        self.assertEqual(self.update(one, text=text, manifest={"unsaved": ["a.bias"]}), kept)
        self.assertEqual(self.said, "")
        self.update(one, text=text, manifest={"unsaved": []}, status=1)
        self.assertEqual(self.update(one, text=model("a.weight", "_tensor_constant0")), kept)
        self.assertEqual(self.update(BOTH, "--ignore", "*.bias"), kept)
        self.update(one, text=model("a.weight", "_frozen_param0"), status=1)
        self.assertIn("export without freezing", self.said)

    def test_baked_tensors_that_the_manifest_records(self):
        gain = {
            "name": "a.gain",
            "dtype": "float16",
            "shape": [1],
            "bytes": pack("F16", [0.1]).hex(),
        }
        manifest = {"baked": [gain]}
        self.update({**BOTH, "a.gain": floats([0.1]), "a.idle": floats([7.0])}, manifest=manifest)
        self.assertIn("no use for these tensors of the checkpoint: 'a.idle'", self.said)
        self.update({**BOTH, "a.gain": floats([0.2])}, manifest=manifest, status=1)
        self.assertIn("'a.gain' was baked into a kernel with another value", self.said)

    def test_baked_tensors_that_only_the_kernels_show(self):
        source = "/*\n  tmp3 = 0.10000000149011612\n  tmp4 = tl.full([1], -2.5, tl.float32)\n*/\n"
        text, counter = source + model(), {"a.num_batches_tracked": ("I64", [], [9])}
        self.update({**BOTH, **counter, "a.gain": floats([0.1, -2.5])}, text=text)
        self.assertIn("taken to be baked in unchanged", self.said)
        self.update({**BOTH, "a.gain": floats([0.1, 2.5])}, text=text, status=1)
        self.update({**BOTH, "a.gain": floats([0.1, 2.5])}, "--ignore", "a.gain", text=text)

    def test_shards_and_methods(self):
        files = torch_package(model(), "one") | torch_package(model("a.weight", "b.bias"), "two")
        self.zip("net.pt2", files)
        self.folder(".", {"1.st": saved(BOTH), "2.st": saved({"b.bias": floats()})})
        command = ["weights", "net.pt2", "1.st", "2.st", "-o", "deep/w"]
        self.assertIn("--model or --methods", self.command(*command, status=1).stderr)
        self.command(*command, "--methods")
        self.assertEqual((self.root / "deep/w").read_bytes()[64:], PAYLOAD + pack("F32", RAMP))
        self.assertIn("in '1.st' too", self.command(*command, "1.st", "--methods", status=1).stderr)

    def test_a_large_checkpoint_streams(self):
        size = 48 << 20
        package = self.folder("net", c_package(weights=[weight("w", size, "data/table.bin")]))
        header = json.dumps({"w": {"dtype": "U8", "shape": [size], "data_offsets": [0, size]}})
        for path, start in [
            (package / "data/table.bin", b""),
            (self.root / "w.st", struct.pack("<Q", len(header)) + header.encode()),
        ]:
            with path.open("wb") as file:
                file.write(start)
                file.truncate(len(start) + size)
        cap = None if is_sanitized() else lambda: setrlimit(RLIMIT_DATA, (size // 2, size // 2))
        self.command("weights", package, "w.st", "-o", "w", preexec_fn=cap)
        self.assertEqual((self.root / "w").stat().st_size, size + 64)

    def test_files_that_are_no_checkpoint(self):
        self.update(BOTH)
        good = (self.root / "new.weights").read_bytes()
        for data, cause in [
            (b"PK\3\4" + bytes(40), "safetensors.torch.save_file"),
            (saved(BOTH)[:-1], "may be cut short"),
            (saved(BOTH).replace(b"[64]", b"[65]"), "do not fit its type and shape"),
            (b"", "no safetensors file"),
        ]:
            (self.root / "bad").write_bytes(data)
            done = self.command("weights", "net.pt2", "bad", "-o", "new.weights", status=1)
            self.assertIn(cause, done.stderr)
        self.assertEqual((self.root / "new.weights").read_bytes(), good)
        for output in ("net.pt2", "new.safetensors", "."):
            self.command("weights", "net.pt2", "new.safetensors", "-o", output, status=1)
        self.command("weights", "net.pt2", "-o", "w", status=2)


if __name__ == "__main__":
    main()
