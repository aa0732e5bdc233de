"""Each form in which PyTorch makes a TMA descriptor on the host."""

import re

from harness import WrapperCase, main, wrapper

PTX = """.version 8.0
.target sm_90
.address_size 64
.extern .shared .align 128 .b8 tile[];
.visible .entry tiles(.param .align 64 .b8 from[128], .param .align 64 .b8 to[128], .param .u32 n)
{
  .reg .b64 %from, %to;
  .reg .b32 %tile, %at;
  mov.b64 %from, from;
  cvta.param.u64 %from, %from;
  mov.b64 %to, to;
  cvta.param.u64 %to, %to;
  mov.b32 %tile, tile;
  ld.param.u32 %at, [n];
  cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes
      [%tile], [%from, {%at, %at}], [%tile];
  cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%to, {%at, %at}], [%tile];
  ret;
}
"""
LAUNCHER = """template <typename A, typename K> void call_tiles(A from, A to, K& kernels_) {{
  if (kernels_.tiles == nullptr) {{ kernels_.tiles = loadKernel(__tiles_start, "tiles", 512); }}
  {before}
  void* args[] = {{{args}}};
  launchKernel(kernels_.tiles, 1, 1, 1, 1, 512, args, stream);
}}
"""
DATA = "reinterpret_cast<void*>(*(&data))"
FILLED = """{d}.block_shape[0] = 2; {d}.block_shape[1] = 16; {d}.global_shape[0] = 4;
    {d}.global_shape[1] = 16; {d}.strides[0] = 16; {d}.strides[1] = 1;"""
ARRAYS = "{d}.block_shape, {d}.global_shape, {d}.strides"
STABLE = f"""alignas(64) StableTMADescriptor {{d}}; {FILLED}
    initTMADescriptor(&{{d}}.m, {DATA}, 4L, 2, {ARRAYS});"""
STABLE_ARGS = "&from.m, &to.m, &from.block_shape[0]"
DEFERRED = f"""StableTMADescriptor {{d}}{{{{}}}}; {{d}}.global_address = {DATA}; {FILLED}
    {{d}}.kernel_shape[0] = static_cast<int32_t>({{d}}.global_shape[0]);"""
DEFERRED_ARGS = "&from.m, &to.m, &from.kernel_shape[0]"


def stated(name, rows, element="4, 7", swizzle="2, 0"):
    return f"""{name}.block_shape[0] = {rows}; initTMADescriptorWithMetadata(&{name}.m,
        {name}.global_address, {element}, 2, {ARRAYS.format(d=name)}, {swizzle});"""


class TensorMaps(WrapperCase):
    def write_tiles(self, made, args, before="", passed="d0, d1", head=""):
        body = "CUdeviceptr data;" + "".join(
            f"data = reinterpret_cast<CUdeviceptr>({tensor}.data_ptr());" + made.format(d=f"d{i}")
            for i, tensor in enumerate(["x", "buf0"])
        )
        body += f"call_tiles({passed}, kernels);"
        text = self.changed(wrapper("reuse"), "call_add(x, bias, buf0, 64L, kernels);", body)
        self.write(
            head + text + LAUNCHER.format(before=before, args=args), files={"tiles.ptx": PTX}
        )

    def maps(self):
        """The box, type, swizzle and promotion of each."""
        found = re.findall(r"AOTP_TENSOR_MAP\([^{]*([^)]*)", self.steps())
        return [[int(number) for number in re.findall(r"\b\d+", text)] for text in found]

    def test_the_stable_form_passes_the_shape_and_writes_only_what_is_stored_to(self):
        self.write_tiles(STABLE, STABLE_ARGS)
        self.assertEqual(self.maps(), [[2, 16, 2, 2, 2]] * 2)
        launch = "in=%input0[4, 16] inout=%buf0[4, 16] block_shape=4 opaque"
        self.assertIn(launch, self.tool("inspect", "net", "--ir"))

    def test_each_parameter_has_its_own_copy_of_a_descriptor(self):
        self.write_tiles(DEFERRED, DEFERRED_ARGS, stated("from", 1) + stated("to", 4), "d1, d1")
        self.assertEqual(self.maps(), [[1, 16, 7, 2, 2], [4, 16, 7, 2, 2]])

    def test_a_kernel_that_pytorch_compiled_late_has_its_format_in_a_macro(self):
        head = """\n#define TILES_TENSORDESC_META {{{4, 16}, 4, 11, 2, false}}
            static LazyKernelCompileResult tiles_result = {TILES_TENSORDESC_META};"""
        meta = "tiles_result.tensordesc_meta[0]"
        fields = [f"{meta}.block_size[0]", f"{meta}.elem_size, {meta}.elem_type"]
        fields += [f"{meta}.swizzle, {meta}.fp4_padded"]
        before = f'if ({meta}.block_size.size() != 2) throw std::runtime_error("rank");'
        before += stated("from", *fields) + stated("to", *fields)
        self.write_tiles(DEFERRED, DEFERRED_ARGS, before, head=head)
        self.assertEqual(self.maps(), [[4, 16, 11, 2, 2]] * 2)

    def test_the_experimental_forms(self):
        for call, want in [
            ("init1DTMADescriptor(&{d}, DATA, 64L, 32L, 4L);", [32, 2, 0, 0]),
            ("init2DTMADescriptor(&{d}, DATA, 8L, 8L, 2L, 8L, 4L);", [2, 8, 2, 1, 2]),
            ("init2DTMADescriptor(&{d}, DATA, 1L, 64L, 1L, 64L, 4L);", [1, 32, 2, 3, 2]),
        ]:
            with self.subTest(call):
                made = "alignas(64) CUtensorMap {d};" + call.replace("DATA", DATA)
                self.write_tiles(made, "&from, &to, &n", "int32_t n = 0;")
                self.assertEqual(self.maps(), [want] * 2)

    def test_what_the_driver_would_refuse_is_refused_now(self):
        for old, new, cause in [
            ("block_shape[1] = 16", "block_shape[1] = 64", "over 128 bytes"),
            ("block_shape[1] = 16", "block_shape[1] = 2", "multiple of 16 bytes, not 8"),
            ("block_shape[0] = 2", "block_shape[0] = 512", "from 0 to 256"),
            ("strides[0] = 16", "strides[0] = 15", "multiples of 16 bytes, and one is 60"),
            ("strides[1] = 1", "strides[1] = 2", "last stride"),
            ("global_shape[0] = 4", "global_shape[0] = 5", "lies outside"),
            ("4L, 2,", "2L, 2,", "elements of 2 bytes for a tensor of float32"),
            ("{d}.strides[1] = 1;", "", "never set"),
        ]:
            with self.subTest(new):
                self.write_tiles(self.changed(STABLE, old, new), STABLE_ARGS)
                self.assertIn(cause, self.refusal())
        self.write_tiles(STABLE, "&from.m, &to.m, &to.m")
        self.assertIn("a tensor map is passed for n", self.refusal())


main()
