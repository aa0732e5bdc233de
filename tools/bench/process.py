"""Runs a program to its end and collects the `name=number` lines it prints, and its peak memory."""

import os
import re
import shlex
import subprocess
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

Figures = dict[str, float]

TIME_LIMIT_S = 300
LINES_SHOWN = 15


class StepError(Exception):
    """A step failed. The figures that it printed first still hold."""

    def __init__(self, message: str, figures: Figures | None = None) -> None:
        super().__init__(message)
        self.figures = figures or {}


def run(command: Sequence[str | Path], env: Mapping[str, str] | None = None) -> Figures:
    """Linux counts the parent's memory in a child's peak, so this process must not import torch."""
    words = [str(word) for word in command]
    try:
        child = subprocess.Popen(
            words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=env, errors="replace"
        )
    except OSError as error:
        raise StepError(f"cannot start {words[0]}: {error.strerror}") from error
    deadline = threading.Timer(TIME_LIMIT_S, child.kill)
    deadline.daemon = True
    deadline.start()
    with child:
        output = "".join(child.stdout or ())
        deadline.cancel()
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    figures = {name: float(n) for name, n in re.findall(r"\b(\w+_\w+)=([\d.]+)(?!\S)", output)}
    if child.returncode != 0:
        tail = "\n".join(output.splitlines()[-LINES_SHOWN:])
        raise StepError(f"{shlex.join(words)} ended with {child.returncode}:\n{tail}", figures)
    return {**figures, "peak_rss_mb": usage.ru_maxrss * 1024 / 1e6}
