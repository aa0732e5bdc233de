"""The forms that PyTorch's versions and options add to a wrapper."""

import io
import json
import re
import unittest
import zipfile

from harness import CASES, WrapperCase, wrapper

ADD = "call_add(x, bias, buf0, 64L, kernels);"
LAUNCH = "launchKernel(kernels_.add, grid_0, 1, 1, 1, 0, args, stream);"
GRID = "uint32_t grid_0 = (xnumel + 31) / 32;"
VIEW = """const int64_t sizes[] = {8L}; const int64_t steps[] = {1L};
    auto view = reinterpret_tensor_wrapper(x, 1, sizes, steps, %dL);"""

WITHOUT_EFFECT = {
    "alignment": 'assert_alignment(x, 16, "input"); assert_alignment(bias, 8);',
    "aligned view": VIEW % 4 + "assert_alignment(view, 16);",
    "type": 'assert_size_stride(x, {64L}, {1L}, "op", cached_torch_dtype_float32, "float32");',
    "waits": """CUDA_DRIVER_CHECK(cuCtxSynchronize());
        AOTI_RUNTIME_CUDA_CHECK(cudaDeviceSynchronize());""",
    "streams": """_aoti_aux_stream_cache.ensure(2, this->device_idx_, stream);
        std::unique_ptr<AOTICudaStreamGuard> guard;
        cudaStream_t side = _aoti_aux_stream_cache.get(1, this->device_idx_, stream);
        guard = std::make_unique<AOTICudaStreamGuard>(side, this->device_idx_);
        AOTI_RUNTIME_CUDA_CHECK(cudaEventRecord(_aoti_event_cache.get(0, this->device_idx_), side));
        guard.reset();
        cudaStreamWaitEvent(stream, _aoti_event_cache.get(0, this->device_idx_), 0);""",
    "profiler": """{ std::unordered_map<std::string, C10IValueHandle> keywords;
        C10IValueHandle value = nullptr; aoti_torch_tensor_to_ivalue(x, &value);
        RAIIC10IValueHandle owner(value); keywords.emplace("x", owner);
        std::vector<const char*> names({"x"});
        aoti_torch_strlist_to_ivalue(names.data(), 1, &value);
        std::vector<C10IValueHandle> values({value}); KernelContextGuard context("add", R"()");
        RAIIAtenRecordFunctionHandle record("add", nullptr, values); }""",
}

LAZY_MACROS = """
#define ADD_CUBIN_PATH "/cache/add.cubin"
#define ADD_MANGLED_NAME "add"
#define ADD_NUM_WARPS 1
#define ADD_SHARED_MEM 0
#define ADD_XBLOCKS {64, 32}
#define ADD_CONFIG_INDEX 1
#define ADD_GLOBAL_SCRATCH -1
"""
LAZY_OBJECT = """
static LazyKernelCompileResult add_result = {ADD_CUBIN_PATH, ADD_MANGLED_NAME, ADD_NUM_WARPS,
    ADD_SHARED_MEM, ADD_XBLOCKS, ADD_CONFIG_INDEX, ADD_GLOBAL_SCRATCH};
"""
LAZY_GRID = """uint32_t unused, grid_0;
  switch (add_result.config_index) {
    case 0: grid_0 = 7; break;
    case 1: grid_0 = (xnumel + add_result.xblocks[1] - 1) / add_result.xblocks[1]; break;
    default: throw std::runtime_error("index " + std::to_string(add_result.config_index));
  }"""


class Stream(io.BytesIO):
    """Makes zipfile write each entry's size after it, as torch.save does."""

    def tell(self):
        raise OSError


def saved_tensor(storage):
    stream = Stream()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, data in [("data.pkl", b"never read"), ("data/0", storage), ("version", b"3")]:
            archive.writestr(f"archive/{name}", data)
    return stream.getvalue()


class Dialect(WrapperCase):
    def code(self, text):
        """The model's C, less comments, which name the wrapper's lines."""
        self.write(text)
        return re.sub(r" *//.*", "", self.steps())

    def refusal_of(self, text):
        self.write(text)
        return self.refusal()

    def with_statements(self, statements):
        return self.changed(wrapper("reuse"), ADD, statements + "\n" + ADD)

    def lazy(self, macros=LAZY_MACROS):
        text = macros + wrapper("reuse") + LAZY_OBJECT
        for old, new in [
            (GRID, LAZY_GRID),
            ('__add_start, "add", 0', "add_result.cubin_path, add_result.mangled_name, 0"),
            ("1, 1, 1, 0, args", "1, 1, add_result.num_warps, add_result.shared_mem, args"),
            (
                "CUdeviceptr scratch = 0;",
                """RAIIAtenTensorHandle owner;
                CUdeviceptr scratch = allocate_scratch_tensor<CUdeviceptr>(
                    add_result.global_scratch * static_cast<int64_t>(grid_0),
                    cached_torch_dtype_uint8, cached_torch_device_type_cuda, stream, owner);""",
            ),
        ]:
            text = self.changed(text, old, new)
        return text

    def test_bookkeeping_leaves_the_code_as_it_is(self):
        plain = self.code(wrapper("reuse"))
        for name, statements in WITHOUT_EFFECT.items():
            with self.subTest(name):
                self.assertEqual(self.code(self.with_statements(statements)), plain)
        for old, new in [
            (LAUNCH, LAUNCH.replace("stream)", "stream, false)")),
            (LAUNCH, LAUNCH.replace("stream)", "stream, true)")),
            ("constants_info_[0].name", "this->cudagraphs_ = true; constants_info_[0].name"),
        ]:
            with self.subTest(new):
                self.assertEqual(self.code(self.changed(wrapper("reuse"), old, new)), plain)

    def test_debugging_is_left_out_with_a_note(self):
        plain = self.code(wrapper("reuse"))
        for statement in [
            'aoti_torch_check_inf_and_nan("x", x);',
            'aoti_torch_print_tensor_handle(x, "x"); printf("%ld", 3L);',
        ]:
            self.assertEqual(self.code(self.with_statements(statement)), plain)
            self.assertIn("print, save or check tensors", self.command("inspect", "net").stderr)

    def test_what_is_assumed_must_hold(self):
        for statements, cause in [
            (VIEW % 1 + "assert_alignment(view, 16);", "aligned to 16 bytes.* at byte 4"),
            ("assert_alignment(x, 128);", "alignment of 128 bytes"),
            ("assert_alignment(x, 0);", "alignment of 0 bytes"),
            (WITHOUT_EFFECT["type"].replace("_float32", "_int32"), "int32 for a tensor of float32"),
        ]:
            with self.subTest(statements):
                self.assertRegex(self.refusal_of(self.with_statements(statements)), cause)

    def test_ignored_arguments_must_be_neutral(self):
        for old, new, cause in [
            ("args, stream)", "args, stream, 2)", "argument 9 of 'launchKernel'"),
            ("args, stream)", "args, 5)", "argument 8 of 'launchKernel'"),
            ("args, stream)", "args, stream, false, 4)", "'launchKernel' with 10 arguments"),
            ('"add", 0)', '"add", 0, 1)', "argument 4 of 'loadKernel'"),
            (ADD, "x.emplace(1);", "unsupported method 'emplace'"),
        ]:
            with self.subTest(new):
                self.assertIn(cause, self.refusal_of(self.changed(wrapper("reuse"), old, new)))

    def test_kernels_configured_by_macros(self):
        self.assertEqual(self.code(self.lazy()), self.code(wrapper("reuse")))
        self.assertNotEqual(
            self.code(self.lazy(LAZY_MACROS.replace("INDEX 1", "INDEX 0"))),
            self.code(wrapper("reuse")),
        )
        self.write(self.lazy(LAZY_MACROS.replace("SCRATCH -1", "SCRATCH 1000")))
        self.assertIn("uint8[2000]", self.steps().replace("u8[", "uint8["))

    def test_kernels_compiled_on_first_use_are_refused(self):
        self.assertIn("triton.autotune_at_compile_time", self.refusal_of(self.lazy("")))

    def test_a_case_may_not_fall_through(self):
        text = self.changed(self.lazy(), "grid_0 = 7; break;", "grid_0 = 7;")
        self.assertIn("unsupported statement 'case'", self.refusal_of(text))

    def test_a_kernel_waits_once_and_before_all_else(self):
        ptx = (CASES / "add.ptx").read_text()
        ptx = self.changed(ptx, "st.global", "griddepcontrol.wait;\nst.global")
        self.write(wrapper("reuse"), files={"add.ptx": re.sub(r"sm_\d+", "sm_90a", ptx)})
        self.steps("--arch", "80,90")
        kernels = self.project / "models/net/kernels"
        written = (kernels / "add.ptx").read_text()
        self.assertEqual(written.count("griddepcontrol.wait"), 1)
        self.assertLess(written.index("griddepcontrol.wait"), written.index("ld."))
        (older,) = kernels.glob("add.sm*.ptx")
        self.assertNotRegex(older.read_text(), r"griddepcontrol[.\w]*;")

    def write_pickled(self, storage, entry):
        text, count = re.subn(
            r"(ModelBase\(\d+, \d+, \d+)[^)]*",
            r"\1, d, std::move(cubin_dir), false",
            wrapper("reuse"),
        )
        self.assertEqual(count, 1)
        self.write(text, files={"weights_config.json": json.dumps({"bias": entry})})
        next(self.root.glob("net/**/*.blob")).unlink()
        (self.root / "net/data/weights").mkdir(exist_ok=True)
        (self.root / "net/data/weights/weight_0").write_bytes(saved_tensor(storage))

    def test_pickled_weights(self):
        storage, entry = bytes(range(256)), ["weight_0", [64], [1], 0]
        self.write_pickled(storage, entry)
        self.steps()
        self.assertTrue((self.project / "models/net/net.weights").read_bytes().endswith(storage))
        for arguments, cause in [
            ((storage[:-4], entry), "not a saved tensor of 256 bytes"),
            ((storage + b"more", entry), "not a saved tensor of 256 bytes"),
            ((storage, ["weight_0", [64], [2], 0]), "weight 'bias'"),
            ((storage, ["weight_1", [64], [1], 0]), "weight 'bias'"),
        ]:
            self.write_pickled(*arguments)
            self.assertIn(cause, self.refusal())

    def test_a_newer_version_is_tried_and_named(self):
        self.write(wrapper("reuse"))
        (self.root / "net/manifest.json").write_text(json.dumps({"pytorch": "3.1.0"}))
        self.steps()
        for statement in ["frobnicate(x);", "Frob frobnicate;", "x.frobnicate();"]:
            message = self.refusal_of(self.with_statements(statement))
            self.assertRegex(message, r"(?s)frobnicate.*PyTorch 2\.10 to 2\.\d+.*PyTorch 3\.1\.0")


if __name__ == "__main__":
    unittest.main()
