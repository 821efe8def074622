"""The operator gemmex::matmul, and its gradients."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

import gemmex
from gemmex import _native
from gemmex._errors import GradientError
from gemmex._operations import Step
from gemmex.torch._steps import apply_step, steps_of
from gemmex.torch._tensors import torch_dtype, wants_gradient


def _default_dtype(a: Tensor, activation: str | None, *others: Tensor | None) -> torch.dtype:
    """From the dtypes alone, since a fake kernel cannot see the value of a scalar."""
    dtypes = [None if tensor is None else tensor.dtype for tensor in (a, *others)]
    k = 0 if a.is_floating_point() or a.is_complex() or a.dim() == 0 else int(a.size(-1))
    return torch_dtype(_native.matmul_dtype(k, steps_of(activation), *dtypes))


@torch.library.custom_op("gemmex::matmul", mutates_args=())
def _matmul(
    a: Tensor,
    b: Tensor,
    bias: Tensor | None,
    a_scale: Tensor | None,
    b_scale: Tensor | None,
    a_zero_point: Tensor | None,
    b_zero_point: Tensor | None,
    activation: str | None,
    out_dtype: torch.dtype | None,
    algorithm: str | None,
    batch_invariant: bool,
    math: str,
) -> Tensor:
    operands = (b, bias, a_scale, b_scale, a_zero_point, b_zero_point)
    result: Tensor = gemmex.matmul(
        a, b, out_dtype=out_dtype or _default_dtype(a, activation, *operands), bias=bias,
        a_scale=a_scale, b_scale=b_scale, a_zero_point=a_zero_point, b_zero_point=b_zero_point,
        epilogue=steps_of(activation), algorithm=algorithm, batch_invariant=batch_invariant,
        math=math,  # type: ignore[arg-type]
    )  # fmt: skip
    return result


@_matmul.register_fake
def _(a: Tensor, b: Tensor, *rest: Any) -> Tensor:
    *operands, activation, out_dtype = rest[:7]
    shape = torch.matmul(a.to(torch.float32), b.to(torch.float32)).shape
    return a.new_empty(shape, dtype=out_dtype or _default_dtype(a, activation, b, *operands))


def _product(a: Tensor, b: Tensor, math: str) -> Tensor:
    """In a's dtype, which is that of a gradient."""
    b = b if b.itemsize == 1 and a.itemsize == 2 else b.to(a.dtype)
    result: Tensor = _matmul(a, b, None, None, None, None, None, None, None, None, False, math)
    return result


def _save_factors(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    a, b, *epilogue = inputs[:8]
    ctx.is_bare = all(part is None for part in epilogue) and min(a.dim(), b.dim()) > 1
    ctx.math = inputs[-1]
    ctx.save_for_backward(a, b)


def _backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    if not ctx.is_bare:
        raise GradientError("only gemmex.torch.matmul has gradients for epilogues and vectors")
    a, b = ctx.saved_tensors
    grad = grad.to(a.dtype if a.itemsize > 1 else torch.float32)
    grad_a = grad_b = None
    if ctx.needs_input_grad[0]:
        grad_a = _product(grad, b.mH, ctx.math).sum_to_size(a.shape).to(a.dtype)
    if ctx.needs_input_grad[1]:
        if b.dim() == 2:  # one product sums over the batch, with no gradient for each matrix
            a, grad = a.flatten(0, -2), grad.flatten(0, -2)
        grad_b = _product(a.mH.to(grad.dtype), grad, ctx.math).sum_to_size(b.shape).to(b.dtype)
    return grad_a, grad_b, *[None] * 10


_matmul.register_autograd(_backward, setup_context=_save_factors)


def _as_tensor(scalar: Tensor | float | None) -> Tensor | None:
    if scalar is None or isinstance(scalar, Tensor):
        return scalar
    dtype = torch.float64 if isinstance(scalar, float) else torch.int64
    return torch.scalar_tensor(scalar, dtype=dtype, device="cpu")


def _scaled(total: Tensor, scale: Any, shared_dim: int) -> Tensor:
    if isinstance(scale, Tensor) and scale.dim() > 0:
        shape = list(total.shape)
        shape[shared_dim] = 1
        scale = scale.expand(shape)  # refuses one that varies along the wrong dimension
    return total if scale is None else apply_step(total, "mul", scale)


def matmul_in_steps(
    a: Tensor,
    b: Tensor,
    *,
    out_dtype: object,
    bias: Any,
    epilogue: Sequence[Step],
    a_scale: Any,
    b_scale: Any,
    a_zero_point: Any,
    b_zero_point: Any,
    algorithm: str | None,
    batch_invariant: bool,
    math: str,
    alpha: Any = 1,
    beta: Any = None,
    c: Tensor | None = None,
) -> Tensor:
    """The bare product, and then the rest of the formula in operators that autograd knows."""
    dtype = torch_dtype(out_dtype or (a.dtype if a.itemsize > 1 else torch.float32))
    if not (dtype.is_floating_point or dtype.is_complex):
        raise GradientError(f"a tensor requires grad, which a result in {dtype} would lose")
    if c is None and beta is not None and beta != 0:
        raise ValueError("beta: it is not 0, but there is no C to multiply")
    has_alpha = isinstance(alpha, Tensor) or alpha != 1
    has_more = has_alpha or len(epilogue) > 0
    has_more |= any(part is not None for part in (bias, a_scale, b_scale, c))
    total: Tensor = _matmul(
        a.unsqueeze(0) if a.dim() == 1 else a, b.unsqueeze(1) if b.dim() == 1 else b, None, None,
        None, _as_tensor(a_zero_point), _as_tensor(b_zero_point), None,
        torch.float32 if has_more and dtype.itemsize < 4 else dtype, algorithm, batch_invariant,
        math,
    )  # fmt: skip
    total = _scaled(_scaled(total, a_scale, -1), b_scale, -2)
    total = total.squeeze(-2) if a.dim() == 1 else total
    total = total.squeeze(-1) if b.dim() == 1 else total
    if has_alpha:
        total = apply_step(total, "mul", alpha)
    if c is not None and (isinstance(beta, Tensor) or beta != 0):
        total = apply_step(total, "add", c if beta is None else beta * c.to(total.dtype))
    if bias is not None:
        total = apply_step(total, "add", bias)
    for step in epilogue:
        total = apply_step(total, step) if isinstance(step, str) else apply_step(total, *step)
    return total.to(dtype)


def matmul(
    a: Tensor,
    b: Tensor,
    *,
    out_dtype: object = None,
    bias: Tensor | None = None,
    activation: str | None = None,
    a_scale: Tensor | float | None = None,
    b_scale: Tensor | float | None = None,
    a_zero_point: Tensor | int | None = None,
    b_zero_point: Tensor | int | None = None,
    algorithm: str | None = None,
    batch_invariant: bool = False,
    math: str = "default",
) -> Tensor:
    """gemmex.matmul, with an epilogue of at most one activation, such as "gelu"."""
    operands = [_as_tensor(x) for x in (bias, a_scale, b_scale, a_zero_point, b_zero_point)]
    if wants_gradient(a, b, *operands):
        return matmul_in_steps(
            a, b, out_dtype=out_dtype, bias=bias, epilogue=steps_of(activation), a_scale=a_scale,
            b_scale=b_scale, a_zero_point=a_zero_point, b_zero_point=b_zero_point,
            algorithm=algorithm, batch_invariant=batch_invariant, math=math,
        )  # fmt: skip
    dtype = None if out_dtype is None else torch_dtype(out_dtype)
    result: Tensor = _matmul(a, b, *operands, activation, dtype, algorithm, batch_invariant, math)
    return result
