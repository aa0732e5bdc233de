"""The command: `export` and `compare` are handled here, and all else by the tool."""

import argparse
import json
import os
import signal
import sys
from typing import Any

from .comparing import compare
from .exporting import export
from .tool import Error, UsageError, find_tool


def _setting(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not name or not equals:
        raise argparse.ArgumentTypeError(f"'{text}' is not OPTION=VALUE")
    try:
        return name, json.loads({"True": "true", "False": "false"}.get(value, value))
    except ValueError:
        return name, value


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="aoti-package export",
        description="Compiles a file from torch.export.save, and writes its project. It needs "
        "PyTorch, but no GPU. Loading the file can run code: use only files that you trust.",
        epilog="Other options, such as --weights and --force, are those of aoti-package --help.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("file", metavar="FILE.pt2")
    add("-o", "--output", required=True, metavar="DIR", help="where to write the project")
    add("--name", help="of the library; default: the stem of FILE")
    add("--arch", default="80", metavar="LIST", help="GPUs to build for; default: 80 and later")
    add("--keep-package", metavar="FILE.pt2", help="keep the compiled package too")
    add("--not-loadable", action="store_true", help="keep it for the tool alone, not for PyTorch")
    add("--no-tune", action="store_true", help="use no GPU, even if one is here")
    add("--no-samples", action="store_true", help="store no inputs and answers for ctest")
    add("--import", dest="imports", action="append", default=[], metavar="MODULE",
        help="import this first, for the operators and types that it registers")  # fmt: skip
    add("--set", type=_setting, action="append", default=[], metavar="OPTION=VALUE",
        help="an option of Inductor")  # fmt: skip
    add("--verbose", action="store_true", help="show what PyTorch prints")
    return parser


def _export(words: list[str]) -> None:
    args, options = _parser().parse_known_args(words)
    if args.imports:
        sys.path.append(os.getcwd())
    export(
        args.file,
        None,
        args.output,
        name=args.name or os.path.splitext(os.path.basename(args.file))[0],
        arch=args.arch,
        samples=not args.no_samples,
        tune=False if args.no_tune else None,
        keep_package=args.keep_package,
        loadable=not args.not_loadable,
        inductor_configs=dict(args.set),
        imports=args.imports,
        options=options,
        verbose=args.verbose,
    )


def _compare(words: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="aoti-package compare",
        description="Builds and runs a project that aoti_package.export wrote with keep=, and "
        "names the first module whose output is not PyTorch's. It needs no PyTorch.",
        epilog="Other options, such as --weights and --disable, are those of the project's runner.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("project", metavar="DIR")
    add("--outputs", nargs="+", default=[], metavar="FILE",
        help="what the runner wrote on another machine, a file for each run")  # fmt: skip
    add("--all", action="store_true", help="print every layer's error")
    args, options = parser.parse_known_args(words)
    comparison = compare(args.project, outputs=args.outputs, options=options)
    print(*[comparison.table()] * args.all, comparison, sep="\n")
    return int(comparison.first_wrong is not None)


def main() -> int:
    try:
        if sys.argv[1:2] == ["export"]:
            _export(sys.argv[2:])
            return 0
        if sys.argv[1:2] == ["compare"]:
            return _compare(sys.argv[2:])
        for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them, and exec keeps that.
            signal.signal(number, signal.SIG_DFL)
        os.execv(find_tool(), ["aoti-package", *sys.argv[1:]])
    except (Error, OSError) as error:
        print(f"aoti-package: {str(error).removeprefix('aoti-package: ')}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT


if __name__ == "__main__":
    sys.exit(main())
