"""The host's time for a small call."""

from functools import partial

import numpy as np
import torch
from timing import race, report

import gemmex


def time_numpy() -> None:
    a, b = np.ones((5, 16), np.int8), np.ones((16, 8), np.int8)
    x = np.ones((1, 4, 8, 8), np.float32)
    for case, run in {
        "matmul, int8 (5, 8, 16)": partial(gemmex.matmul, a, b),
        "max_pool, (1, 4, 8, 8)": partial(gemmex.max_pool, x, 2),
        "quantize": partial(gemmex.quantize, x, 0.1),
        "quantize_dynamic": partial(gemmex.quantize_dynamic, x),
    }.items():
        report(f"NumPy {case}", race({"gemmex": run}, 21, 2000), "us")


def time_torch(device: str) -> None:
    """On a GPU the queue never fills, so the time is the host's alone."""
    wait = torch.cuda.synchronize if device == "cuda" else lambda: None
    half = torch.float16 if device == "cuda" else torch.float32
    for m, n, k in [(5, 8, 16), (64, 64, 64)] + [(512, 512, 512)] * (device == "cuda"):
        a, b = (torch.ones(shape, dtype=half, device=device) for shape in [(m, k), (k, n)])
        runs = {"gemmex": partial(gemmex.matmul, a, b), "torch.mm": partial(torch.mm, a, b)}
        report(f"PyTorch matmul, {(m, n, k)}", race(runs, 21, 200, wait), "us")
