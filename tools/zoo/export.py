"""Exports test models with aoti_package.export, each to OUT/CASE with eager PyTorch's answers.

It needs no GPU. One process exports its cases in turn. To use more cores:
export.py --list | xargs -P 8 -n 4 export.py OUT
"""

import argparse
import sys
from importlib import import_module
from pathlib import Path

import torch
from case import CASES
from folder import aoti_package, write_exact, write_folder

MODEL_FILES = (
    "architectures",
    "control_flow",
    "detection",
    "dynamic_shapes",
    "few_rows",
    "fusions",
    "generation",
    "library_calls",
    "linear_algebra",
    "memory_use",
    "quantised",
    "signals",
    "templates",
    "written_attention",
)
BENCHMARK_FILES = ("benchmarks", "decoding", "serving")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("out", type=Path, nargs="?", metavar="OUT")
    add("cases", nargs="*", metavar="CASE", help="default: all that --list prints")
    add("--benchmarks", action="store_true", help="take the full-size models for the default")
    add("--arch", default="90", help="the GPUs to export for (90)")
    add("--no-tune", action="store_true", help="use no GPU, even if one of that kind is here")
    add("--loadable", action="store_true", help="for libtorch too, which takes a C++ compiler")
    add("--exact", action="store_true", help="add the answers in a wider type, for tools/bench")
    add("--tool", help="default: the installed package's")
    add("--verbose", action="store_true", help="show what PyTorch prints")
    add("--list", action="store_true", help="print the cases' names")
    return parser


def main() -> int:
    for module in (*MODEL_FILES, *BENCHMARK_FILES):
        import_module(module)
    parser = _parser()
    args = parser.parse_intermixed_args()
    listed = [
        n for n, make in CASES.items() if (make.__module__ in BENCHMARK_FILES) == args.benchmarks
    ]
    if args.list:
        print("\n".join(listed))
        return 0
    if args.out is None:
        parser.error("OUT is required")
    if unknown := [name for name in args.cases if name not in CASES]:
        parser.error(f"no such case: {', '.join(unknown)} (see --list)")
    settings = {name: vars(args)[name] for name in ("arch", "loadable", "tool", "verbose")}
    settings |= {"tune": False if args.no_tune else None, "progress": args.verbose}
    failed = False
    for name in args.cases or listed:
        torch.manual_seed(0)
        try:
            made = CASES[name]()
            if args.exact:
                write_exact(made, args.out / name)
            write_folder(made, CASES[name].__doc__ or "", args.out / name, **settings)
            print(f"{name}: exported", flush=True)
        except aoti_package.Error as error:
            print(f"{name}: {error}", file=sys.stderr)
            failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
