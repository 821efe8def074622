"""Drawn products, quantization and pooling beside PyTorch's own."""

import math
import random
import statistics
from collections.abc import Callable
from functools import partial

import torch
from timing import Run, race

import gemmex

MOST_WORK = 2**31
MOST_ELEMENTS = 2**24
SAMPLE_SECONDS = 1e-3
ON_GPU = torch.cuda.is_available()

# A name, gemmex's call and PyTorch's. Both return the same values.
Case = tuple[str, Run, Run]


def size(draw: random.Random, least: int, most: int) -> int:
    """Every order of magnitude is equally likely."""
    return int(least * ((most + 1) / least) ** draw.random())


def matrix(draw: random.Random, rows: int, cols: int, dtype: torch.dtype) -> torch.Tensor:
    transposed = draw.random() < 0.5
    shape = (cols, rows) if transposed else (rows, cols)
    # Small integers, whose sums every float type rounds alike.
    values = torch.randint(-4, 5, shape).to(dtype)
    return values.T if transposed else values


def product(dtype: torch.dtype, draw: random.Random) -> Case:
    m = n = k = MOST_WORK
    while m * n * k > MOST_WORK or m * n > MOST_ELEMENTS:
        m, n, k = (size(draw, 1, 8192) for _ in range(3))
    if dtype == torch.int8 and ON_GPU:  # where PyTorch takes no others
        m, n, k = max(m, 17), 8 * math.ceil(n / 8), 8 * math.ceil(k / 8)
    a, b = matrix(draw, m, k, dtype), matrix(draw, k, n, dtype)
    peer = torch._int_mm if dtype == torch.int8 else torch.mm
    return f"{(m, n, k)}", partial(gemmex.matmul, a, b), partial(peer, a, b)


def quantization(draw: random.Random) -> Case:
    rows = size(draw, 1, 8192)
    x = torch.randn(rows, size(draw, 1, min(8192, MOST_ELEMENTS // rows)))
    axis = draw.choice([None, 0, 1])
    name = f"{tuple(x.shape)}, axis {axis}"
    # PyTorch multiplies by the reciprocal, which is exact for a power of two.
    if axis is None:
        return (
            name,
            partial(gemmex.quantize, x, 1 / 32),
            partial(torch.quantize_per_tensor, x, 1 / 32, 0, torch.qint8),
        )
    scales = 2.0 ** -torch.randint(3, 7, (x.shape[axis],))
    zeros = torch.zeros(scales.shape, dtype=torch.int64)
    return (
        name,
        partial(gemmex.quantize, x, scales, axis=axis),
        partial(torch.quantize_per_channel, x, scales, zeros, axis, torch.qint8),
    )


def pooling(draw: random.Random) -> Case:
    window = size(draw, 2, 9)
    stride, padding = draw.randint(1, window), draw.choice([0, window // 2])
    shape = [MOST_ELEMENTS + 1]
    while math.prod(shape) > MOST_ELEMENTS:
        shape = [size(draw, 1, 64), size(draw, 1, 1024), *(size(draw, window, 512) for _ in "HW")]
    order = draw.choice([torch.contiguous_format, torch.channels_last])
    x = torch.randn(shape).contiguous(memory_format=order)
    return (
        f"{tuple(shape)}, {order}, window {window}, stride {stride}",
        partial(gemmex.max_pool, x, window, stride, padding),
        partial(torch.max_pool2d, x, window, stride, padding),
    )


def drawn_case(make: Callable[[random.Random], Case], draw: random.Random) -> Case:
    """A default device intercepts every call of PyTorch's, so none is set during the timing."""
    with torch.device("cuda" if ON_GPU else "cpu"):
        return make(draw)


def seconds_of(ours: Run, theirs: Run, rounds: int, calls: int) -> dict[str, float]:
    """Of so many calls, until the device has finished them."""
    wait = torch.cuda.synchronize if ON_GPU else lambda: None

    def repeat(run: Run) -> None:
        for _ in range(calls):
            run()
        wait()

    return race({"gemmex": partial(repeat, ours), "PyTorch": partial(repeat, theirs)}, rounds)


def ratio_of(case: Case) -> float | None:
    """None if PyTorch refuses the case."""
    name, ours, theirs = case
    found = ours()
    try:
        expected = theirs()
    except RuntimeError:
        return None
    assert isinstance(found, torch.Tensor)
    assert isinstance(expected, torch.Tensor)
    if not torch.equal(found, expected.int_repr() if expected.is_quantized else expected):
        raise ArithmeticError(f"the results differ for {name}")
    calls = math.ceil(SAMPLE_SECONDS / max(seconds_of(ours, theirs, 1, 1).values()))
    seconds = seconds_of(ours, theirs, 7, calls)
    return seconds["PyTorch"] / seconds["gemmex"]


def time_drawn(count: int, seed: int) -> None:
    # cuBLAS would otherwise round the parts of a split sum to bf16.
    torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False
    dtypes = [torch.int8, torch.bfloat16, torch.float32]
    kinds: dict[str, Callable[[random.Random], Case]] = {
        **{f"matmul, {dtype}": partial(product, dtype) for dtype in dtypes},
        "quantize": quantization,
        "max_pool": pooling,
    }
    print(f"{count} cases of each kind, drawn with --seed {seed}")
    for kind, make in kinds.items():
        draw = random.Random(seed)
        cases = (drawn_case(make, draw) for _ in range(count))
        ratios = sorted((ratio, case[0]) for case in cases if (ratio := ratio_of(case)))
        values = [ratio for ratio, _ in ratios]
        print(
            f"{kind}: {len(values)} cases,",
            f"geometric mean {statistics.geometric_mean(values):.2f}x,",
            *(f"{sum(value < level for value in values)} under {level}x," for level in (0.95, 0.8)),
            "worst",
            "; ".join(f"{ratio:.2f}x at {name}" for ratio, name in ratios[:3]),
            flush=True,
        )
