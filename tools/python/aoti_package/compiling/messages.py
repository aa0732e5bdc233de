"""Speaks to the caller's process."""

import json
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..job import MESSAGE_MARK
from ..tool import Error

ERROR_LINES = 12
NOT_THE_USERS = ("torch", "triton", "aoti_package", "sympy")


def tell(kind: str, text: str) -> None:
    print(MESSAGE_MARK + json.dumps({kind: text}), file=sys.__stdout__, flush=True)


def users_place(frames: Iterable[tuple[str, int | None, str | None]]) -> str:
    """Of frames (file, line, code), outermost first: the user's last, and a library's after it."""
    folders = [Path(sys.modules[name].__file__ or "").parent for name in NOT_THE_USERS]
    standard = Path(traceback.__file__).parent
    last: dict[bool, str] = {}
    for file, line, code in frames:
        path = Path(file)
        generated = file.startswith(("<eval_with_key", "<frozen", "<string>")) and not code
        if generated or path.parent == standard or any(map(path.is_relative_to, folders)):
            continue
        installed = bool({"site-packages", "dist-packages"} & set(path.parts))
        last.pop(installed, None)
        last[installed] = f"\n  {file}:{line}: {(code or '').strip()}"
    return "".join(last.values())


@contextmanager
def stage(progress: str, failure: str, advice: str) -> Iterator[None]:
    """Turns whatever PyTorch raises into an Error that has the line of the user's Python."""
    tell("progress", progress)
    try:
        yield
    except Exception as error:
        traceback.print_exc()
        cause: BaseException | None = error
        while cause is not None:  # Inductor wraps what our stand-ins raise.
            if isinstance(cause, Error):
                raise cause from None
            cause = cause.__cause__ or cause.__context__
        frames = traceback.extract_tb(error.__traceback__)
        place = users_place((frame.filename, frame.lineno, frame.line) for frame in frames)
        text = "\n".join(f"{type(error).__name__}: {error}".strip().splitlines()[:ERROR_LINES])
        raise Error(f"{failure}:{place}\n{text}\n{advice}") from error
