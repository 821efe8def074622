"""W8A8Linear, and quantize_model on plain PyTorch models."""

import copy
import os
import subprocess
import sys
from pathlib import Path

import pytest
import safetensors.torch
import torch
from torch import nn
from torch.testing import assert_close

from gemmex.torch import W8A8Linear, quantize_model


def error_of(result, expected):
    return ((result - expected).norm() / expected.norm()).item()


def network():
    return nn.Sequential(nn.Linear(64, 96), nn.GELU(), nn.Sequential(nn.Linear(96, 32, bias=False)))


def with_outliers():
    """A few input channels are a hundred times the rest, and their weights make up for it."""
    model, x = network(), torch.randn(200, 64)
    x[:, :3] *= 100
    model[0].weight.data[:, :3] /= 100
    return model, x


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
@pytest.mark.parametrize("shape", [(50,), (0, 50), (3, 70, 50)])
def test_a_layer_has_the_bits_of_its_formula(device, dtype, shape):
    weight, bias, x = (torch.randn(s).to(dtype) for s in [(24, 50), (24,), shape])
    scales = [t.float().abs().amax(-1, keepdim=True) / 127 for t in (x, weight)]
    q, w = ((t.float() / scale).round() for t, scale in zip((x, weight), scales, strict=True))
    expected = ((q @ w.t()) * scales[0] * scales[1].flatten() + bias.float()).to(dtype)
    layer = W8A8Linear.from_weights(weight.to(device), bias.to(device))
    assert torch.equal(layer(x.to(device)).cpu(), expected)


def test_gradients_pass_straight_through(device):
    model, x = with_outliers()
    model, x = model.to(device), x.to(device).requires_grad_()
    quantized = quantize_model(copy.deepcopy(model))
    exact, ours = (torch.autograd.grad(m(x).sum(), (x, m[0].bias)) for m in (model, quantized))
    assert all(error_of(*pair) < 0.03 for pair in zip(ours, exact, strict=True))


@torch.no_grad()
def test_outliers_are_handled_with_no_data():
    model, x = with_outliers()
    expected = model[0](x)
    assert error_of(W8A8Linear.from_weights(model[0].weight, model[0].bias)(x), expected) > 0.1
    assert quantize_model(model) is model
    assert error_of(model[0](x), expected) < 0.015
    assert model[2][0].input_scale is None


@torch.no_grad()
def test_calibration_finds_outliers_that_the_weights_hide():
    model, x = network().train(), torch.randn(600, 64)
    x[:, :2] += 100
    model[0].bias -= 100 * model[0].weight[:, :2].sum(1)
    plain = quantize_model(copy.deepcopy(model))
    calibrated = quantize_model(copy.deepcopy(model), calibration=x[:400].split(100))
    errors = [error_of(m(x[400:]), model(x[400:])) for m in (plain, calibrated)]
    assert errors[1] < errors[0] / 3
    assert all(module.training for module in calibrated.modules())


def test_a_failure_leaves_the_model_as_it_was():
    model = network()
    with pytest.raises(RuntimeError, match="shapes"):
        quantize_model(model, calibration=[torch.ones(1, 5)])
    with pytest.raises(ValueError, match="no batches"):
        quantize_model(model, calibration=[])
    with pytest.raises(ValueError, match="'head' names no module"):
        quantize_model(model, skip=["head"])
    model[2].double()
    with pytest.raises(TypeError, match="f64"):
        quantize_model(model)
    assert type(model[0]) is nn.Linear
    assert not model[0]._forward_pre_hooks


@pytest.mark.parametrize("skip", [["2"], ["2.*"], "2.0"])
def test_skipped_layers_stay(skip):
    model = quantize_model(network(), skip=skip)
    assert (type(model[0]), type(model[2][0])) == (W8A8Linear, nn.Linear)


def test_tied_weights_stay_tied():
    embedding, head = nn.Embedding(9, 8), nn.Linear(8, 9)
    first, second = nn.Linear(8, 8), nn.Linear(8, 8)
    head.weight, second.weight = embedding.weight, first.weight
    model = quantize_model(nn.Sequential(embedding, first, second, first, head))
    assert model[4] is head
    assert model[1] is model[3]
    assert model[1].weight is model[2].weight
    assert (model[2].weight.dtype, model[2].bias is second.bias) == (torch.int8, True)


@torch.no_grad()
def test_pytorchs_own_transformer():
    layer = nn.TransformerEncoderLayer(32, 2, 64, batch_first=True)
    model, x = nn.TransformerEncoder(layer, 2).eval(), torch.randn(2, 5, 32)
    expected = model(x)
    result = quantize_model(model)(x, src_key_padding_mask=torch.zeros(2, 5, dtype=torch.bool))
    assert 0 < error_of(result, expected) < 0.02


@torch.no_grad()
def test_a_model_is_saved_copied_and_moved(device, tmp_path):
    model, x = with_outliers()
    expected = quantize_model(model)(x)
    safetensors.torch.save_file(model.state_dict(), tmp_path / "state")
    state = safetensors.torch.load_file(tmp_path / "state")
    assert state["0.weight"].dtype == torch.int8
    fresh = quantize_model(network())
    fresh.load_state_dict(state)
    with torch.device("meta"):
        unfilled = quantize_model(network())
    unfilled.load_state_dict(state, assign=True)
    assert all(torch.equal(m(x), expected) for m in (fresh, unfilled, copy.deepcopy(model)))

    model.to(device, torch.bfloat16)
    assert torch.equal(model[0].weight_scale.cpu(), state["0.weight_scale"])
    assert error_of(model(x.to(device, torch.bfloat16)).cpu().float(), expected) < 0.03
    fresh.load_state_dict(quantize_model(network()).state_dict())
    assert fresh[0].input_scale is None
    with pytest.raises(RuntimeError, match="float state"):
        fresh.load_state_dict(network().state_dict(), strict=False)


def test_the_stored_format_keeps_its_meaning():
    layer = W8A8Linear(2, 1)
    layer.load_state_dict(
        {
            "weight": torch.tensor([[100, -50]], dtype=torch.int8),
            "weight_scale": torch.tensor([0.5]),
            "input_scale": torch.tensor([1, 0.25]),
            "bias": torch.tensor([3.0]),
        }
    )
    assert_close(layer(torch.tensor([127.0, 40])), torch.tensor([(12700 - 500) * 0.5 + 3]))


def test_shards_on_two_processes_give_the_bits_of_the_whole():
    example = Path(__file__).parents[2] / "examples" / "sharded_linear.py"
    environment = {**os.environ, "GLOO_SOCKET_IFNAME": "lo"}
    printed = subprocess.check_output([sys.executable, example], env=environment, text=True)
    assert sorted(printed.splitlines()) == [
        f"rank {rank}, sharded along {dim}: 0 of 8192 outputs differ"
        for rank in (0, 1)
        for dim in "kn"
    ]
