"""Chooses among Inductor's candidates for a kernel by rule, where there is no GPU to time them."""

import ast
import math
from collections.abc import Mapping, Sequence
from typing import Any

import torch

from .. import private
from ..targets import Gpu

BLOCKS_PER_MULTIPROCESSOR = 16
# A multiprocessor's figures in cycles, fitted to Inductor's timings of BERT's products on Hopper.
LOAD_LATENCY, BYTES_PER_CYCLE = 1300, 70
TENSOR_PRODUCTS_PER_CYCLE, PLAIN_PRODUCTS_PER_CYCLE = 2048, 64
# Without tensor cores a thread holds a step's operands in registers, and longer steps spill them.
LONGEST_PLAIN_STEP = 64


def _work_per_thread(gpu: Gpu, sizes: Mapping[str, int], candidate: Any) -> float:
    """Elements for each thread, if the GPU holds the whole grid at once; otherwise infinite."""
    blocks, elements = 1, 1
    for axis, size in sizes.items():
        if axis.startswith("r"):  # A block goes through all of a reduction's axis.
            elements *= size
        else:
            side = candidate.kwargs.get(f"{axis.upper()}BLOCK", 1)
            blocks, elements = blocks * math.ceil(size / side), elements * side
    threads = 32 * candidate.num_warps
    room = min(gpu.threads_per_multiprocessor // threads, BLOCKS_PER_MULTIPROCESSOR)
    return max(1, elements / threads) if blocks <= room * gpu.multiprocessors else math.inf


def choose_blocks(gpu: Gpu, sizes: Mapping[str, int], candidates: Sequence[Any]) -> Any:
    """A kernel too small to fill the GPU takes as long as one thread does, so each gets the least.

    A larger one is bound by memory, for which Inductor's first candidate is meant.
    """
    return min(candidates, key=lambda candidate: _work_per_thread(gpu, sizes, candidate))


def product_cycles(
    gpu: Gpu, sizes: Sequence[int], tile: Sequence[int], stages: int, element_bytes: int
) -> float:
    """An estimate for a product of `sizes` (batch, M, K, N) in tiles (M, K, N)."""
    (batch, m, k, n), (tile_m, tile_k, tile_n) = sizes, tile
    step_bytes = (tile_m + tile_n) * tile_k * element_bytes
    plain = element_bytes >= 4 and torch.get_float32_matmul_precision() == "highest"
    if step_bytes * stages > gpu.shared_bytes or (plain and tile_k > LONGEST_PLAIN_STEP):
        return math.inf
    blocks = batch * math.ceil(m / tile_m) * math.ceil(n / tile_n)
    rate = PLAIN_PRODUCTS_PER_CYCLE if plain else TENSOR_PRODUCTS_PER_CYCLE
    work = max(step_bytes / BYTES_PER_CYCLE, tile_m * tile_n * tile_k / rate)
    turns = math.ceil(blocks / gpu.multiprocessors)
    step = max(turns * work, LOAD_LATENCY / max(1, stages - 1))
    return math.ceil(k / tile_k) * step + turns * tile_m * tile_n * element_bytes / BYTES_PER_CYCLE


def _hint(size: Any) -> int:
    """A dynamic size counts as a moderate one."""
    return int(size) if isinstance(size, int) or size.is_number else 128


def _template_cycles(gpu: Gpu, choice: Any) -> float:
    facts = private.field(choice, "info_dict")()
    tile = ast.literal_eval(facts.get("tile_shape", "(-1,)"))
    if min(tile) < 1:  # It is no product.
        return math.inf
    result = [_hint(size) for size in private.field(private.field(choice, "layout"), "size")]
    operands = private.field(choice, "input_nodes")
    shapes = [[_hint(size) for size in private.field(each, "get_size")()] for each in operands]
    if len(result) > 3:  # A convolution: images, weights, and perhaps a bias.
        sizes = (1, math.prod(result) // result[1], math.prod(shapes[1][1:]), result[1])
    else:
        sizes = (math.prod(result[:-2]), result[-2], max(shapes[-1][-2:-1] or [1]), result[-1])
    element_bytes = private.field(operands[-1], "get_dtype")().itemsize
    return product_cycles(gpu, sizes, tile, facts["num_stages"], element_bytes)


def _choose_template(gpu: Gpu, choices: Sequence[Any]) -> Any:
    """A library call comes first, as the tool picks its tiles on the GPU that runs it."""
    calls = [choice for choice in choices if isinstance(choice, private.library_choice_type)]
    templates = [choice for choice in choices if isinstance(choice, private.template_choice_type)]
    if calls or not templates:
        return (calls or choices)[0]
    return min(templates, key=lambda choice: _template_cycles(gpu, choice))


def install(gpu: Gpu) -> None:
    construct, select = private.kernel_init, private.select_template

    def construct_with_one(kernel: Any, *args: Any, **kwargs: Any) -> None:
        construct(kernel, *args, **kwargs)
        sizes, candidates = private.field(kernel, "size_hints"), private.field(kernel, "configs")
        # A user's kernel keeps its candidates, and gets the first that fits.
        if isinstance(sizes, dict) and not private.field(kernel, "custom_kernel"):
            kernel.configs = [choose_blocks(gpu, sizes, candidates)]

    def select_one(cache: Any, name: str, choices: Sequence[Any], *args: Any, **kwargs: Any) -> Any:
        chosen = [_choose_template(gpu, choices)] if choices else []
        return select(cache, name, chosen, *args, **kwargs)

    private.replace("kernel_init", construct_with_one)
    private.replace("select_template", select_one)
