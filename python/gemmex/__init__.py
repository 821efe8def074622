"""Exact, mixed-precision GEMM, quantization and max pooling on NumPy, PyTorch, CuPy and JAX arrays.

Arrays are read in place, with any strides. A result is of the first operand's kind and device.
"""

import importlib
from typing import TYPE_CHECKING

from gemmex import _native
from gemmex._algorithms import Timing, algorithms, profile
from gemmex._errors import ArgumentError
from gemmex._native import Packed
from gemmex._operations import (
    dequantize,
    matmul,
    max_pool,
    max_pool_backward,
    pack,
    quantize,
    quantize_dynamic,
)

__version__ = _native.version
__all__ = [
    "ArgumentError",
    "Packed",
    "Timing",
    "algorithms",
    "dequantize",
    "matmul",
    "max_pool",
    "max_pool_backward",
    "pack",
    "profile",
    "quantize",
    "quantize_dynamic",
]

if TYPE_CHECKING:
    from gemmex import torch as torch
else:

    def __getattr__(name: str) -> object:
        """Imports PyTorch only when gemmex.torch is first used."""
        if name == "torch":
            return importlib.import_module("gemmex.torch")
        raise AttributeError(f"module 'gemmex' has no attribute {name!r}")
