"""Shares cases among forked processes, which inherit all that was imported and may crash."""

import multiprocessing
import signal
import time
from collections.abc import Callable, Sequence
from multiprocessing.connection import wait
from typing import Any, TypeVar

Item = TypeVar("Item")
CPU_SECONDS_PER_ITEM = 300


def share(
    items: Sequence[Item],
    work: Callable[[Item], None],
    on_crash: Callable[[Item, int], None],
    jobs: int,
    deadline: float,
) -> None:
    """No item starts after `deadline`, a time.monotonic(). `on_crash` gets the exit code."""
    context = multiprocessing.get_context("fork")
    taken = context.Value("i", 0)

    def serve(current: Any) -> None:
        while time.monotonic() < deadline:
            with taken.get_lock():
                current.value = taken.value
                taken.value += 1
            if current.value >= len(items):
                return
            signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS_PER_ITEM)
            work(items[current.value])

    workers = {}

    def start() -> None:
        current = context.Value("i", 0)
        process = context.Process(target=serve, args=(current,))
        process.start()
        workers[process.sentinel] = process, current

    for _ in range(min(jobs, len(items))):
        start()
    while workers:
        ended: list[Any] = wait(list(workers))
        for process, current in map(workers.pop, ended):
            process.join()
            if process.exitcode and current.value < len(items):
                on_crash(items[current.value], process.exitcode)
                start()
