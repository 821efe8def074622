"""The operators gemmex::quantize, dequantize and quantize_dynamic. They have no gradients."""

from collections.abc import Sequence

import torch
from torch import Tensor

import gemmex
from gemmex._errors import GradientError
from gemmex.torch._tensors import empty_ordered_as, wants_gradient


@torch.library.custom_op("gemmex::quantize", mutates_args=())
def _quantize(x: Tensor, scale: Tensor, zero_point: Tensor | None, dtype: torch.dtype) -> Tensor:
    q: Tensor = gemmex.quantize(x, scale, zero_point, dtype=dtype)
    return q


@torch.library.custom_op("gemmex::dequantize", mutates_args=())
def _dequantize(q: Tensor, scale: Tensor, zero_point: Tensor | None, dtype: torch.dtype) -> Tensor:
    x: Tensor = gemmex.dequantize(q, scale, zero_point, dtype=dtype)
    return x


def _converted(x: Tensor, scale: Tensor, zero_point: Tensor | None, dtype: torch.dtype) -> Tensor:
    return empty_ordered_as(x, x.shape, dtype)


_quantize.register_fake(_converted)
_dequantize.register_fake(_converted)


@torch.library.custom_op("gemmex::quantize_dynamic", mutates_args=())
def _quantize_dynamic(
    x: Tensor, dtype: torch.dtype, axes: Sequence[int], symmetric: bool
) -> tuple[Tensor, Tensor, Tensor]:
    """The zero points of a symmetric range are empty."""
    q, scale, zero_point = gemmex.quantize_dynamic(
        x, dtype=dtype, axis=axes, symmetric=symmetric, keepdims=True
    )
    return q, scale, zero_point if isinstance(zero_point, Tensor) else q.new_empty(0)


@_quantize_dynamic.register_fake
def _(
    x: Tensor, dtype: torch.dtype, axes: Sequence[int], symmetric: bool
) -> tuple[Tensor, Tensor, Tensor]:
    shape = [n if dim in axes or dim - x.dim() in axes else 1 for dim, n in enumerate(x.shape)]
    return (
        empty_ordered_as(x, x.shape, dtype),
        x.new_empty(shape, dtype=torch.float32),
        x.new_empty([0] if symmetric else shape, dtype=dtype),
    )


def _refuse_gradient(*tensors: Tensor) -> None:
    if wants_gradient(*tensors):
        raise GradientError("a tensor requires grad, which quantizing would lose; detach it")


def quantize(
    x: Tensor, scale: Tensor, zero_point: Tensor | None = None, *, dtype: torch.dtype = torch.int8
) -> Tensor:
    """gemmex.quantize, with a scale and a zero point that broadcast against x."""
    _refuse_gradient(x, scale)
    q: Tensor = _quantize(x, scale, zero_point, dtype)
    return q


def dequantize(
    q: Tensor,
    scale: Tensor,
    zero_point: Tensor | None = None,
    *,
    dtype: torch.dtype = torch.float32,
) -> Tensor:
    """gemmex.dequantize, with a scale and a zero point that broadcast against q."""
    _refuse_gradient(q, scale)
    x: Tensor = _dequantize(q, scale, zero_point, dtype)
    return x


def quantize_dynamic(
    x: Tensor,
    *,
    dtype: torch.dtype = torch.int8,
    axis: int | Sequence[int] | None = None,
    symmetric: bool = True,
) -> tuple[Tensor, Tensor, Tensor | None]:
    """gemmex.quantize_dynamic with keepdims. A symmetric range has no zero point."""
    _refuse_gradient(x)
    axes = [] if axis is None else [axis] if isinstance(axis, int) else axis
    q, scale, zero_point = _quantize_dynamic(x, dtype, axes, symmetric)
    return q, scale, None if symmetric else zero_point
