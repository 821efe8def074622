"""Swapping a model's linear layers for W8A8 ones."""

from collections import defaultdict
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from gemmex.torch._attention import take_over_attention
from gemmex.torch._fusion import fuse_activations, has_hooks
from gemmex.torch._linear import W8A8Linear
from gemmex.torch._smoothing import sample_inputs, scale_from_tokens, scale_from_weights

Model = TypeVar("Model", bound=nn.Module)


def _is_conv1d(module: nn.Module) -> bool:
    """Hugging Face's, which is a linear layer with its weights transposed."""
    kind = type(module)
    return kind.__name__ == "Conv1D" and kind.__module__.startswith("transformers.")


def _is_plain_linear(module: nn.Module) -> bool:
    """A subclass, a hook or a patched forward may do more than the new layer would."""
    return (type(module) is nn.Linear or _is_conv1d(module)) and not has_hooks(module)


def _weight_of(layer: nn.Module) -> Tensor:
    weight = layer.get_parameter("weight")
    return weight.t() if _is_conv1d(layer) else weight


def _skipped(model: nn.Module, patterns: Iterable[str]) -> set[nn.Module]:
    modules: set[nn.Module] = set()
    for pattern in [patterns] if isinstance(patterns, str) else patterns:
        matches = [
            module
            for name, module in model.named_modules(remove_duplicate=False)
            if fnmatchcase(name, pattern) or fnmatchcase(name, f"*.{pattern}")
        ]
        if not matches:
            raise ValueError(f"skip: {pattern!r} names no module of the model")
        modules.update(inner for module in matches for inner in module.modules())
    # A language model's logits are small differences of large sums, which int8 cannot resolve.
    head = getattr(model, "get_output_embeddings", lambda: None)()
    return modules if head is None else modules | {head}


def _groups_to_swap(model: nn.Module, skip: Iterable[str]) -> list[list[nn.Module]]:
    """Layers that share their weights are swapped together, or not at all."""
    skipped = _skipped(model, skip)
    owners: dict[int, list[nn.Module]] = defaultdict(list)
    for module in model.modules():
        for name, parameter in module.named_parameters(recurse=False):
            if name != "bias":
                owners[id(parameter)].append(module)
    return [
        group
        for group in owners.values()
        if all(_is_plain_linear(layer) and layer not in skipped for layer in group)
        and len({type(layer) for layer in group}) == 1
    ]


def _quantize_group(group: list[nn.Module], tokens: Tensor | None) -> dict[nn.Module, W8A8Linear]:
    weight = _weight_of(group[0])
    scale = scale_from_weights(weight) if tokens is None else scale_from_tokens(weight, tokens)
    first = W8A8Linear.from_weights(weight, input_scale=scale)
    replacements = {}
    for layer in group:
        new = W8A8Linear(first.in_features, first.out_features, bias=False, device="meta")
        new.weight, new.weight_scale = first.weight, first.weight_scale
        new.input_scale, new.bias = first.input_scale, layer._parameters.get("bias")
        if new.bias is not None:
            new.bias.data = new.bias.clone()  # or it would keep a whole file of floats mapped
        replacements[layer] = new.train(layer.training)
    return replacements


def _leave_fast_paths(module: nn.Module) -> None:
    """These would read the layers' weights as floats, and not call the layers."""
    if isinstance(module, nn.TransformerEncoderLayer):
        module.activation_relu_or_gelu = 0
    if isinstance(module, nn.TransformerEncoder):
        module.use_nested_tensor = False


@torch.no_grad()
def quantize_model(
    model: Model, *, skip: Iterable[str] = (), calibration: Iterable[Any] | None = None
) -> Model:
    """Swaps each nn.Linear and Hugging Face Conv1D for a W8A8Linear, in place, and returns `model`.

    `skip` names modules to leave alone, with all inside them. A name may be the end of a path, and
    may hold wildcards. A language model's head stays in float, as does any layer whose weights
    are tied to something that is not swapped.

    Outlier channels are found from the weights. `calibration` finds more: it is a few batches,
    each a tensor, a tuple of arguments or a dict of keywords for the model.
    If this fails, the model is as it was.
    """
    if _is_plain_linear(model):
        raise TypeError("a lone layer cannot be swapped in place; use W8A8Linear.from_weights")
    groups = _groups_to_swap(model, skip)
    samples = [None] * len(groups)
    tokens = samples if calibration is None else sample_inputs(model, groups, calibration)
    replacements: dict[nn.Module, W8A8Linear] = {}
    for group, its_tokens in zip(groups, tokens, strict=True):
        replacements |= _quantize_group(group, its_tokens)
    for parent in list(model.modules()):
        _leave_fast_paths(parent)
        for name, child in parent._modules.items():
            if child is not None and child in replacements:
                parent._modules[name] = replacements[child]
        fuse_activations(parent)
    take_over_attention(model)
    return model
