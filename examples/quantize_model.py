"""Quantizes a Hugging Face model, and prints its accuracy and latency before and after.

A classifier is judged by the predictions that it keeps, on each line of the text; a language model
by its perplexity; and any other model by the cosine of its last hidden states.
"""

import argparse
import math
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

import torch
import transformers
from torch import Tensor

import gemmex.torch

Batch = dict[str, Tensor]
TIMED_TOKENS = 128


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a name on the Hugging Face hub, or a folder")
    parser.add_argument("--text", type=Path, help="UTF-8; by default Python's reference manual")
    parser.add_argument("--tokens", type=int, default=16384, help="how much of the text to use")
    parser.add_argument("--calibrate", action="store_true", help="on the start of the text")
    parser.add_argument("--device", default="cpu")
    return parser.parse_args()


def lines_of(tokenizer: Any, text: str, tokens: int) -> list[Batch]:
    batches: list[Batch] = []
    for line in filter(str.strip, text.splitlines()):
        batches.append(tokenizer(line, truncation=True, return_tensors="pt"))
        if (tokens := tokens - batches[-1]["input_ids"].numel()) <= 0:
            break
    return batches


def windows_of(tokenizer: Any, text: str, tokens: int) -> list[Batch]:
    ids = tokenizer(" ".join(text.split()), return_tensors="pt", verbose=False)["input_ids"]
    windows = ids[:, :tokens].split(min(tokenizer.model_max_length, 1024), dim=1)
    return [{"input_ids": window, "labels": window} for window in windows if window.numel() > 1]


def perplexity(before: Tensor, after: Tensor) -> str:
    old, new = math.exp(before.mean()), math.exp(after.mean())
    return f"perplexity {old:.2f} -> {new:.2f} ({new / old - 1:+.2%})"


def agreement(before: Tensor, after: Tensor) -> str:
    kept = before == after
    return f"{kept.sum()} of {len(kept)} predictions kept ({kept.float().mean():.2%})"


def cosine(before: Tensor, after: Tensor) -> str:
    return f"mean cosine of the hidden states {torch.cosine_similarity(before, after).mean():.4f}"


def task_of(name: str) -> tuple[Any, Any, Callable[[Any], Tensor], Callable[[Tensor, Tensor], str]]:
    """The model's class, how to cut the text, what to keep of an output, and how to compare."""
    architecture = " ".join(transformers.AutoConfig.from_pretrained(name).architectures or [])
    if "SequenceClassification" in architecture:
        kind = transformers.AutoModelForSequenceClassification
        return kind, lines_of, lambda output: output.logits.argmax(-1), agreement
    if "CausalLM" in architecture or "LMHead" in architecture:
        kind = transformers.AutoModelForCausalLM
        return kind, windows_of, lambda out: out.loss.expand(out.logits.size(1) - 1), perplexity
    return transformers.AutoModel, lines_of, lambda output: output.last_hidden_state[0], cosine


def milliseconds(model: Any) -> float:
    ids = torch.arange(TIMED_TOKENS, device=model.device).unsqueeze(0)
    times = []
    for _ in range(11):
        start = time.perf_counter()
        model(ids)[0].flatten()[0].item()  # waits for a GPU
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


@torch.inference_mode()
def main() -> None:
    options = parse_arguments()
    text = options.text.read_text("utf-8-sig") if options.text else "\n".join(topics.values())
    kind, cut, keep, compare = task_of(options.model)
    model = kind.from_pretrained(options.model, dtype=torch.float32).to(options.device).eval()
    batches = cut(transformers.AutoTokenizer.from_pretrained(options.model), text, options.tokens)
    batches = [{key: x.to(options.device) for key, x in batch.items()} for batch in batches]
    if not batches:
        raise SystemExit(f"{options.text} holds no text")

    def measure() -> tuple[Tensor, float]:
        return torch.cat([keep(model(**batch)) for batch in batches]), milliseconds(model)

    before, slow = measure()
    gemmex.torch.quantize_model(model, calibration=batches[:8] if options.calibrate else None)
    after, fast = measure()
    layers = [x for x in model.modules() if type(x).__name__.endswith(("Linear", "Conv1D"))]
    floats = [x for x in layers if not isinstance(x, gemmex.torch.W8A8Linear)]
    print(f"layers:   {len(layers) - len(floats)} of {len(layers)} in int8")
    print(f"accuracy: {compare(before, after)}")
    print(f"latency:  {slow:.1f} -> {fast:.1f} ms for {TIMED_TOKENS} tokens ({slow / fast:.2f}x)")


if __name__ == "__main__":
    main()
