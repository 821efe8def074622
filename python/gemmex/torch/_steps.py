"""Epilogue steps in PyTorch's own operators, for when autograd must see them."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional


def _widened(operand: Any, x: Tensor) -> Any:
    """As in the library, an operand may not enlarge the result."""
    return operand.to(x).expand_as(x) if isinstance(operand, Tensor) else operand


def _layernorm(x: Tensor, gamma: Any = None, beta: Any = None, epsilon: Any = None) -> Tensor:
    x = functional.layer_norm(x, x.shape[-1:], eps=1e-5 if epsilon is None else epsilon)
    x = x if gamma is None else x * _widened(gamma, x)
    return x if beta is None else x + _widened(beta, x)


def _clamp(x: Tensor, lowest: Any = None, highest: Any = None) -> Tensor:
    x = x if lowest is None else x.clamp(min=lowest)
    return x if highest is None else x.clamp(max=highest)


_STEPS: dict[str, Callable[..., Tensor]] = {
    "add": lambda x, operand: x + _widened(operand, x),
    "mul": lambda x, operand: x * _widened(operand, x),
    "relu": torch.relu,
    "clamp": _clamp,
    "gelu": functional.gelu,
    "gelu_tanh": lambda x: functional.gelu(x, approximate="tanh"),
    "silu": functional.silu,
    "layernorm": _layernorm,
}


def apply_step(x: Tensor, name: str, *operands: Any) -> Tensor:
    if name not in _STEPS:
        raise ValueError(f"epilogue: {name!r} is not one of {', '.join(_STEPS)}")
    return _STEPS[name](x, *operands)


def steps_of(activation: str | None) -> list[str]:
    return [] if activation is None else [activation]
