"""Max pooling against PyTorch's on the CPU."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from strategies import pool_problems, tensors
from torch.nn import functional

import gemmex

DTYPES = st.sampled_from([torch.float32, torch.bfloat16, torch.float16, torch.float64])


@given(st.data(), pool_problems(), DTYPES)
def test_values_indices_and_gradients(device, data, problem, dtype):
    shape, window, options = problem
    x = data.draw(tensors(shape, dtype, device, limit=5))
    exact = x.double().cpu().contiguous().requires_grad_()
    pool = getattr(functional, f"max_pool{len(window)}d")
    expected, expected_indices = pool(exact, window, return_indices=True, **options)
    y, indices = gemmex.max_pool(x, window, return_indices=True, **options)
    assert (y.dtype, y.device, indices.dtype) == (dtype, x.device, torch.int64)
    assert torch.equal(y.double().cpu(), expected)
    assert torch.equal(indices.cpu(), expected_indices)

    dy = data.draw(tensors(y.shape, dtype, device, limit=3))
    expected.backward(dy.double().cpu())
    dx = gemmex.max_pool_backward(dy, indices, shape, window, **options)
    assert torch.equal(dx.double().cpu(), exact.grad)
    x = x.detach().requires_grad_()
    assert torch.equal(torch.autograd.grad(gemmex.max_pool(x, window, **options), x, dy)[0], dx)


def test_padding_on_one_side_and_nan():
    x = np.array([[[1, np.nan, 3, 2]]], np.float32)
    y = gemmex.max_pool(x, 2, padding=[(1, 0)])
    np.testing.assert_array_equal(y, [[[1, np.nan]]])
    y, taps = gemmex.max_pool(
        x, 2, padding=[(0, 2)], ignore_nan=True, return_indices=True, index_dtype="uint8"
    )
    assert (y.tolist(), taps.tolist()) == ([[[1, 3, -np.inf]]], [[[0, 0, 255]]])


def test_channels_last_stays_so():
    x = torch.randn(2, 5, 8, 8).to(memory_format=torch.channels_last)
    y, indices = gemmex.max_pool(x, 2, return_indices=True)
    dx = gemmex.max_pool_backward(y, indices, x.shape, 2)
    assert all(t.is_contiguous(memory_format=torch.channels_last) for t in (y, indices, dx))


@pytest.mark.parametrize(
    ("error", "words", "keywords"),
    [
        (ValueError, "x: rank 2", {"x": np.ones((4, 4))}),
        (TypeError, "x: dtype i64", {"x": np.ones((1, 1, 4), np.int64)}),
        (ValueError, r"window\[0\]: 5 taps", {"window": 5}),
        (ValueError, "window: .* one integer, or 2", {"window": (1, 2, 3)}),
        (TypeError, "window: 'float'", {"window": 2.0}),
        (ValueError, r"stride\[0\]: 0 is less than 1", {"stride": 0}),
        (ValueError, r"pad_after\[1\]: -1", {"padding": [0, (0, -1)]}),
        (ValueError, "padding: .* pairs", {"padding": [1]}),
    ],
)
def test_bad_arguments_are_explained(error, words, keywords):
    with pytest.raises(error, match=words):
        gemmex.max_pool(**{"x": np.ones((1, 1, 4, 4)), "window": 2, **keywords})
