"""Writes a package's host code, in the dialect of PyTorch's wrappers, for a list of library calls.

All tensors of one type are views of one flat input, so they can have any strides and offset.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import torch

HEAD = """\
namespace torch::aot_inductor {{
AOTInductorModel::AOTInductorModel(std::shared_ptr<ConstantMap> constants_map,
    std::shared_ptr<std::vector<ConstantHandle>> constants_array,
    const std::string& device_str, std::optional<std::string> cubin_dir)
    : AOTInductorModelBase({inputs}, {outputs}, 0, device_str, std::move(cubin_dir), true) {{
{names}
}}
void AOTInductorModel::_const_run_impl(std::vector<AtenTensorHandle>& output_handles,
    DeviceStreamType stream, AOTIProxyExecutorHandle proxy_executor) {{}}
"""

CHECK_INPUT = """\
AOTI_NOINLINE static void check_input_{index}(AtenTensorHandle* input_handles) {{
    ConstantHandle {name} = ConstantHandle(input_handles[{index}]);
    int32_t {name}_expected_dtype = aoti_torch_dtype_{dtype}();
    auto {name}_size = {name}.sizes();
    if ({size} != {name}_size[0]) {{ throw std::runtime_error("size"); }}
    auto {name}_stride = {name}.strides();
    if (1 != {name}_stride[0]) {{ throw std::runtime_error("stride"); }}
    int32_t {name}_expected_device_type = 1;
}}
"""

RUN = """\
void AOTInductorModel::run_impl(AtenTensorHandle* input_handles, AtenTensorHandle* output_handles,
    DeviceStreamType stream, AOTIProxyExecutorHandle proxy_executor) {{
    auto inputs = steal_from_raw_handles_to_raii_handles(input_handles, {inputs});
{body}
}}
}}
"""

# Each storage starts on a multiple of this many elements.
ALIGNMENT = 256
# PyTorch's numbers for types in a wrapper's JSON, from 1 on.
SERIALIZED_TYPES = [torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64, torch.float16]
SERIALIZED_TYPES += [torch.float32, torch.float64, torch.complex32, torch.complex64]
SERIALIZED_TYPES += [torch.complex128, torch.bool, torch.bfloat16]


def dtype_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def storage_of(tensor: torch.Tensor) -> torch.Tensor:
    """All the memory that `tensor` is a view of, as one row."""
    return tensor.new_empty(0).set_(tensor.untyped_storage())


class Wrapper:
    def __init__(self) -> None:
        self.pools: dict[torch.dtype, list[torch.Tensor]] = {}
        self.lines: list[str] = []
        self.outputs: list[str] = []
        self.nodes: list[dict[str, Any]] = []
        self.name_count = 0

    def fresh(self, stem: str) -> str:
        self.name_count += 1
        return f"{stem}{self.name_count}"

    def variable(self, kind: str, value: str) -> str:
        name = self.fresh("var_")
        self.lines.append(f"{kind} {name} = {value};")
        return name

    def array(self, items: Sequence[int]) -> str:
        if not items:
            return "nullptr"
        name = self.fresh("int_array_")
        text = ", ".join(f"{item}L" for item in items)
        self.lines.append(f"static constexpr int64_t {name}[] = {{{text}}};")
        return name

    def view(self, base: str, layout: torch.Tensor, offset: int) -> str:
        shape, strides = self.array(layout.shape), self.array(layout.stride())
        name = self.fresh("buf")
        self.lines.append(
            f"auto {name} = wrap_with_raii_handle_if_needed(reinterpret_tensor_wrapper("
            f"{base}, {layout.dim()}, {shape}, {strides}, {offset}L));"
        )
        return name

    def tensor(self, tensor: torch.Tensor) -> str:
        """Adds the tensor's memory, as it is now, to the inputs."""
        if tensor.dtype == torch.complex128:  # Which safetensors lacks.
            return self.call("aoti_torch_view_as_complex", "tr", [torch.view_as_real(tensor)])[0]
        pool = self.pools.setdefault(tensor.dtype, [])
        start = sum(len(piece) for piece in pool)
        storage = storage_of(tensor).cpu().clone()
        pool += [storage, storage.new_zeros(ALIGNMENT - len(storage) % ALIGNMENT)]
        index = list(self.pools).index(tensor.dtype)
        return self.view(f"arg{index}_1", tensor, start + int(tensor.storage_offset()))

    def empty(self, layout: torch.Tensor) -> str:
        sizes = f"{layout.dim()}, {self.array(layout.shape)}, {self.array(layout.stride())}"
        name = self.fresh("buf")
        self.lines += [
            f"AtenTensorHandle {name}_handle;",
            f"AOTI_TORCH_ERROR_CODE_CHECK(aoti_torch_empty_strided({sizes}, "
            f"{self.argument('d', layout.dtype)}, cached_torch_device_type_cuda, "
            f"this->device_idx_, &{name}_handle));",
            f"RAIIAtenTensorHandle {name}({name}_handle);",
        ]
        return name

    def written(self, tensor: torch.Tensor) -> str:
        """A view like `tensor` of a copy of its memory, all of which becomes an output."""
        copy = self.call("aoti_torch_clone", "tr", [storage_of(tensor)])[0]
        self.outputs.append(copy)
        return self.view(copy, tensor, int(tensor.storage_offset()))

    def argument(self, letter: str, value: Any) -> str:
        if value is None:
            return "nullptr, 0" if letter in "lwX" else "nullptr"
        if letter == "t":  # A string is an earlier result.
            return value if isinstance(value, str) else self.tensor(value)
        if letter == "T":
            return f"&temporary_reference({self.tensor(value)}.get())"
        if letter == "l":
            return f"{self.array(value)}, {len(value)}"
        if letter == "L":
            items = ", ".join(self.argument("t", item) for item in value)
            return f"std::array<AtenTensorHandle, {len(value)}>{{{items}}}.cbegin(), {len(value)}"
        if letter == "s":
            return f'"{value}"'
        if letter == "d":
            return f"cached_torch_dtype_{dtype_name(value)}"
        if letter == "D":
            return "&" + self.variable("int32_t", self.argument("d", value))
        kind, text = (
            ("double", repr(float(value))) if letter in "fF" else ("int64_t", f"{value:d}L")
        )
        return text if letter.islower() else "&" + self.variable(kind, text)

    def call(self, function: str, signature: str, arguments: Sequence[Any]) -> list[str]:
        """Returns the names of the results. See Sweep.call for the signature."""
        texts, results, given = [], [], iter(arguments)
        for letter in signature:
            if letter == "r":
                results.append(self.fresh("buf"))
                self.lines.append(f"AtenTensorHandle {results[-1]}_handle;")
                texts.append(f"&{results[-1]}_handle")
            elif letter == "n":
                texts.append("&" + self.variable("int64_t", "0"))
            elif letter == "o":
                texts.append(self.written(next(given)))
            elif letter == "=":
                texts.append(texts[-1])
            else:
                texts.append(self.argument(letter, next(given)))
        self.lines.append(f"AOTI_TORCH_ERROR_CODE_CHECK({function}({', '.join(texts)}));")
        self.lines += [f"RAIIAtenTensorHandle {name}({name}_handle);" for name in results]
        return results

    def serialized(self, value: Any, handles: list[str]) -> dict[str, Any]:
        """An argument as the proxy executor's JSON has it. Its tensors go to `handles`."""
        if isinstance(value, torch.Tensor):
            handles.append(self.tensor(value))
            return {"as_tensor": {"name": handles[-1]}}
        if isinstance(value, list | tuple):
            items = [self.serialized(item, handles) for item in value]
            kinds = {kind for item in items for kind in item} or {"as_int"}
            if "as_none" in kinds:
                return {"as_optional_tensors": items}
            (kind,) = kinds
            return {f"{kind}s": [item[kind] for item in items]}
        if isinstance(value, torch.dtype):
            return {"as_scalar_type": SERIALIZED_TYPES.index(value) + 1}
        if isinstance(value, complex):
            return {"as_complex": {"real": value.real, "imag": value.imag}}
        if isinstance(value, float):
            return {"as_float": json.loads(json.dumps(value), parse_constant=str)}
        kind = {bool: "as_bool", int: "as_int", str: "as_string"}.get(type(value), "as_none")
        return {kind: True if value is None else value}

    def proxy_call(
        self, target: str, arguments: Sequence[Any], keywords: Mapping[str, Any], count: int
    ) -> list[str]:
        """Returns the names of the `count` results."""
        handles: list[str] = []
        named = [*((f"arg{i}", value) for i, value in enumerate(arguments)), *keywords.items()]
        inputs = [{"name": name, "arg": self.serialized(value, handles)} for name, value in named]
        results = [self.variable("AtenTensorHandle", "nullptr") for _ in range(count)]
        outputs = [{"as_tensor": {"name": name}} for name in results]
        handles += results
        self.lines.append(
            f"aoti_torch_proxy_executor_call_function(proxy_executor, {len(self.nodes)}, 0, "
            f"std::array<int64_t, 0>{{}}.data(), {len(handles)}, "
            f"std::array<AtenTensorHandle, {len(handles)}>{{{', '.join(handles)}}}.data());"
        )
        self.nodes.append({"node": {"target": target, "inputs": inputs, "outputs": outputs}})
        return results

    def inputs(self) -> dict[str, torch.Tensor]:
        return {f"input{i}": torch.cat(pool) for i, pool in enumerate(self.pools.values())}

    def text(self) -> str:
        count = len(self.pools)
        names = [f'inputs_info_[{i}].name = "arg{i}_1";' for i in range(count)]
        names += [f'outputs_info_[{i}].name = "output{i}";' for i in range(len(self.outputs))]
        checks = [
            CHECK_INPUT.format(
                index=i, name=f"arg{i}_1", dtype=dtype_name(dtype), size=sum(map(len, pool))
            )
            for i, (dtype, pool) in enumerate(self.pools.items())
        ]
        body = [f"auto arg{i}_1 = std::move(inputs[{i}]);" for i in range(count)] + self.lines
        body += [f"output_handles[{i}] = {name}.release();" for i, name in enumerate(self.outputs)]
        head = HEAD.format(inputs=count, outputs=len(self.outputs), names=indented(names))
        return head + "".join(checks) + RUN.format(inputs=count, body=indented(body))


def indented(lines: Sequence[str]) -> str:
    return "\n".join("    " + line for line in lines)
