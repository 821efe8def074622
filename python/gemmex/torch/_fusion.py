"""Moves the activation of a Hugging Face feed-forward block into its linear layer's epilogue.

The block gets a new forward, and its layers stay as they are, so each can still be called alone.
"""

import inspect
import operator
import types

from torch import Tensor, fx, nn

from gemmex.torch._linear import W8A8Linear

_ACTIVATIONS = {
    "torch.nn.modules.activation.ReLU": "relu",
    "torch.nn.modules.activation.SiLU": "silu",
    "transformers.activations.SiLUActivation": "silu",
    "transformers.activations.GELUActivation": "gelu",
    "transformers.activations.NewGELUActivation": "gelu_tanh",
    "transformers.activations.GELUTanh": "gelu_tanh",
    "transformers.activations.PytorchGELUTanh": "gelu_tanh",
}


def has_hooks(module: nn.Module) -> bool:
    return bool(module._forward_hooks or module._forward_pre_hooks or "forward" in vars(module))


def _step_for(layer: nn.Module, activation: nn.Module) -> str | None:
    if type(layer) is not W8A8Linear or has_hooks(layer) or has_hooks(activation):
        return None
    return _ACTIVATIONS.get(f"{type(activation).__module__}.{type(activation).__name__}")


def _activated(layer: nn.Module, activation: nn.Module, x: Tensor) -> Tensor:
    """It decides at each call, since either module may have been hooked or replaced."""
    step = _step_for(layer, activation)
    y: Tensor = activation(layer(x)) if step is None else layer(x, step)
    return y


class _ChildrenAsLeaves(fx.Tracer):
    def is_leaf_module(self, module: nn.Module, name: str) -> bool:
        return True


def _trace(block: nn.Module) -> fx.Graph | None:
    """Only a forward that just passes tensors among its children, so that nothing is frozen."""
    if len(inspect.signature(block.forward).parameters) != 1:
        return None
    try:
        graph = _ChildrenAsLeaves().trace(block)
    except Exception:  # tracing fails in many ways on code that looks at its input
        return None
    is_plain = all(
        (node.op in ("placeholder", "call_module", "output") or node.target is operator.mul)
        and all(isinstance(argument, fx.Node) for argument in node.args)
        and not node.kwargs
        for node in graph.nodes
    )
    called = {block.get_submodule(node.target) for node in graph.nodes if node.op == "call_module"}
    return graph if is_plain and called == set(block.children()) else None


def fuse_activations(block: nn.Module) -> None:
    children = list(block.children())
    if (
        not type(block).__module__.startswith("transformers.")
        or "forward" in vars(block)
        or not any(_step_for(layer, other) for layer in children for other in children)
        or (graph := _trace(block)) is None
    ):
        return
    for layer in [node for node in graph.nodes if node.op == "call_module"]:
        user = next(iter(layer.users)) if len(layer.users) == 1 else None
        if user is None or user.op != "call_module":
            continue
        if _step_for(block.get_submodule(layer.target), block.get_submodule(user.target)):
            with graph.inserting_before(layer):
                modules = graph.get_attr(layer.target), graph.get_attr(user.target)
                fused = graph.call_function(_activated, (*modules, *layer.args))
            user.replace_all_uses_with(fused)
            graph.erase_node(user)
            graph.erase_node(layer)
    forward = type(fx.GraphModule(block, graph)).forward
    block.forward = types.MethodType(forward, block)
