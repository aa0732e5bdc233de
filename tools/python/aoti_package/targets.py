"""From a list of architectures to the one GPU that kernels are compiled for."""

import re
from dataclasses import dataclass, replace

from .tool import Error

KIB = 1024


@dataclass(frozen=True)
class Gpu:
    """`number` is the compute capability; the limits are those of CUDA's programming guide."""

    number: int
    name: str
    multiprocessors: int
    threads_per_multiprocessor: int
    shared_bytes: int  # The most that one block can ask for.


# One common GPU for each architecture. Only its count of multiprocessors is particular to it, and
# that affects speed alone.
GPUS = {
    number: Gpu(number, name, multiprocessors, threads, shared_kib * KIB)
    for number, name, multiprocessors, threads, shared_kib in [
        (50, "GTX 750 Ti", 5, 2048, 48),
        (52, "GTX 980", 16, 2048, 48),
        (53, "Jetson Nano", 1, 2048, 48),
        (60, "P100", 56, 2048, 48),
        (61, "GTX 1080", 20, 2048, 48),
        (62, "Jetson TX2", 2, 2048, 48),
        (70, "V100", 80, 2048, 96),
        (72, "Jetson AGX Xavier", 8, 2048, 96),
        (75, "T4", 40, 1024, 64),
        (80, "A100", 108, 2048, 163),
        (86, "A10", 72, 1536, 99),
        (87, "Jetson AGX Orin", 16, 1536, 163),
        (88, "Ampere", 12, 1536, 99),
        (89, "L4", 58, 1536, 99),
        (90, "H100", 132, 2048, 227),
        (100, "B200", 148, 2048, 227),
        (101, "Jetson Thor under CUDA 12", 20, 1536, 227),
        (103, "B300", 148, 2048, 227),
        (110, "Jetson Thor", 20, 1536, 227),
        (120, "RTX 5080", 84, 1536, 99),
        (121, "DGX Spark", 48, 1536, 99),
    ]
}
# Up to here, a GPU runs all that was compiled for an earlier one. Later ones have instructions of
# their own, such as wgmma, which Triton uses if it may.
LAST_PORTABLE = 89
# Triton's compiler lacks these, so they get the instructions of another.
COMPILED_AS = {**dict.fromkeys((50, 52, 53, 60, 61, 62, 72), 70), 88: 86, 101: 89, 110: 89}

_ARCHITECTURE = re.compile(r"(sm_|compute_)?([1-9]\d{0,1}\.?\d)([af]?)(-real|-virtual)?")


def _parse(word: str) -> tuple[Gpu, bool]:
    """Returns the GPU, and whether the word asks for machine code of just that one."""
    match = _ARCHITECTURE.fullmatch(word)
    number = int(match[2].replace(".", "")) if match else 0
    if not match or (number not in GPUS and number < max(GPUS)):
        raise Error(f"'{word}' is not a GPU architecture; write such as 87, sm_90 or 80-virtual")
    if number not in GPUS:
        return replace(GPUS[LAST_PORTABLE], name=f"sm_{number}"), False
    return GPUS[number], match[1] != "compute_" and match[3] != "f" and match[4] != "-virtual"


def target_of(arch: str) -> Gpu:
    """A GPU that has no instruction and no room that any of `arch` lacks."""
    words = re.findall(r"[^,;\s]+", arch.lower())
    if words in (["all"], ["all-major"]):  # The project skips those that a kernel cannot have.
        words = [str(number) for number in GPUS if number >= 75]
    if not words:
        raise Error("arch names no GPU; write such as '87' or '80,90'")
    named = [_parse(word) for word in words]
    gpus = sorted({gpu for gpu, _ in named}, key=lambda gpu: gpu.number)
    number = COMPILED_AS.get(gpus[0].number, gpus[0].number)
    if len(gpus) > 1 or not all(exact for _, exact in named):
        number = min(number, LAST_PORTABLE)
    return Gpu(
        number,
        gpus[0].name,
        min(gpu.multiprocessors for gpu in gpus),
        min(gpu.threads_per_multiprocessor for gpu in gpus),
        min(gpu.shared_bytes for gpu in gpus),
    )
