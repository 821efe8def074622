"""quantize_model on small Hugging Face models with random weights."""

import copy
import pickle

import pytest
import torch
from torch import nn
from torch.testing import assert_close

from gemmex.torch import W8A8Linear, quantize_model

transformers = pytest.importorskip("transformers")
SIZES = {"vocab_size": 99, "hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4}


def bert():
    return transformers.BertModel(transformers.BertConfig(intermediate_size=96, **SIZES)).eval()


def gpt2():
    return transformers.GPT2LMHeadModel(transformers.GPT2Config(**SIZES)).eval()


def llama():
    config = transformers.LlamaConfig(intermediate_size=96, **SIZES)
    return transformers.LlamaForCausalLM(config).eval()


def batch(device="cpu"):
    mask = (torch.arange(12) < torch.tensor([[12], [7], [9]])).long()
    return {"input_ids": torch.randint(99, (3, 12)).to(device), "attention_mask": mask.to(device)}


def operators_in(call):
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        call()
    return {event.key for event in profile.key_averages()}


@torch.no_grad()
@pytest.mark.parametrize(("make", "swapped"), [(bert, 13), (gpt2, 8), (llama, 14)])
def test_every_layer_but_the_head_is_swapped(device, make, swapped):
    model, inputs = make().to(device), batch(device)
    expected = model(**inputs)[0]
    result = quantize_model(model, calibration=[inputs])(**inputs)[0]
    assert 0 < (result - expected).norm() < 0.03 * expected.norm()
    assert sum(type(module) is W8A8Linear for module in model.modules()) == swapped
    assert type(model.get_output_embeddings()) in (type(None), nn.Linear)
    assert not operators_in(lambda: model(**inputs)) & {"aten::gelu", "aten::tanh_", "aten::silu"}


@torch.no_grad()
def test_a_fused_block_follows_its_layers():
    block, x = quantize_model(bert()).encoder.layer[0].intermediate, torch.randn(5, 64)
    assert_close(block(x), nn.functional.gelu(block.dense(x)))
    twin, seen = copy.deepcopy(block), []
    block.dense.register_forward_hook(lambda layer, inputs, output: seen.append(output))
    assert_close(block(x), twin(x))
    assert_close(seen, [twin.dense(x)])
    twin.dense = nn.Identity()
    assert_close(twin(x), nn.functional.gelu(x))


@torch.no_grad()
def test_attention_agrees_with_pytorchs():
    model, inputs = bert(), batch()
    inputs["attention_mask"][2] = 0
    for layer in model.encoder.layer:
        nn.init.normal_(layer.attention.self.query.weight)
    expected = model(**inputs)[0], model(inputs["input_ids"])[0]
    quantize_model(model, skip=["encoder", "pooler"])
    assert_close((model(**inputs)[0], model(inputs["input_ids"])[0]), expected)
    assert "aten::scaled_dot_product_attention" not in operators_in(lambda: model(**inputs))


def test_a_model_runs_with_gradients_pickled_saved_and_compiled(tmp_path):
    model, inputs = quantize_model(bert()), batch()
    assert model(**inputs)[0].requires_grad
    with torch.no_grad():
        expected = model(**inputs)[0]
        model.save_pretrained(tmp_path)
        fresh = quantize_model(
            transformers.BertModel(model.config.from_pretrained(tmp_path)).eval()
        )
        fresh.load_state_dict(
            transformers.modeling_utils.load_state_dict(f"{tmp_path}/model.safetensors")
        )
        assert torch.equal(fresh(**inputs)[0], expected)
        compiled = torch.compile(model, fullgraph=True, backend="aot_eager")
        for other in (pickle.loads(pickle.dumps(model)), compiled):
            assert_close(other(**inputs)[0], expected, atol=0.01, rtol=0)
