"""Large products on the CPU, beside PyTorch's, which are oneDNN's. Both write into an output."""

from functools import partial

import torch
from timing import race, report

import gemmex

SIZE = 4096


def time_products() -> None:
    a, b = torch.randint(-128, 128, (2, SIZE, SIZE), dtype=torch.int8)
    x, y = torch.randn(2, SIZE, SIZE).bfloat16()
    for case, peer, left, right, dtype in [
        ("int8 NN", torch._int_mm, a, b, torch.int32),
        ("int8 NT", torch._int_mm, a, b.T, torch.int32),
        ("bf16 NT", torch.mm, x, y.T, torch.bfloat16),
    ]:
        ours, theirs = torch.empty(2, SIZE, SIZE, dtype=dtype)
        seconds = race(
            {
                "gemmex": partial(gemmex.matmul, left, right, out=ours),
                "PyTorch": partial(peer, left, right, out=theirs),
            },
            5,
        )
        report(f"{case}, {SIZE}^3", seconds, "ms")
        print(f"  relative difference: {(ours - theirs).float().norm() / ours.float().norm():.1e}")
