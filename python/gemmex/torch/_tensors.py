"""What the operators share."""

from collections.abc import Sequence

import torch
from torch import Tensor

from gemmex._dtypes import LONG_NAMES, SHORT_NAMES


def torch_dtype(dtype: object) -> torch.dtype:
    if isinstance(dtype, torch.dtype):
        return dtype
    found: torch.dtype = getattr(torch, LONG_NAMES[SHORT_NAMES[dtype]])
    return found


def wants_gradient(*tensors: Tensor | None) -> bool:
    return torch.is_grad_enabled() and any(t is not None and t.requires_grad for t in tensors)


def empty_ordered_as(like: Tensor, shape: Sequence[int], dtype: torch.dtype) -> Tensor:
    """For fake kernels, which must predict the strides that native/call.c gives a result."""
    dims, strides = range(like.dim()), like.stride()
    moving = [dim for dim in dims if like.size(dim) > 1 and strides[dim] != 0]
    outermost = iter(sorted(moving, key=lambda dim: -strides[dim]))
    order = [next(outermost) if dim in moving else dim for dim in dims]
    return torch.empty_permuted(shape, order, dtype=dtype, device=like.device)
