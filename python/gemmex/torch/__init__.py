"""gemmex as PyTorch operators, which compile and differentiate, and int8 layers for models."""

from gemmex.torch._linear import W8A8Linear
from gemmex.torch._matmul import matmul
from gemmex.torch._model import quantize_model
from gemmex.torch._pool import max_pool
from gemmex.torch._quantize import dequantize, quantize, quantize_dynamic

__all__ = [
    "W8A8Linear",
    "dequantize",
    "matmul",
    "max_pool",
    "quantize",
    "quantize_dynamic",
    "quantize_model",
]
