"""The operators gemmex::max_pool and gemmex::max_pool_backward."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

import gemmex
from gemmex._operations import Integers, Padding
from gemmex.torch._tensors import empty_ordered_as, torch_dtype, wants_gradient

_MOST_TAPS_FOR_A_BYTE = 255


@torch.library.custom_op("gemmex::max_pool", mutates_args=())
def _forward(
    x: Tensor,
    window: Sequence[int],
    stride: Sequence[int],
    before: Sequence[int],
    after: Sequence[int],
    dilation: Sequence[int],
    ceil_mode: bool,
    algorithm: str | None,
    ignore_nan: bool,
    index_dtype: torch.dtype | None,
) -> tuple[Tensor, Tensor]:
    """With no dtype for them, the indices are empty."""
    result = gemmex.max_pool(
        x, window, stride, list(zip(before, after, strict=True)), dilation, ceil_mode=ceil_mode,
        algorithm=algorithm, ignore_nan=ignore_nan, return_indices=index_dtype is not None,
        index_dtype=index_dtype,
    )  # fmt: skip
    return (result[0], result[1]) if index_dtype else (result, x.new_empty(0, dtype=torch.uint8))


@_forward.register_fake
def _(x: Tensor, *rest: Any) -> tuple[Tensor, Tensor]:
    ceil_mode, index_dtype = rest[5], rest[-1]
    shape = list(x.shape[:2])
    for length, window, stride, before, after, dilation in zip(x.shape[2:], *rest[:5], strict=True):
        room = length + before + after - (window - 1) * dilation - 1
        count = (room + (stride - 1 if ceil_mode else 0)) // stride + 1
        starts_after_input = ceil_mode and (count - 1) * stride >= length + before
        shape.append(count - 1 if starts_after_input else count)
    indices = x.new_empty(0, dtype=torch.uint8)
    if index_dtype is not None:
        indices = empty_ordered_as(x, shape, index_dtype)
    return empty_ordered_as(x, shape, x.dtype), indices


@torch.library.custom_op("gemmex::max_pool_backward", mutates_args=())
def _backward(
    dy: Tensor,
    indices: Tensor,
    input_shape: Sequence[int],
    window: Sequence[int],
    stride: Sequence[int],
    before: Sequence[int],
    after: Sequence[int],
    dilation: Sequence[int],
    ceil_mode: bool,
) -> Tensor:
    padding = list(zip(before, after, strict=True))
    dx: Tensor = gemmex.max_pool_backward(
        dy, indices, input_shape, window, stride, padding, dilation, ceil_mode=ceil_mode
    )
    return dx


@_backward.register_fake
def _(dy: Tensor, indices: Tensor, input_shape: Sequence[int], *rest: Any) -> Tensor:
    return empty_ordered_as(indices, input_shape, dy.dtype)


def _save_indices(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    ctx.geometry = (inputs[0].shape, *inputs[1:7])
    ctx.save_for_backward(output[1])
    ctx.set_materialize_grads(False)  # or zeros would be made for the indices


def _gradient(ctx: Any, dy: Tensor | None, _: object) -> tuple[Tensor | None, ...]:
    dx = None if dy is None else _backward(dy, *ctx.saved_tensors, *ctx.geometry)
    return dx, *[None] * 9


_forward.register_autograd(_gradient, setup_context=_save_indices)


def _each(name: str, given: Any, count: int) -> list[Any]:
    if not isinstance(given, list | tuple):
        return [given] * count
    if len(given) != count:
        raise ValueError(f"{name}: {given!r} must be one integer, or {count}")
    return list(given)


def max_pool(
    x: Tensor,
    window: Integers,
    stride: Integers | None = None,
    padding: Padding = 0,
    dilation: Integers = 1,
    *,
    ceil_mode: bool = False,
    algorithm: str | None = None,
    ignore_nan: bool = False,
    return_indices: bool = False,
    index_dtype: object = None,
) -> Any:
    """gemmex.max_pool."""
    axes = x.dim() - 2
    windows = _each("window", window, axes)
    pairs = [_each("padding", pair, 2) for pair in _each("padding", padding, axes)]
    dtype = None
    if return_indices:
        dtype = torch_dtype(index_dtype or torch.int64)
    elif wants_gradient(x):
        dtype = torch.uint8 if math.prod(windows) <= _MOST_TAPS_FOR_A_BYTE else torch.int64
    y, indices = _forward(
        x, windows, windows if stride is None else _each("stride", stride, axes),
        [pair[0] for pair in pairs], [pair[1] for pair in pairs],
        _each("dilation", dilation, axes), ceil_mode, algorithm, ignore_nan, dtype,
    )  # fmt: skip
    return (y, indices) if return_indices else y
