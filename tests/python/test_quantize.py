"""Quantization against its formulas in NumPy."""

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from strategies import arrays

import gemmex

SHAPES = st.lists(st.integers(1, 20), min_size=1, max_size=3)
WIDE = st.sampled_from([np.float32, np.float16, ml_dtypes.bfloat16])


@given(st.data(), SHAPES, WIDE, st.sampled_from([np.int8, np.uint8]), st.none() | st.integers(1, 9))
def test_scales_along_an_axis_or_in_blocks(data, shape, wide, narrow, block):
    x = data.draw(arrays(shape, wide))
    axis = data.draw(st.integers(-x.ndim, x.ndim - 1))
    counts = list(shape) if block else [1] * x.ndim
    counts[axis] = -(-shape[axis] // (block or 1))
    scale = np.abs(data.draw(arrays(counts, np.float32))) / np.float32(50) + np.float32(1e-3)
    zero = data.draw(arrays(counts, narrow))
    each_scale, each_zero = (
        np.repeat(y, block or 1, axis).take(range(shape[axis]), axis) for y in (scale, zero)
    )
    given = (scale, zero) if block else (scale.ravel(), zero.ravel())

    q = gemmex.quantize(x, *given, dtype=narrow, axis=axis, block_size=block)
    codes = np.rint(x.astype(np.float32) / each_scale) + each_zero
    limits = np.iinfo(narrow)
    assert_array_equal(q, codes.clip(limits.min, limits.max).astype(narrow), strict=True)
    back = gemmex.dequantize(q, *given, dtype=wide, axis=axis, block_size=block)
    assert_array_equal(back, ((q.astype("f4") - each_zero) * each_scale).astype(wide), strict=True)


@given(st.data(), st.lists(st.integers(1, 20), max_size=3), WIDE, st.booleans())
def test_dynamic_scales_have_the_shape_of_their_axes(data, shape, wide, keepdims):
    x = data.draw(arrays(shape, wide))
    axes = [dim for dim in range(x.ndim) if data.draw(st.booleans())]
    others = tuple(dim for dim in range(x.ndim) if dim not in axes)
    q, scale, zero = gemmex.quantize_dynamic(x, axis=axes or None, keepdims=keepdims)
    expected = np.asarray(np.abs(x.astype("f4")).max(others, keepdims=True) / np.float32(127))
    assert_array_equal(scale, expected if keepdims else expected.squeeze(others), strict=True)
    assert_array_equal(q, np.rint(x.astype("f4") / expected).astype(np.int8), strict=True)
    assert_array_equal(gemmex.dequantize(q, scale, zero, axis=axes or None), q * expected)


def test_an_asymmetric_range_follows_onnx():
    x = np.array([0, 2, -3, -2.5, 1.34, 0.5], np.float32)
    q, scale, zero = gemmex.quantize_dynamic(x, dtype="uint8", symmetric=False)
    assert (scale, zero, zero.dtype) == (np.float32(5) / np.float32(255), 153, np.uint8)
    assert_array_equal(q, [153, 255, 0, 26, 221, 179])


def test_a_result_keeps_the_order_of_its_source():
    assert gemmex.quantize(np.ones((3, 4), "f4").T, 1.0).flags.f_contiguous


@pytest.mark.parametrize(
    ("error", "words", "keywords"),
    [
        (TypeError, "x: dtype f64", {"x": np.ones((2, 3))}),
        (TypeError, "q: dtype i32", {"dtype": "int32"}),
        (ValueError, "finite and not zero", {"scale": 0.0}),
        (ValueError, "scale is missing", {"scale": None}),
        (ValueError, "axis: 2 is out of range", {"axis": 2}),
        (ValueError, "repeats", {"axis": (0, -2)}),
        (ValueError, "block_size: 0", {"block_size": 0}),
        (ValueError, "does not broadcast", {"scale": np.ones(3, "f4"), "axis": 0}),
        (ValueError, "scale: its rank is 3", {"scale": np.ones((1, 1, 1), "f4"), "axis": 0}),
    ],
)
def test_bad_arguments_are_explained(error, words, keywords):
    with pytest.raises(error, match=words):
        gemmex.quantize(**{"x": np.ones((2, 3), "f4"), "scale": 1.0, **keywords})
