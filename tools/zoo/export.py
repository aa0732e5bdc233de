"""Exports test models with AOTInductor, each to OUT/CASE with eager PyTorch's answers.

One process exports its cases in turn. To use more cores:
export.py --list | xargs -P 8 -n 4 export.py OUT
"""

import argparse
from importlib import import_module
from pathlib import Path

import torch
from case import CASES
from folder import write_folder

MODEL_FILES = (
    "architectures",
    "control_flow",
    "dynamic_shapes",
    "library_calls",
    "linear_algebra",
    "memory_use",
)


def main() -> None:
    for module in MODEL_FILES:
        import_module(module)
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("out", type=Path, nargs="?", metavar="OUT")
    parser.add_argument("cases", nargs="*", metavar="CASE", help="default: all")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--list", action="store_true", help="print the cases' names")
    args = parser.parse_args()
    if args.list:
        print("\n".join(CASES))
        return
    if args.out is None:
        parser.error("OUT is required")
    if unknown := [name for name in args.cases if name not in CASES]:
        parser.error(f"no such case: {', '.join(unknown)} (see --list)")
    for name in args.cases or CASES:
        torch.manual_seed(0)
        make = CASES[name]
        write_folder(make(), make.__doc__ or "", args.device, args.out / name)


if __name__ == "__main__":
    main()
