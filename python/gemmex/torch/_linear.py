"""A linear layer with int8 weights and activations, and the operator gemmex::w8a8_linear."""

from collections.abc import Callable
from typing import Any, Self

import torch
from torch import Tensor, nn

import gemmex
from gemmex.torch._steps import apply_step, steps_of
from gemmex.torch._tensors import wants_gradient


@torch.library.custom_op("gemmex::w8a8_linear", mutates_args=())
def _linear(
    x: Tensor, weight: Tensor, weight_scale: Tensor, bias: Tensor | None, activation: str | None
) -> Tensor:
    q, scale, _ = gemmex.quantize_dynamic(x, axis=tuple(range(x.dim() - 1)), keepdims=True)
    y: Tensor = gemmex.matmul(
        q, weight.t(), out_dtype=x.dtype, a_scale=scale, b_scale=weight_scale, bias=bias,
        epilogue=steps_of(activation),
    )  # fmt: skip
    return y


@_linear.register_fake
def _(x: Tensor, weight: Tensor, *rest: Any) -> Tensor:
    return x.new_empty((*x.shape[:-1], weight.size(0)))


def _save_weights(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.activation = inputs[-1]
    ctx.save_for_backward(*inputs[1:3])


def _straight_through(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    """Takes the rounding of x for the identity."""
    if ctx.activation is not None or ctx.needs_input_grad[2]:
        raise RuntimeError("gemmex::w8a8_linear has no gradient for its scales or an activation")
    weight, weight_scale = ctx.saved_tensors
    grad_x = grad_bias = None
    if ctx.needs_input_grad[0]:
        grad_x = grad @ (weight * weight_scale.unsqueeze(1)).to(grad.dtype)
    if ctx.needs_input_grad[3]:
        grad_bias = grad.sum_to_size(weight.size(0))
    return grad_x, None, None, grad_bias, None


_linear.register_autograd(_straight_through, setup_context=_save_weights)


class W8A8Linear(nn.Module):
    """nn.Linear in int8, with a scale for each output channel and, at run time, for each token.

    Its state is `weight` (int8, out by in), `weight_scale` (float32), and optionally `bias` and
    `input_scale`. The input is multiplied by the last, and the weights were divided by it.
    """

    weight: Tensor
    weight_scale: Tensor
    input_scale: Tensor | None
    bias: nn.Parameter | None

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        device: torch.device | str | None = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        """A layer of zeros, to load a state into."""
        super().__init__()
        self.in_features = in_features
        self.out_features = out_features
        shape = (out_features, in_features)
        self.register_buffer("weight", torch.zeros(shape, dtype=torch.int8, device=device))
        self.register_buffer("weight_scale", self.weight.new_ones(shape[0], dtype=torch.float32))
        self.register_buffer("input_scale", None)
        zeros = torch.zeros(out_features, dtype=dtype, device=device)
        self.register_parameter("bias", nn.Parameter(zeros) if bias else None)

    @classmethod
    def from_weights(
        cls, weight: Tensor, bias: Tensor | None = None, input_scale: Tensor | None = None
    ) -> Self:
        """Quantizes float weights of shape (out, in). The bias is shared, and not copied."""
        layer = cls(weight.size(1), weight.size(0), bias=False, device="meta")
        if bias is not None:
            layer.bias = bias if isinstance(bias, nn.Parameter) else nn.Parameter(bias, False)
        if weight.is_meta:
            return layer
        weight = weight.detach()
        if input_scale is not None:
            layer.input_scale = input_scale.to(weight.dtype)
            weight = weight / layer.input_scale.float()
        q, layer.weight_scale, _ = gemmex.quantize_dynamic(weight, axis=0)
        layer.weight = q.contiguous()
        return layer

    def forward(self, x: Tensor, activation: str | None = None) -> Tensor:
        """`activation` is an epilogue step such as "gelu", which costs no pass over the result."""
        state: Any = self._buffers  # an attribute of a module takes a microsecond to find
        operands = state["weight"], state["weight_scale"], self.bias
        if state["input_scale"] is not None:
            x = x * state["input_scale"].to(x.dtype)
        if activation is not None and wants_gradient(x, operands[2]):
            return apply_step(_linear(x, *operands, None), activation)
        y: Tensor = _linear(x, *operands, activation)
        return y

    def extra_repr(self) -> str:
        return (
            f"in_features={self.in_features}, out_features={self.out_features}, "
            f"bias={self.bias is not None}, smoothed={self.input_scale is not None}"
        )

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        """A change of dtype, as by half(), must not round the scales."""
        before = {name: getattr(self, name) for name in ("weight", "weight_scale")}
        super()._apply(fn, recurse)
        for name, original in before.items():
            if getattr(self, name).dtype != original.dtype:
                setattr(self, name, original.to(getattr(self, name).device))
        return self

    def _load_from_state_dict(self, state: dict[str, Tensor], prefix: str, *rest: Any) -> None:
        """Whether the layer is smoothed follows the state."""
        weight, input_scale = state.get(prefix + "weight"), state.get(prefix + "input_scale")
        if weight is not None and weight.dtype != torch.int8:
            errors = rest[-1]
            errors.append(f"{prefix}weight is {weight.dtype}: load a float state before quantizing")
            return
        if input_scale is not None and self.input_scale is None:
            self.input_scale = self.weight.new_ones(self.in_features, dtype=input_scale.dtype)
        elif input_scale is None and weight is not None:
            self.input_scale = None
        super()._load_from_state_dict(state, prefix, *rest)
