"""Listing and timing the kernels."""

import inspect
import math
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from gemmex import _native
from gemmex._operations import matmul, max_pool, max_pool_backward


class Timing(NamedTuple):
    """One algorithm on one problem. It has either a median time or the reason why it has none."""

    algorithm: str
    seconds: float | None
    reason: str | None
    is_default: bool


class _Operation(NamedTuple):
    pool_pass: int
    time: Callable[..., tuple[str, float | None, str | None]]


_OPERATIONS: dict[Callable[..., Any], _Operation] = {
    matmul: _Operation(-1, _native.time_matmul),
    max_pool: _Operation(0, _native.time_max_pool),
    max_pool_backward: _Operation(1, _native.time_max_pool_backward),
}


def _look_up(operation: Callable[..., Any]) -> _Operation:
    if operation not in _OPERATIONS:
        raise ValueError(f"{operation!r} is not gemmex.matmul, max_pool or max_pool_backward")
    return _OPERATIONS[operation]


def algorithms(device: object = "cpu", operation: Callable[..., Any] = matmul) -> list[str]:
    """The names that `operation` takes as its `algorithm` on "cpu", "cuda" or "cuda:N"."""
    match = re.fullmatch(r"cpu|(cuda)(?::([0-9]{1,6}))?", str(device))
    if not match:
        raise ValueError(f"device: {device!r} is not cpu, cuda or cuda:N")
    return _native.algorithms(bool(match[1]), int(match[2] or 0), _look_up(operation).pool_pass)


def profile(operation: Callable[..., Any], /, *args: Any, **keywords: Any) -> list[Timing]:
    """Times `operation(*args, **keywords)` with each algorithm, or with the one that is named.

    The fastest comes first, and those that refuse the problem last. `out` is not written.
    """
    time = _look_up(operation).time
    call = inspect.signature(operation).bind(*args, **keywords)
    call.apply_defaults()
    given = call.arguments
    timings = [Timing(*time(*given.values()), is_default=given["algorithm"] is None)]
    if given["algorithm"] is None:
        for name in algorithms(_native.device_of(call.args[0]), operation):
            if name != timings[0].algorithm:
                timings.append(Timing(*time(*{**given, "algorithm": name}.values()), False))
    return sorted(timings, key=lambda timing: timing.seconds or math.inf)
