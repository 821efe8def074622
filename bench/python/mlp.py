"""The MLP block of an 8B Llama on a GPU, under CUDA graphs, beside bf16."""

import copy

import torch
import transformers
from timing import Run, race, report
from torch import Tensor, nn

import gemmex.torch

HIDDEN, INTERMEDIATE = 4096, 14336


def captured(block: nn.Module, x: Tensor, replays: int) -> tuple[Run, Tensor]:
    """The weights outgrow the L2, so one set of them is enough."""
    block(x)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = block(x)

    def run() -> None:
        for _ in range(replays):
            graph.replay()
        torch.cuda.synchronize()

    return run, y


@torch.inference_mode()
def time_mlp() -> None:
    config = transformers.LlamaConfig(hidden_size=HIDDEN, intermediate_size=INTERMEDIATE)
    with torch.device("cuda"):
        block = transformers.models.llama.modeling_llama.LlamaMLP(config).bfloat16()
    ours = gemmex.torch.quantize_model(copy.deepcopy(block))
    for tokens, replays in [(1, 100), (32, 100), (4096, 10)]:
        x = torch.randn(tokens, HIDDEN, dtype=torch.bfloat16, device="cuda")
        (run_ours, y), (run_peer, exact) = (captured(each, x, replays) for each in (ours, block))
        seconds = race({"gemmex": run_ours, "bf16": run_peer}, 7)
        report(f"Llama MLP, {tokens} tokens", {k: t / replays for k, t in seconds.items()}, "us")
        print(f"  relative error: {(y - exact).float().norm() / exact.float().norm():.3f}")
