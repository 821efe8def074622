"""How the peers in PyTorch's process are timed."""

import math
import statistics
from collections.abc import Callable, Iterable
from typing import Any

import torch

DTYPES = {
    "i8": torch.int8,
    "i32": torch.int32,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
    "f64": torch.float64,
}
SAMPLE_SECONDS = 1e-3

Inputs = dict[str, torch.Tensor]
Layer = Callable[[Inputs], Any]


class Recording:
    """Calls that take the sets of inputs in turn, each with an output of its own."""

    def __init__(self, layer: Layer, sets: list[Inputs], rounds: int) -> None:
        self.sets = sets
        self.calls = rounds * len(sets)
        self.graph = torch.cuda.CUDAGraph()
        self.outputs: dict[int, object] = {}
        with torch.cuda.graph(self.graph):
            for call in range(self.calls):
                self.outputs[call % len(sets)] = layer(sets[call % len(sets)])

    def replay(self) -> float:
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        # Coming from another process, the GPU is idle, and the launch would be timed too.
        self.graph.replay()
        start.record()
        self.graph.replay()
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end)) * 1e-3 / self.calls


def in_mode(layer: Layer, mode: str) -> Layer:
    torch.compiler.reset()
    compiled: Layer = layer if mode == "eager" else torch.compile(layer, mode=mode, dynamic=False)
    return compiled


def record_fastest(
    modes: Iterable[str], checked_layer: Callable[[str], Layer], sets: list[Inputs]
) -> Recording | None:
    """A mode that fails, or whose layer is wrong, is reported and left out."""
    fastest, least = None, math.inf
    for mode in modes:
        try:
            layer = checked_layer(mode)
            rotation_seconds = Recording(layer, sets, 1).replay() * len(sets)
            recording = Recording(layer, sets, math.ceil(SAMPLE_SECONDS / rotation_seconds))
        except (ArithmeticError, OSError, RuntimeError) as error:
            print(f"   {mode}: {str(error).splitlines()[0]}", flush=True)
            continue
        seconds = statistics.median(recording.replay() for _ in range(5))
        if seconds < least:
            fastest, least = recording, seconds
    return fastest
