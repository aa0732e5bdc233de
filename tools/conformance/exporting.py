"""Exports a suite's cases with no GPU, as aoti_package.export does, but many in one process."""

import gc
import importlib
import logging
import os
import re
import shutil
import tempfile
import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from aoti_package import private, transfer
from aoti_package.compiling import stand_ins
from aoti_package.compiling.__main__ import common_configs, method_configs
from aoti_package.compiling.tracing import trace
from aoti_package.job import Job, Method
from aoti_package.targets import Gpu, target_of
from model import Model, NotExportableError
from results import EXPORTED, NOT_EXPORTABLE, UNDECIDED, Result, read_results
from safetensors.torch import save_file
from workers import share

LONGEST_CAUSE = 200


def _cause(error: Exception) -> str:
    line = next(filter(None, str(error).splitlines()), "")
    kind = "" if isinstance(error, NotExportableError) else f"{type(error).__name__}: "
    return kind + re.sub(r"(?<![\w.])/\S+/", "", line)[:LONGEST_CAUSE]  # With no folders.


def _compile(module: torch.nn.Module, inputs: list[torch.Tensor], gpu: Gpu, package: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = folder
        job = Job(
            folder=Path(folder),
            name="model",
            target=gpu,
            uses_gpu=False,
            loadable=False,
            wants_samples=False,
            tool="",
            inductor_configs={},
            imports=[],
        )
        try:
            transfer.send(job, module, None, {None: Method(inputs)}, None, None)
            payload = transfer.receive(job)
            traced = trace(job, payload, payload.entries[0])
            with torch.no_grad():
                private.compile_and_package(
                    traced.program,
                    package_path=str(job.package_file),
                    inductor_configs=common_configs(job) | method_configs(job, traced),
                )
        except Exception as error:
            raise NotExportableError(_cause(error)) from error
        finally:
            torch.compiler.reset()
            torch._inductor.utils.clear_caches()  # They name files in the folder.
        package.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(job.package_file, package)


def _save(result: Result, model: Model) -> None:
    save_file({f"input{i}": tensor for i, tensor in enumerate(model.inputs)}, result.inputs)
    save_file({f"output{i}": tensor for i, tensor in enumerate(model.answers)}, result.answers)
    replace(result, calls=model.calls).record(EXPORTED)


def _export_case(suite: Any, result: Result, samples: int, gpu: Gpu) -> None:
    causes = []
    try:
        for model in suite.models(result.name, samples):
            try:
                _compile(model.module, model.inputs, gpu, result.package)
            except NotExportableError as error:
                causes.append(str(error))
            else:
                return _save(result, model)
        result.record(NOT_EXPORTABLE, causes[0])
    except NotExportableError as error:
        result.record(NOT_EXPORTABLE, str(error))
    except Exception as error:
        result.record(UNDECIDED, f"the case could not be made: {_cause(error)}")


def _prepare(gpu: Gpu, scratch: Path) -> None:
    """A first export proves that exporting works, and does what workers would each do again."""
    warnings.simplefilter("ignore")
    logging.disable(logging.CRITICAL)
    os.environ.setdefault("TRITON_CACHE_DIR", str(scratch / "triton"))
    stand_ins.install(gpu)
    module = torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.Softmax(-1))
    _compile(module, [torch.ones(2, 2)], gpu, scratch / "first.pt2")


def export(options: Any, choose: Callable[[list[str]], list[str]], deadline: float) -> None:
    suite, gpu = importlib.import_module(options.suite), target_of(options.arch or "80")
    done = {
        result.name
        for result in read_results(options.folder)
        if result.verdict not in options.again
    }
    names = [name for name in choose(suite.names()) if name not in done]
    with tempfile.TemporaryDirectory() as scratch:
        _prepare(gpu, Path(scratch))
        gc.freeze()  # Or each worker's collector would copy every page.
        share(
            [Result(options.folder / name, torch.__version__, UNDECIDED) for name in names],
            lambda result: _export_case(suite, result, options.samples, gpu),
            lambda result, code: result.record(UNDECIDED, f"exporting ended with status {code}"),
            options.jobs,
            deadline,
        )
        gc.unfreeze()
