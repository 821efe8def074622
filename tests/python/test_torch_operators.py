"""Gradients, fake kernels and compiling."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from strategies import factor_shapes, tensors
from torch.nn import functional
from torch.testing import assert_close

import gemmex.torch


def assert_same_gradients(result, expected, inputs, **tolerance):
    assert_close(result, expected, **tolerance)
    seed = torch.randn_like(expected)
    ours, theirs = (torch.autograd.grad(y, inputs, seed) for y in (result, expected))
    assert_close(ours, theirs, **tolerance)


@given(st.data(), factor_shapes(9), st.sampled_from([torch.float64, torch.complex128]))
def test_gradients_of_a_product(device, data, shapes, dtype):
    a, b = (data.draw(tensors(shape, dtype, device)).requires_grad_() for shape in shapes)
    assert_same_gradients(gemmex.matmul(a, b), a @ b, (a, b))


def test_second_gradients():
    a, b = (torch.randn(s, dtype=torch.float64, requires_grad=True) for s in [(2, 3, 4), (4, 2)])
    assert torch.autograd.gradgradcheck(gemmex.torch.matmul, (a, b))


def test_gradients_reach_every_operand():
    shapes = [(5, 3), (3, 4), (5, 1), (4,), (), (5, 4), (4,), (4,), (4,)]
    inputs = [torch.randn(shape, requires_grad=True) for shape in shapes]
    a, b, rows, columns, alpha, c, bias, factor, gamma = inputs
    steps = [("mul", factor), "gelu", ("clamp", None, 2.0), ("layernorm", gamma)]
    given = {"a_scale": rows, "b_scale": columns, "alpha": alpha, "c": c, "beta": 2, "bias": bias}
    x = functional.gelu((alpha * (a @ b) * rows * columns + 2 * c + bias) * factor).clamp(max=2)
    expected = functional.layer_norm(x, (4,), gamma)
    close = {"atol": 1e-3, "rtol": 1e-3}
    assert_same_gradients(gemmex.matmul(a, b, epilogue=steps, **given), expected, inputs, **close)
    with torch.no_grad():
        assert_close(gemmex.matmul(a, b, epilogue=steps, **given), expected, **close)


def test_gradients_pass_integer_factors():
    q = torch.randint(-4, 5, (8, 8), dtype=torch.int8)
    scale, x = torch.randn(8, requires_grad=True), q.bfloat16().requires_grad_()
    assert_same_gradients(gemmex.matmul(q, q, b_scale=scale), q.float() @ q.float() * scale, scale)
    assert_same_gradients(gemmex.matmul(x, q), x @ q.bfloat16(), x)
    with pytest.raises(RuntimeError, match="expanded size"):
        gemmex.matmul(q, q, a_scale=scale)


@pytest.mark.parametrize(
    "call",
    [
        lambda x: gemmex.matmul(x, x, out=torch.empty(2, 2)),
        lambda x: gemmex.matmul(x, gemmex.pack(x.detach())),
        lambda x: gemmex.matmul(*[x.to(torch.int8)] * 2, b_scale=x[0], out_dtype="int8"),
        lambda x: gemmex.pack(x),
        lambda x: gemmex.quantize(x, 1.0),
        lambda x: gemmex.dequantize(x.to(torch.int8), x),
        lambda x: gemmex.torch.quantize_dynamic(x),
    ],
)
def test_a_gradient_is_never_dropped_in_silence(call):
    x = torch.ones(2, 2, requires_grad=True)
    with pytest.raises(RuntimeError, match="requires grad"):
        call(x)
    with torch.no_grad():
        call(x)


def test_fake_kernels_agree_with_real_ones(device):
    operators = torch.ops.gemmex
    x = torch.randn(2, 5, 9, 8, device=device).to(memory_format=torch.channels_last)
    q, scale = (x * 20).to(torch.int8), torch.rand(8, device=device) + 1
    windows = ([3, 2], [2, 3], [1, 0], [0, 2], [1, 2], True)
    y, indices = operators.max_pool(x, *windows, None, False, torch.int32)
    plain = (None, None, None, None, None, None, None, None, False, "default")
    for operator, arguments in [
        (operators.matmul, (q, q[0].mT, *plain)),
        (operators.matmul, (q[0, 0, 0], q.mT, None, None, scale[0], *plain[3:])),
        (operators.max_pool, (x, *windows, None, False, torch.int64)),
        (operators.max_pool, (x.contiguous(), *windows, None, False, None)),
        (operators.max_pool_backward, (y, indices, x.shape, *windows)),
        (operators.quantize, (x, scale, None, torch.int8)),
        (operators.dequantize, (q, scale, q[0, 0, 0], torch.float16)),
        (operators.quantize_dynamic, (x, torch.uint8, [0, -2], False)),
        (operators.w8a8_linear, (x, q[0, 0, :8], scale, scale, "gelu")),
    ]:
        torch.library.opcheck(operator, arguments, test_utils=("test_schema", "test_faketensor"))


def test_compiling_a_whole_graph_with_changing_shapes(device):
    layer = gemmex.torch.W8A8Linear.from_weights(torch.randn(16, 8), torch.randn(16)).to(device)
    weights = torch.randn(16, 16, device=device, requires_grad=True)

    def network(x):
        x = gemmex.torch.max_pool(x, 3, 2, 1, ceil_mode=True)
        x = gemmex.torch.matmul(layer(x), weights, activation="relu")
        q, scale, _ = gemmex.torch.quantize_dynamic(x.detach(), axis=(0, 1))
        sums = gemmex.torch.matmul(q, q.mT, a_zero_point=1)
        return x, sums, gemmex.torch.matmul(q, q.mT, a_scale=scale, b_scale=0.5)

    compiled = torch.compile(network, fullgraph=True, dynamic=True)
    for batch in (2, 5):
        x = torch.randn(batch, 3, 14, device=device, requires_grad=True)
        results, expected = compiled(x), network(x)
        assert_close(results[1:], expected[1:], rtol=0, atol=0)
        assert_same_gradients(results[0], expected[0], (x, weights), atol=1e-4, rtol=1e-4)
