"""A product and its epilogue, in the fastest of eager mode and two modes of torch.compile."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from recording import DTYPES, Inputs, Layer, Recording, in_mode, record_fastest
from torch.nn import functional

ACTIVATIONS: dict[str, Callable[[torch.Tensor], torch.Tensor]] = {
    "relu": functional.relu,
    "gelu": functional.gelu,
    "gelu_tanh": lambda x: functional.gelu(x, approximate="tanh"),
    "silu": functional.silu,
}
MODES = ("eager", "default", "max-autotune-no-cudagraphs")
INTEGER_SCALE = 0.002
# In norm. Eager mode rounds to D's dtype after each step.
LARGEST_ERROR = 0.02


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


def prepare(words: list[str]) -> Recording | None:
    """The words are A B D BATCH M N K LAYOUT EPILOGUE SETS."""
    if not all(name in DTYPES for name in words[:3]):
        return None
    a, b, d = (DTYPES[name] for name in words[:3])
    batch, m, n, k = (int(size) for size in words[3:7])
    case = Case(a, b, d, batch, m, n, k, words[7], tuple(words[8].lower().split(",")))
    with torch.device("cuda"):
        sets = [case.draw() for _ in range(int(words[9]))]
    exact = case.run({name: value.double() for name, value in sets[0].items()}).double()

    def checked_layer(mode: str) -> Layer:
        layer = in_mode(case.run, mode)
        error = float(torch.dist(layer(sets[0]), exact) / exact.norm())
        if not error < LARGEST_ERROR:
            raise ArithmeticError(f"its error in norm is {error:.2g}")
        return layer

    return record_fastest(MODES, checked_layer, sets)
