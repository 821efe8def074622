"""Times a product and its epilogue in PyTorch, for pytorch.c.

Standard input is a socket. "prepare A B D BATCH M N K LAYOUT EPILOGUE SETS" keeps the fastest of
eager mode and two modes of torch.compile, and is answered with "ready" or "refused". "time" is
answered with the seconds of one call, over one replay of a CUDA graph.
"""

import math
import socket
import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch.nn import functional

DTYPES = {
    "i8": torch.int8,
    "i32": torch.int32,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
    "f64": torch.float64,
}
ACTIVATIONS: dict[str, Callable[[torch.Tensor], torch.Tensor]] = {
    "relu": functional.relu,
    "gelu": functional.gelu,
    "gelu_tanh": lambda x: functional.gelu(x, approximate="tanh"),
    "silu": functional.silu,
}
MODES = ("eager", "default", "max-autotune-no-cudagraphs")
SAMPLE_SECONDS = 1e-3
INTEGER_SCALE = 0.002
# In norm. Eager mode rounds to D's dtype after each step.
LARGEST_ERROR = 0.02

Inputs = dict[str, torch.Tensor]
Layer = Callable[[Inputs], torch.Tensor]


@dataclass(frozen=True)
class Case:
    a: torch.dtype
    b: torch.dtype
    d: torch.dtype
    batch: int
    m: int
    n: int
    k: int
    layout: str
    epilogue: tuple[str, ...]

    def matrices(self, rows: int, cols: int, dtype: torch.dtype, letter: str = "N") -> torch.Tensor:
        shape = (rows, cols) if letter == "N" else (cols, rows)
        shape_in_batch = shape if self.batch == 1 else (self.batch, *shape)
        size = 1 if dtype.is_floating_point else 127
        stored = ((2 * torch.rand(shape_in_batch) - 1) * size).to(dtype)
        return stored if letter == "N" else stored.mT

    def draw(self) -> Inputs:
        size = 1 if self.a.is_floating_point else INTEGER_SCALE
        inputs = {
            "a": self.matrices(self.m, self.k, self.a, self.layout[0]),
            "b": self.matrices(self.k, self.n, self.b, self.layout[1]),
            "a_scale": size * (0.5 + torch.rand(self.m, 1)),
            "b_scale": size * (0.5 + torch.rand(self.n)),
        }
        for name in ("bias", "gamma", "beta"):
            inputs[name] = (2 * torch.rand(self.n) - 1).to(self.d)
        for place, word in enumerate(self.epilogue):
            if word in ("add", "mul"):
                inputs[str(place)] = self.matrices(self.m, self.n, self.d)
        return inputs

    def run(self, inputs: Inputs) -> torch.Tensor:
        a, b = inputs["a"], inputs["b"]
        x = a @ b if a.is_floating_point() else torch._int_mm(a, b)
        for place, word in enumerate(self.epilogue):
            if word == "scales":
                x = x * inputs["a_scale"] * inputs["b_scale"]
            elif word == "bias":
                x = x + inputs["bias"]
            elif word == "add":
                x = x + inputs[str(place)]
            elif word == "mul":
                x = x * inputs[str(place)]
            elif word == "layernorm":
                gamma, beta = inputs["gamma"].to(x.dtype), inputs["beta"].to(x.dtype)
                x = functional.layer_norm(x, (self.n,), gamma, beta)
            else:
                x = ACTIVATIONS[word](x)
        return x.to(self.d)


class Recording:
    """Calls that take the sets of inputs in turn, each with an output of its own."""

    def __init__(self, layer: Layer, sets: list[Inputs], rounds: int) -> None:
        self.sets = sets
        self.calls = rounds * len(sets)
        self.graph = torch.cuda.CUDAGraph()
        self.outputs: dict[int, torch.Tensor] = {}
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


def record(case: Case, mode: str, sets: list[Inputs]) -> Recording:
    torch.compiler.reset()
    layer = case.run if mode == "eager" else torch.compile(case.run, mode=mode, dynamic=False)
    exact = case.run({name: value.double() for name, value in sets[0].items()}).double()
    error = float((layer(sets[0]).double() - exact).norm() / exact.norm())
    if not error < LARGEST_ERROR:
        raise ArithmeticError(f"its error in norm is {error:.2g}")
    rotation_seconds = Recording(layer, sets, 1).replay() * len(sets)
    return Recording(layer, sets, math.ceil(SAMPLE_SECONDS / rotation_seconds))


def prepare(words: list[str]) -> Recording | None:
    if not all(name in DTYPES for name in words[:3]):
        return None
    a, b, d = (DTYPES[name] for name in words[:3])
    batch, m, n, k = (int(size) for size in words[3:7])
    case = Case(a, b, d, batch, m, n, k, words[7], tuple(words[8].lower().split(",")))
    with torch.device("cuda"):
        sets = [case.draw() for _ in range(int(words[9]))]
    fastest, least = None, math.inf
    for mode in MODES:
        try:
            recording = record(case, mode, sets)
        except (ArithmeticError, RuntimeError) as error:
            print(f"   PyTorch, {mode}: {str(error).splitlines()[0]}", flush=True)
            continue
        seconds = statistics.median(recording.replay() for _ in range(5))
        if seconds < least:
            fastest, least = recording, seconds
    return fastest


def serve(device: str) -> None:
    torch.cuda.set_device(device)
    torch.set_grad_enabled(False)
    with socket.socket(fileno=0).makefile("rw") as channel:
        print(torch.__version__, file=channel, flush=True)
        recording = None
        while words := channel.readline().split():
            if words[0] == "prepare":
                recording = prepare(words[1:])
                print("ready" if recording else "refused", file=channel, flush=True)
            else:
                print(recording.replay() if recording else 0, file=channel, flush=True)


if __name__ == "__main__":
    serve(sys.argv[1])
