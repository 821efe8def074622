"""Max pooling in PyTorch, eager or compiled, and in the cuDNN that comes with it."""

import ctypes
import functools
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from recording import DTYPES, Inputs, Layer, Recording, in_mode, record_fastest

CUDNN_TYPES = {
    torch.float32: 0,
    torch.float64: 1,
    torch.float16: 2,
    torch.int8: 3,
    torch.bfloat16: 9,
}
CUDNN_POOLING_MAX, CUDNN_PROPAGATE_NAN = 0, 1
# cuDNN may break ties otherwise, so only the sum of dx is compared.
LARGEST_SUM_ERROR = 0.05


@dataclass(frozen=True)
class Case:
    backward: bool
    dtype: torch.dtype
    channels_last: bool
    with_indices: bool
    shape: list[int]
    window: list[int]
    stride: list[int]
    padding: list[int]

    def operator(self, suffix: str) -> Layer:
        name = f"max_pool{len(self.window)}d{suffix}"
        operator = getattr(torch.ops.aten, name)
        windows = (self.window, self.stride, self.padding, [1] * len(self.window), False)
        if suffix.endswith("backward"):
            return lambda inputs: operator(inputs["dy"], inputs["x"], *windows, inputs["indices"])
        return lambda inputs: operator(inputs["x"], *windows)

    def layer(self) -> Layer:
        return self.operator("_with_indices" * self.with_indices + "_backward" * self.backward)

    def draw(self) -> Inputs:
        n, c, *lengths = self.shape
        x = 254 * torch.rand([n, *lengths, c] if self.channels_last else self.shape) - 127
        x = x.movedim(-1, 1) if self.channels_last else x
        y, indices = outputs_of(self.operator("_with_indices")({"x": x}))
        x, y = x.to(self.dtype), y.to(self.dtype)
        return {"x": x, "y": y, "indices": indices, "dy": y.abs(), "dx": torch.empty_like(x)}


def outputs_of(result: torch.Tensor | Sequence[torch.Tensor]) -> Sequence[torch.Tensor]:
    return [result] if isinstance(result, torch.Tensor) else result


def integers(values: Sequence[int]) -> object:
    return (ctypes.c_int * len(values))(*values)


def call_cudnn(name: str, *arguments: object) -> None:
    status = getattr(cudnn(), f"cudnn{name}")(*arguments)
    if status != 0:
        raise RuntimeError(f"cudnn{name} failed with status {status}")


@functools.cache
def cudnn() -> ctypes.CDLL:
    return ctypes.CDLL(f"libcudnn.so.{torch.backends.cudnn.version() // 10000}")


def create(name: str) -> ctypes.c_void_p:
    made = ctypes.c_void_p()
    call_cudnn(f"Create{name}", ctypes.byref(made))
    return made


def describe(tensor: torch.Tensor) -> ctypes.c_void_p:
    made = create("TensorDescriptor")
    shape, strides = integers(tensor.shape), integers(tensor.stride())
    call_cudnn(
        "SetTensorNdDescriptor", made, CUDNN_TYPES[tensor.dtype], tensor.dim(), shape, strides
    )
    return made


def cudnn_layer(case: Case, example: Inputs) -> Layer:
    """It writes no indices, and its backward pass reads x and y in their place."""
    handle, pooling = create(""), create("PoolingDescriptor")
    windows = (integers(case.window), integers(case.padding), integers(case.stride))
    modes = (CUDNN_POOLING_MAX, CUDNN_PROPAGATE_NAN)
    call_cudnn("SetPoolingNdDescriptor", pooling, *modes, len(case.window), *windows)
    scalar = ctypes.c_double if case.dtype == torch.float64 else ctypes.c_float
    one, zero = ctypes.pointer(scalar(1)), ctypes.pointer(scalar(0))
    read, written = (("y", "dy", "x"), "dx") if case.backward else (("x",), "y")
    descriptors = {name: describe(example[name]) for name in (*read, written)}

    def layer(inputs: Inputs) -> torch.Tensor:
        def tensors(*names: str) -> list[ctypes.c_void_p]:
            pairs = (
                (descriptors[name], ctypes.c_void_p(inputs[name].data_ptr())) for name in names
            )
            return [part for pair in pairs for part in pair]

        call_cudnn("SetStream", handle, ctypes.c_void_p(torch.cuda.current_stream().cuda_stream))
        name = "PoolingBackward" if case.backward else "PoolingForward"
        call_cudnn(name, handle, pooling, one, *tensors(*read), zero, *tensors(written))
        return inputs[written]

    return layer


def check(case: Case, layer: Layer, inputs: Inputs) -> None:
    right = inputs["y"].clone()
    if not case.backward:
        inputs["y"].zero_()
    found = outputs_of(layer(inputs))[0]
    if case.backward:
        ratio = float(found.sum(dtype=torch.float64) / inputs["dy"].sum(dtype=torch.float64))
        if not abs(ratio - 1) < LARGEST_SUM_ERROR:
            raise ArithmeticError(f"its dx sums to {ratio:.2g} of dy")
    elif not torch.equal(found, right):
        raise ArithmeticError("its maxima are wrong")
    inputs["y"].copy_(right)


def prepare(modes: Sequence[str], words: list[str]) -> Recording | None:
    """The words are PASS TYPE first|last INDICES SHAPE WINDOW STRIDE PADDING SETS."""
    if words[1] not in DTYPES:
        return None
    shape, window, stride, padding = ([int(n) for n in word.split(",")] for word in words[4:8])
    last = words[2] == "last"
    if len(window) == 1:  # neither library has all of its calls in one dimension
        shape, window = [*shape[:2], 1, shape[2]], [1, *window]
        stride, padding = [1, *stride], [0, *padding]
    backward, with_indices = words[0] == "backward", words[3] != "none"
    case = Case(backward, DTYPES[words[1]], last, with_indices, shape, window, stride, padding)
    with torch.device("cuda"):
        sets = [case.draw() for _ in range(int(words[8]))]

    def checked_layer(mode: str) -> Layer:
        layer = cudnn_layer(case, sets[0]) if mode == "cuDNN" else in_mode(case.layer(), mode)
        check(case, layer, sets[0])
        return layer

    return record_fastest(modes, checked_layer, sets)
