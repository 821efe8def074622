"""Scales for a layer's input channels, which keep outliers from taking a token's whole range."""

from collections.abc import Iterable, Mapping
from typing import Any

import torch
from torch import Tensor, nn

from gemmex.torch._linear import W8A8Linear

# Scaling the input costs a pass over it, so it must gain this much.
_WEAK_COLUMN = 1 / 3
_WORTHWHILE_ERROR = 0.8
_SAMPLED_TOKENS = 512
_LEAST_SCALE = 2.0**-14  # f16's least normal number


def _exact_in_any_dtype(scale: Tensor) -> Tensor:
    return (scale / scale.max()).clamp(min=_LEAST_SCALE).bfloat16().float()


def scale_from_weights(weight: Tensor) -> Tensor | None:
    """Needs no data. An outlier channel costs accuracy when it takes a token's range but adds
    little to the result, and then its weights are small. So such channels are scaled down."""
    if weight.is_meta or weight.numel() == 0:
        return None
    norms = torch.linalg.vector_norm(weight.float(), dim=0)
    scale = (norms / norms.median()).clamp(max=1)
    # A few weights are small by chance, and a NaN compares as false.
    is_needed = weight.size(0) >= 16 and scale.min() < _WEAK_COLUMN
    return _exact_in_any_dtype(scale) if is_needed else None


def _balancing_scale(weight: Tensor, tokens: Tensor) -> Tensor:
    """Gives each channel like magnitudes in the input and the weights. One that is quiet in the
    sample counts as average, since other inputs may wake it."""
    relative = tokens / tokens.abs().amax(1, keepdim=True)
    inputs = torch.linalg.vector_norm(relative, 4, dim=0)
    weights = torch.linalg.vector_norm(weight / weight.abs().max(), 4, dim=0)
    return _exact_in_any_dtype((weights / inputs.clamp(min=inputs.mean())).sqrt())


def scale_from_tokens(weight: Tensor, tokens: Tensor) -> Tensor | None:
    """Whichever of the scales, or none, gives the least error on the tokens."""
    weight, tokens = weight.float(), tokens.float()
    tokens = tokens[tokens.isfinite().all(1) & (tokens != 0).any(1)]
    if len(tokens) == 0:
        return scale_from_weights(weight)
    exact = tokens @ weight.t()

    def error_with(scale: Tensor | None) -> float:
        wrong = W8A8Linear.from_weights(weight, input_scale=scale)(tokens) - exact
        return float((wrong.square().sum(1) / exact.square().sum(1)).nanmean().sqrt())

    best, least = None, _WORTHWHILE_ERROR * error_with(None)
    for scale in (scale_from_weights(weight), _balancing_scale(weight, tokens)):
        if scale is not None and (error := error_with(scale)) < least:
            best, least = scale, error
    return best


class _Sample:
    """An even draw from the tokens that reach some layers, in bounded memory."""

    def __init__(self) -> None:
        self.generator = torch.Generator().manual_seed(0)
        self.tokens: Tensor | None = None
        self.draws = torch.empty(0, device="cpu")

    def add(self, layer: nn.Module, args: tuple[Any, ...], keywords: dict[str, Any]) -> None:
        tokens = torch.atleast_2d(next(iter([*args, *keywords.values()]))).flatten(0, -2)
        draws = torch.rand(len(tokens), generator=self.generator, device="cpu")
        draws = torch.cat([self.draws, draws])
        self.draws, kept = draws.topk(min(len(draws), _SAMPLED_TOKENS))
        self.tokens = (tokens if self.tokens is None else torch.cat([self.tokens, tokens]))[kept]


def sample_inputs(
    model: nn.Module, groups: list[list[nn.Module]], batches: Iterable[Any]
) -> list[Tensor | None]:
    """Runs the model in eval mode, and returns tokens for each group of layers that it reached."""
    if isinstance(batches, Tensor | Mapping):
        batches = [batches]
    samples = [_Sample() for _ in groups]
    hooks = [
        layer.register_forward_pre_hook(sample.add, with_kwargs=True)
        for group, sample in zip(groups, samples, strict=True)
        for layer in group
    ]
    modes = {module: module.training for module in model.modules()}
    count = 0
    try:
        model.eval()
        for batch in batches:
            if isinstance(batch, Mapping):
                model(**batch)
            else:
                model(*batch if isinstance(batch, tuple | list) else [batch])
            count += 1
    finally:
        for hook in hooks:
            hook.remove()
        for module, is_training in modes.items():
            module.training = is_training
    if count == 0:
        raise ValueError("calibration: it holds no batches")
    return [sample.tokens for sample in samples]
