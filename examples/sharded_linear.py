"""A W8A8 layer across processes, with the bits of the unsharded one: its partial sums are integers.

`python sharded_linear.py` starts two processes on this machine.
"""

import tempfile

import torch
import torch.distributed as dist
from torch import Tensor

import gemmex
from gemmex.torch import W8A8Linear

PROCESSES = 2


def own_part(whole: Tensor, dim: int) -> Tensor:
    return whole.chunk(dist.get_world_size(), dim)[dist.get_rank()]


def along_n(x: Tensor, weight: Tensor, weight_scale: Tensor, bias: Tensor) -> Tensor:
    """Each process has all of x, and the weights of some outputs."""
    q, scale, _ = gemmex.quantize_dynamic(x, axis=0, keepdims=True)
    own = gemmex.matmul(q, weight.t(), a_scale=scale, b_scale=weight_scale, bias=bias)
    parts = [torch.empty_like(own) for _ in range(dist.get_world_size())]
    dist.all_gather(parts, own)
    return torch.cat(parts, dim=1)


def along_k(x: Tensor, weight: Tensor, weight_scale: Tensor, bias: Tensor) -> Tensor:
    """Each process has some columns of x, and their weights."""
    largest = x.abs().amax(1, keepdim=True)
    dist.all_reduce(largest, dist.ReduceOp.MAX)
    _, scale, _ = gemmex.quantize_dynamic(largest, axis=0, keepdims=True)
    # int32 holds the whole sum up to a k of 131,071.
    sums: Tensor = gemmex.matmul(gemmex.quantize(x, scale), weight.t(), out_dtype="int32")
    dist.all_reduce(sums)
    y: Tensor = sums.float() * scale * weight_scale + bias  # in the library's order
    return y


@torch.no_grad()
def run(rank: int, folder: str) -> None:
    dist.init_process_group("gloo", f"file://{folder}/store", rank=rank, world_size=PROCESSES)
    torch.manual_seed(0)
    x, bias = torch.randn(32, 1024), torch.randn(256)
    layer = W8A8Linear.from_weights(torch.randn(256, 1024), bias)
    weight, scale = layer.weight, layer.weight_scale
    results = {
        "n": along_n(x, own_part(weight, 0), own_part(scale, 0), own_part(bias, 0)),
        "k": along_k(own_part(x, 1), own_part(weight, 1), scale, bias),
    }
    for dim, y in results.items():
        differ = f"{(y != layer(x)).sum()} of {y.numel()} outputs differ"
        print(f"rank {rank}, sharded along {dim}: {differ}\n", end="", flush=True)
    dist.destroy_process_group()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as shared:
        torch.multiprocessing.start_processes(run, (shared,), PROCESSES, start_method="fork")
