"""Writes a small package with Triton kernels, step by step, for the passes that read them.

A kernel's PTX only touches the pointers that its source does, so the package cannot be run.
"""

import math
import os
import re
import struct
import textwrap
from dataclasses import dataclass, replace

from harness import WrapperCase

# The name in a Triton signature, and the size.
TYPES = {
    "float32": ("fp32", 4),
    "float16": ("fp16", 2),
    "bfloat16": ("bf16", 2),
    "float8_e4m3fn": ("fp8e4nv", 1),
    "int8": ("i8", 1),
    "int32": ("i32", 4),
    "int64": ("i64", 8),
}
BLOCK = 32

INPUT = """static void check_input_{index}(AtenTensorHandle* input_handles) {{
  ConstantHandle t = ConstantHandle(input_handles[{index}]);
  int32_t expected = aoti_torch_dtype_{dtype}();
  auto size = t.sizes();
  auto stride = t.strides();
  {checks}
}}
"""
WEIGHT = """
  constants_info_[{index}].name = "{name}";
  constants_info_[{index}].dtype = cached_torch_dtype_{dtype};
  constants_info_[{index}].data_size = {size};
  constants_info_[{index}].shape = {{{shape}}};
  constants_info_[{index}].stride = {{{strides}}};"""
MODEL = """AOTInductorModel::AOTInductorModel() : AOTInductorModelBase({counts}) {{{weights}
}}
{inputs}
void AOTInductorModel::_const_run_impl() {{}}
void AOTInductorModel::run_impl() {{
  auto inputs = steal_from_raw_handles_to_raii_handles(input_handles, {input_count});
  auto& kernels = static_cast<AOTInductorModelKernels&>(*this->kernels_.get());
  {lines}
}}
{launchers}"""
LAUNCHER = """template <typename T, typename K>
static inline void call_{name}({parameters}, K& kernels_) {{
  /*
  async_compile.triton('{name}', '''
  @triton_heuristics.{kind}(triton_meta={{'signature': {signature}}})
  @triton.jit
  def {name}({names}):
{source}
  ''', device_str='cuda')
  */
  if (kernels_.{name} == nullptr) {{ kernels_.{name} = loadKernel(__{name}_start, "{name}", 0); }}
  {variables}
  void* args[] = {{{addresses}}};
  launchKernel(kernels_.{name}, {grid}, 1, 0, args, stream);
}}
"""
POINTWISE = """xoffset = tl.program_id(0) * XBLOCK
xindex = xoffset + tl.arange(0, XBLOCK)[:]
xmask = xindex < xnumel
x = xindex
"""
TILED = """yoffset = tl.program_id(1) * YBLOCK
yindex = yoffset + tl.arange(0, YBLOCK)[:, None]
ymask = yindex < ynumel
xoffset = tl.program_id(0) * XBLOCK
xindex = xoffset + tl.arange(0, XBLOCK)[None, :]
xmask = xindex < xnumel
x = xindex
y = yindex
"""
REDUCTION = """R0_BLOCK: tl.constexpr = {block}
xoffset = tl.program_id(0) * XBLOCK
xindex = xoffset + tl.arange(0, XBLOCK)[:, None]
xmask = xindex < xnumel
r0_index = tl.arange(0, R0_BLOCK)[None, :]
r0_mask = r0_index < r0_numel
x = xindex
r = r0_index
"""
PTX = """.version 8.0
.target sm_80
.address_size 64
.visible .entry {name}({parameters})
.reqntid {block}
{{
.reg .b32 %value;
{code}
ret;
}}
"""


@dataclass(frozen=True)
class Tensor:
    name: str
    dtype: str
    shape: tuple
    strides: tuple


def listed(items):
    return ", ".join(map(str, items))


def dense(name, dtype, shape):
    return Tensor(name, dtype, shape, tuple(math.prod(shape[i + 1 :]) for i in range(len(shape))))


def kernel_ptx(name, source, pointers, sizes):
    code = []
    for constant in re.findall(r"\d\.\d+", source):
        code.append(f"mov.b32 %value, 0f{struct.pack('>f', float(constant)).hex().upper()};")
    for pointer in pointers:
        code.append(f".reg .b64 %{pointer};\nld.param.u64 %{pointer}, [{pointer}];")
        if f"tl.load({pointer} " in source:
            code.append(f"ld.global.b32 %value, [%{pointer}];")
        if f"tl.store({pointer} " in source:
            code.append(f"st.global.b32 [%{pointer}], 0;")
    parameters = [f".param .u64 .ptr .global {pointer}" for pointer in pointers]
    parameters += [f".param .u32 {size}" for size in sizes]
    return PTX.format(name=name, parameters=listed(parameters), block=BLOCK, code="\n".join(code))


class Model:
    def __init__(self, dtype="bfloat16"):
        self.dtype = dtype
        self.inputs, self.weights, self.lines, self.launchers, self.files = [], [], [], [], {}

    def array(self, items):
        name = f"sizes{len(self.lines)}"
        self.lines.append(f"static constexpr int64_t {name}[] = {{{listed(items)}}};")
        return name

    def layout(self, tensor):
        return f"{len(tensor.shape)}, {self.array(tensor.shape)}, {self.array(tensor.strides)}"

    def input(self, *shape, dtype=None):
        index = len(self.inputs)
        tensor = dense(f"arg{index}", dtype or self.dtype, shape)
        checks = [f"if ({size} != size[{i}]) throw 0;" for i, size in enumerate(shape)]
        checks += [f"if ({step} != stride[{i}]) throw 0;" for i, step in enumerate(tensor.strides)]
        self.inputs.append(INPUT.format(index=index, dtype=tensor.dtype, checks="\n".join(checks)))
        self.lines.append(f"auto {tensor.name} = std::move(inputs[{index}]);")
        return tensor

    def weight(self, name, *shape, dtype=None):
        tensor, index = dense(name, dtype or self.dtype, shape), len(self.weights)
        facts = {"index": index, "name": name, "dtype": tensor.dtype, "shape": listed(shape)}
        size = math.prod(shape) * TYPES[tensor.dtype][1]
        self.weights.append(WEIGHT.format(**facts, size=size, strides=listed(tensor.strides)))
        self.lines.append(f"auto& {name} = constants_->at({index});")
        return tensor

    def empty(self, name, *shape, dtype=None):
        tensor = dense(name, dtype or self.dtype, shape)
        self.lines.append(
            f"AtenTensorHandle {name};\naoti_torch_empty_strided({self.layout(tensor)}, "
            f"cached_torch_dtype_{tensor.dtype}, cached_torch_device_type_cuda, "
            f"this->device_idx_, &{name});"
        )
        return tensor

    def view(self, base, shape, strides, offset=0):
        tensor = replace(base, name=f"view{len(self.lines)}", shape=shape, strides=strides)
        self.lines.append(
            f"auto {tensor.name} = wrap_with_raii_handle_if_needed(reinterpret_tensor_wrapper("
            f"{base.name}, {self.layout(tensor)}, {offset}L));"
        )
        return tensor

    def call(self, function, *arguments):
        """Of ATen's; an argument is a tensor or C++."""
        texts = (getattr(argument, "name", argument) for argument in arguments)
        self.lines.append(f"aoti_torch_cuda_{function}({listed(texts)});")

    def linear(self, name, x, weight):
        out = self.empty(name, x.shape[0], weight.shape[0], dtype=x.dtype)
        self.call("mm_out", out, x, self.view(weight, weight.shape[::-1], weight.strides[::-1]))
        return out

    def launch(self, source, points, reduced=None, tiled=None, **pointers):
        """`source` is Triton: `x` counts points, `y` `tiled` rows, and `r` a reduced row."""
        sizes = {"xnumel": points} | ({"r0_numel": reduced} if reduced else {})
        head = REDUCTION.format(block=1 << (reduced - 1).bit_length()) if reduced else POINTWISE
        blocks = ["YBLOCK", "XBLOCK"] if tiled else ["XBLOCK"]
        if tiled:
            sizes, head = {"ynumel": tiled} | sizes, TILED
        kind = "persistent_reduction" if reduced else "pointwise"
        grid = f"(xnumel + {BLOCK - 1}) / {BLOCK}", -(-(tiled or 1) // BLOCK), 1
        self.kernel(kind, head + textwrap.dedent(source).strip(), grid, pointers, sizes, blocks)

    def kernel(self, kind, source, grid, pointers, sizes, blocks=()):
        """Launches the whole of a kernel's `source`; the `grid` is C++ of the `sizes`."""
        name = f"kernel{len(self.launchers)}"
        types = {key: f"*{TYPES[tensor.dtype][0]}" for key, tensor in pointers.items()}
        variables = [
            f"CUdeviceptr var_{key} = reinterpret_cast<CUdeviceptr>({key}.data_ptr());"
            for key in pointers
        ] + [f"int32_t var_{key} = {key};" for key in sizes]
        parameters = [f"const T& {key}" for key in pointers] + [f"int64_t {key}" for key in sizes]
        self.launchers.append(
            LAUNCHER.format(
                name=name,
                parameters=listed(parameters),
                kind=kind,
                signature=types | dict.fromkeys(sizes, "i32") | dict.fromkeys(blocks, "constexpr"),
                grid=listed(grid),
                names=listed([*pointers, *sizes, *(f"{block} : tl.constexpr" for block in blocks)]),
                source=textwrap.indent(source, " " * 6),
                variables="\n".join(variables),
                addresses=listed(f"&var_{key}" for key in [*pointers, *sizes]),
            )
        )
        self.files[f"{name}.ptx"] = kernel_ptx(name, source, pointers, sizes)
        arguments = [tensor.name for tensor in pointers.values()] + list(sizes.values())
        self.lines.append(f"call_{name}({listed(arguments)}, kernels);")

    def text(self, outputs):
        ends = [f"output_handles[{i}] = {out.name}.release();" for i, out in enumerate(outputs)]
        return MODEL.format(
            counts=listed(map(len, (self.inputs, outputs, self.weights))),
            weights="".join(self.weights),
            inputs="".join(self.inputs),
            input_count=len(self.inputs),
            lines="\n  ".join(self.lines + ends),
            launchers="".join(self.launchers),
        )


class ModelCase(WrapperCase):
    def ops(self, model, outputs, after, *options):
        """The lines of the ops that run, after the pass of that name."""
        self.write(model.text(outputs), files=model.files)
        text = self.tool("inspect", "net", f"--ir={after}", *options).split("\nmethod ")[1]
        lines = (line.split("  ;")[0].lstrip("& ") for line in text.splitlines()[1:])
        return [
            line for line in lines if line and not line.startswith(("buffer", "workspace", "|"))
        ]

    def built_in_kernels(self, pattern):
        """The last model's, as files of its project."""
        self.tool("net", "-o", self.project, "--arch", "87,90")
        files = sorted(self.project.rglob(f"builtin_{pattern}.ptx"))
        self.assertTrue(files)
        return files

    def assert_assembles(self, pattern):
        for file in self.built_in_kernels(pattern):
            self.run_ok(os.environ["AOTP_PTXAS"], "-arch=sm_90", file, "-o", "kernel.cubin")

    def assert_ops(self, ops, *beginnings):
        self.assertEqual([op.split()[0] for op in ops], list(beginnings), "\n".join(ops))
