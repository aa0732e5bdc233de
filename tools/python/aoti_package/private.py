"""Every name of PyTorch and Triton that the export uses and that they do not promise to keep.

A release that lacks one is refused with that name. `tests/tools/python` looks them all up.
"""

import importlib
from importlib.metadata import version
from typing import Any

from .tool import Error

TESTED = "2.10 to 2.16"

_INDUCTOR = "torch._inductor"
_AUTOTUNER = f"{_INDUCTOR}.runtime.triton_heuristics:CachingAutotuner"
_INTERFACE = "torch._dynamo.device_interface:CudaInterface"

NAMES = {
    # Programs, their arguments and their operators
    "compile_and_package": f"{_INDUCTOR}:aoti_compile_and_package",
    "inductor_config": f"{_INDUCTOR}:config",
    "fresh_cache": f"{_INDUCTOR}.utils:fresh_cache",
    "tree_leaves": "torch.utils._pytree:tree_leaves",
    "tree_map": "torch.utils._pytree:tree_map",
    "tree_flatten_with_path": "torch.utils._pytree:tree_flatten_with_path",
    "tree_types": "torch.utils._pytree:SUPPORTED_NODES",
    "tree_named_types": "torch.utils._pytree:SUPPORTED_SERIALIZED_TYPES",
    "register_namedtuple": "torch.utils._pytree:_register_namedtuple",
    "custom_operators": "torch._library.custom_ops:OPDEFS",
    "custom_operator_type": "torch._library.custom_ops:CustomOpDef",
    "packet_type": "torch._ops:OpOverloadPacket",
    "overload_type": "torch._ops:OpOverload",
    "attention_order": "torch._C:_get_sdp_priority_order",
    "set_attention_order": "torch._C:_set_sdp_priority_order",
    "dispatch_mode": "torch.utils._python_dispatch:TorchDispatchMode",
    "lower_node": f"{_INDUCTOR}.graph:GraphLowering.run_node",
    "box_type": f"{_INDUCTOR}.ir:MutableBox",
    "computed_type": f"{_INDUCTOR}.ir:OperationBuffer",
    "library_call_type": f"{_INDUCTOR}.ir:ExternKernelAlloc",
    # Tensors with no device
    "storage_at": "torch._C:_construct_storage_from_data_pointer",
    "cuda_tensor_on": "torch._C:_construct_CUDA_Tensor_From_Storage_And_Metadata",
    "use_empty_device_guard": "torch._C:_ensureCUDADeviceGuardSet",
    "operators_with_kernel": "torch._C:_dispatch_get_registrations_for_dispatch_key",
    "allocate_on_cuda": "torch._C:_dynamo.guards._empty_strided_cuda",
    "no_dispatch_modes": "torch._C:_DisableTorchDispatch",
    "no_function_modes": "torch._C:DisableTorchFunction",
    # What is asked of the device
    "cuda_init": "torch.cuda:_lazy_init",
    "cuda_exchange_device": "torch.cuda:_exchange_device",
    "cuda_maybe_exchange_device": "torch.cuda:_maybe_exchange_device",
    "cuda_raw_stream": "torch._C:_cuda_getCurrentRawStream",
    "interface_current_device": f"{_INTERFACE}.current_device",
    "interface_set_device": f"{_INTERFACE}.set_device",
    "interface_device_count": f"{_INTERFACE}.device_count",
    "interface_synchronize": f"{_INTERFACE}.synchronize",
    "interface_properties": f"{_INTERFACE}.get_device_properties",
    "interface_raw_stream": f"{_INTERFACE}.get_raw_stream",
    "interface_exchange_device": f"{_INTERFACE}.exchange_device",
    "interface_maybe_exchange_device": f"{_INTERFACE}.maybe_exchange_device",
    "interface_has_bfloat16": f"{_INTERFACE}.is_bf16_supported",
    "select_convolution": "torch._C:_select_conv_backend",
    "cudnn_convolution": "torch._C:_ConvBackend.Cudnn",
    # Kernels
    "kernel_init": f"{_AUTOTUNER}.__init__",
    "kernel_run": f"{_AUTOTUNER}.run",
    "kernel_compile": f"{_AUTOTUNER}.precompile",
    "kernel_save": f"{_AUTOTUNER}.save_gpu_kernel",
    "select_template": f"{_INDUCTOR}.select_algorithm:AlgorithmSelectorCache.__call__",
    "template_choice_type": f"{_INDUCTOR}.select_algorithm:TritonTemplateCaller",
    "library_choice_type": f"{_INDUCTOR}.select_algorithm:ExternKernelCaller",
    "benchmark": f"{_INDUCTOR}.runtime.benchmarking:Benchmarker.benchmark",
    "triton_set_driver": "triton.runtime:driver.set_active",
    "triton_driver_type": "triton.backends.nvidia.driver:CudaDriver",
    "triton_target_type": "triton.backends.compiler:GPUTarget",
    "triton_shared_limit": "triton.compiler.compiler:max_shared_mem",
    "triton_interpreted_type": "triton.runtime.interpreter:InterpretedFunction",
    "triton_on_grid": "triton.runtime.jit:KernelInterface.__getitem__",
    "triton_launch": "triton.runtime.jit:JITFunction.run",
    "triton_call": "triton.runtime.jit:JITFunction.__call__",
    "triton_tuned_launch": "triton.runtime.autotuner:Autotuner.run",
    # Host code
    "declare_int_array": f"{_INDUCTOR}.codegen.cpp_wrapper_cpu:CppWrapperCpu.codegen_int_array_var",
    "cpp_builder": f"{_INDUCTOR}.codecache:CppBuilder",
    "cpp_options": f"{_INDUCTOR}.codecache:CppTorchDeviceOptions",
    "compiler_is_msvc": f"{_INDUCTOR}.cpp_builder:is_msvc_cl",
    "cuda_home": "torch.utils.cpp_extension:CUDA_HOME",
}

# Attributes of the objects that those give, and operators.
FIELDS = {
    *("configs", "custom_kernel", "launchers", "size_hints"),  # A CachingAutotuner
    *("info_dict", "input_nodes", "layout"),  # A choice of template, and then its operands
    *("size", "get_size", "get_dtype"),
    *("buffers", "mutated_buffers", "removed_buffers", "inplaced_to_remove"),  # A GraphLowering
    "from_node",  # A NodeSource
    *("_init_fn", "_qualname", "_schema", "_backend_fns"),  # A CustomOpDef; an OpOverload's schema
    *("_abstract_fn", "_torch_dispatch_fns"),
    "_scaled_dot_product_attention_math",  # torch.ops.aten
    "_scaled_dot_product_cudnn_attention",
    "_scaled_dot_product_efficient_attention",
    "_scaled_dot_product_flash_attention",
}


def _missing(name: str) -> Error:
    return Error(
        f"PyTorch {version('torch')} or its Triton has no {name}, which the export needs; use a "
        f"newer aoti-package, or PyTorch {TESTED} built for CUDA"
    )


def _locate(key: str) -> tuple[Any, str]:
    module, _, path = NAMES[key].partition(":")
    *outer, last = path.split(".")
    try:
        owner = importlib.import_module(module)
        for name in outer:
            owner = getattr(owner, name)
        getattr(owner, last)
    except (ImportError, AttributeError) as error:
        raise _missing(f"{module}.{path}") from error
    return owner, last


def __getattr__(key: str) -> Any:
    """`private.KEY` is the thing that NAMES lists under KEY."""
    if key not in NAMES:
        raise AttributeError(key)
    return getattr(*_locate(key))


def replace(key: str, value: Any) -> None:
    setattr(*_locate(key), value)


def field(owner: Any, name: str) -> Any:
    assert name in FIELDS
    if not hasattr(owner, name):
        raise _missing(f"{type(owner).__name__}.{name}")
    return getattr(owner, name)
