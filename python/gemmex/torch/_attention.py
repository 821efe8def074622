"""Runs a Hugging Face encoder's attention, still in f32, on gemmex's CPU kernels.

Once the linear layers are in int8, PyTorch's own takes a fifth of the time.
"""

import sys
from typing import Any

import torch
from torch import Tensor, nn

import gemmex
from gemmex.torch._tensors import wants_gradient

_NAME = "gemmex_sdpa"
# PyTorch's kernel never holds all the scores, and wins where they outgrow the caches.
_MOST_SCORES = 1 << 22
_SCORES_AT_A_TIME = 1 << 18


def _attend(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, scale: float) -> Tensor:
    """From (batch, heads, tokens, width) to (batch, tokens, heads, width)."""
    batch, heads, tokens, _ = query.shape
    result = query.new_empty((batch, tokens, heads, value.size(3)))
    step = max(_SCORES_AT_A_TIME // (heads * tokens * key.size(2)), 1)
    parts = [query, key.mT, value, result.transpose(1, 2)]
    if mask is not None:
        parts.append(mask.expand(batch, -1, -1, -1))
    for first in range(0, batch, step):
        q, k, v, out, *masks = parts if step >= batch else [x[first : first + step] for x in parts]
        bias = torch.where(masks[0], 0, torch.finfo(q.dtype).min).to(q.dtype) if masks else None
        scores = gemmex.matmul(q, k, alpha=scale, bias=bias)
        torch.softmax(scores, -1, out=scores)
        # As in PyTorch, a token that may attend to none gets zeros.
        steps = [("mul", masks[0].any(-1, keepdim=True).to(q.dtype))] if masks else []
        gemmex.matmul(scores, v, out=out, epilogue=steps)
    return result


def _attention(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, **rest: Any
) -> Any:
    """An attention function of Transformers. It passes on whatever is not the plain case."""
    if (
        query.is_cpu
        and query.dtype == torch.float32
        and not (torch.compiler.is_compiling() or torch.jit.is_tracing())
        and not (wants_gradient(query, key, value) or getattr(module, "is_causal", True))
        and not any(rest.get(name) for name in ("dropout", "is_causal", "softcap"))
        and rest.get("position_bias") is None
        and query.shape[:2] == key.shape[:2]
        and 0 < query.size(1) * query.size(2) * key.size(2) <= _MOST_SCORES
        and (mask is None or (mask.dtype == torch.bool and mask.dim() == 4))
    ):
        scale = query.size(3) ** -0.5 if rest.get("scaling") is None else rest["scaling"]
        return _attend(query, key, value, mask, scale), None
    sdpa = sys.modules["transformers"].AttentionInterface()["sdpa"]
    return sdpa(module, query, key, value, mask, **rest)


def _register() -> bool:
    transformers: Any = sys.modules.get("transformers")
    if not hasattr(transformers, "AttentionMaskInterface"):
        return False
    masks = transformers.AttentionMaskInterface
    transformers.AttentionInterface.register(_NAME, _attention)
    masks.register(_NAME, masks()["sdpa"])
    return True


def take_over_attention(module: Any) -> None:
    """For a model that does not generate, and whose attention is PyTorch's."""
    if (
        hasattr(module, "set_attn_implementation")
        and module.config._attn_implementation == "sdpa"
        and not (module.can_generate() or module.config.sub_configs)
        and any(getattr(inner, "is_causal", True) is False for inner in module.modules())
        and _register()
    ):
        module.set_attn_implementation(_NAME)


_register()  # for a model that is being unpickled
