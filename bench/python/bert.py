"""BERT-base on the CPU, beside PyTorch's and ONNX Runtime's dynamic int8."""

import copy
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import onnxruntime
import torch
import transformers
from onnxruntime.quantization import quantize_dynamic
from timing import Run, race, report
from torch import Tensor, nn

import gemmex.torch

TOKENS = 128


class HiddenStates(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.bert = transformers.AutoModel.from_pretrained("google-bert/bert-base-uncased")

    def forward(self, ids: Tensor) -> Any:
        return self.bert(ids).last_hidden_state


def in_onnx_runtime(model: nn.Module) -> Any:
    example = torch.zeros(2, TOKENS, dtype=torch.int64)
    exported: Any = torch.onnx.export(
        model, (example,), dynamic_shapes=({0: "batch"},), input_names=["ids"], verbose=False
    )
    graph = exported.model_proto
    del graph.graph.value_info[:]  # the quantizer infers shapes of its own, and these clash
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    with tempfile.TemporaryDirectory() as folder:
        quantize_dynamic(graph, Path(folder, "int8.onnx"))
        session = onnxruntime.InferenceSession(Path(folder, "int8.onnx"), options)
    return lambda ids: torch.from_numpy(session.run(None, {"ids": ids.numpy()})[0])


def time_bert() -> None:
    model = HiddenStates().eval()
    ours = copy.deepcopy(model)
    gemmex.torch.quantize_model(ours.bert)
    models = {
        "gemmex": ours,
        "f32": model,
        "PyTorch int8": torch.ao.quantization.quantize_dynamic(model, {nn.Linear}),
        "ONNX Runtime int8": in_onnx_runtime(model),
    }
    with torch.inference_mode():
        for batch, rounds in [(1, 25), (8, 7)]:
            ids = torch.randint(1000, 30000, (batch, TOKENS))
            runs: dict[str, Run] = {name: partial(run, ids) for name, run in models.items()}
            report(f"BERT-base, batch {batch}", race(runs, rounds), "ms")
            exact = model(ids)
            errors = {
                name: (run(ids) - exact).norm() / exact.norm() for name, run in models.items()
            }
            print("  relative error:", *(f"{name} {e:.3f}" for name, e in errors.items()), sep="  ")
