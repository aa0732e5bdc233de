"""Asks the tool whether it takes a case, which needs neither PyTorch nor a GPU."""

from pathlib import Path

from aoti_package.tool import Error, inspect
from results import PACKAGED, REFUSED, WRONG, Result


def check_package(result: Result, tool: Path) -> None:
    try:
        (model,) = inspect(result.package, tool=tool)["models"]
    except Error as error:
        return result.record(WRONG, f"the tool failed: {str(error).splitlines()[0]}")
    if model["error"] is None:
        return result.record(PACKAGED)
    calls = model.get("library_calls") or []
    causes = [f"{call['name']}: {call['why']}" for call in calls if not call["supported"]]
    result.record(REFUSED, *(causes or [model["error"]["message"]]))
