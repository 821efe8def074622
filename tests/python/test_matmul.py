"""gemmex.matmul against NumPy."""

import math

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from strategies import arrays, factor_shapes

import gemmex

BYTES = st.sampled_from([np.int8, np.uint8])
FLOATS = [np.float16, ml_dtypes.bfloat16, np.float32, np.float64, np.complex64, np.complex128]


def wide(array):
    return np.asarray(array).astype(np.int64)


def ones(*shape, dtype=np.int8):
    return np.ones(shape, dtype)


@given(st.data(), factor_shapes(), BYTES, BYTES)
def test_integers_are_exact(data, shapes, a_dtype, b_dtype):
    a, b = data.draw(arrays(shapes[0], a_dtype)), data.draw(arrays(shapes[1], b_dtype))
    expected = np.asarray(wide(a) @ wide(b)).astype(np.int32)
    assert_array_equal(gemmex.matmul(a, b), expected, strict=True)
    if b.ndim > 1:
        assert_array_equal(gemmex.matmul(a, gemmex.pack(b)), expected, strict=True)


@given(st.data(), factor_shapes(), st.sampled_from(FLOATS))
def test_floats_are_exact_on_small_integers(data, shapes, dtype):
    a, b = (data.draw(arrays(shape, dtype, limit=4)) for shape in shapes)
    expected = np.asarray(a.astype(complex) @ b.astype(complex))
    result = gemmex.matmul(a, b)
    assert result.dtype == dtype
    assert_array_equal(
        result, (expected if result.dtype.kind == "c" else expected.real).astype(dtype)
    )


@given(st.data(), factor_shapes())
def test_operands_broadcast_against_the_result(data, shapes):
    a, b = (data.draw(arrays(shape, np.int8)) for shape in shapes)
    total = np.asarray(wide(a) @ wide(b))
    c, bias, factor = (
        data.draw(arrays(total.shape[data.draw(st.integers(0, total.ndim)) :], np.int32, limit=999))
        for _ in range(3)
    )
    out = np.zeros(total.shape[::-1], np.int64).T
    steps = [("mul", factor), "relu", ("clamp", None, 10**9)]
    assert gemmex.matmul(a, b, out=out, alpha=3, beta=-2, c=c, bias=bias, epilogue=steps) is out
    assert_array_equal(out, np.clip((3 * total - 2 * c + bias) * factor, 0, 10**9))


@given(st.data(), st.integers(1, 150), st.integers(1, 250), st.integers(1, 90))
def test_a_quantized_layer_has_the_bits_of_its_formula(data, m, n, k):
    a, b = data.draw(arrays((m, k), np.uint8)), data.draw(arrays((k, n), np.int8))
    zero = data.draw(arrays((m, 1), np.uint8))
    rows, columns, bias = (data.draw(arrays(s, np.float32)) for s in [(m, 1), (n,), (1, n)])
    given = {"a_zero_point": zero, "b_zero_point": 3, "a_scale": rows, "b_scale": columns}
    expected = ((wide(a) - zero) @ (wide(b) - 3)).astype(np.float32) * rows * columns + bias
    assert_array_equal(gemmex.matmul(a, b, bias=bias, **given), expected, strict=True)
    codes = gemmex.matmul(a, b, bias=bias, out_scale=99.0, out_zero_point=np.uint8(7), **given)
    rounded = np.clip(np.rint(expected / np.float32(99)) + 7, 0, 255)
    assert_array_equal(codes, rounded.astype(np.uint8), strict=True)


def test_activations_and_layernorm():
    rng = np.random.default_rng(0)
    a, b, gamma, beta = (rng.normal(size=shape) for shape in [(5, 3), (3, 9), 9, 9])
    x = a @ b
    centred = x - x.mean(1, keepdims=True)
    expected = {
        "silu": x / (1 + np.exp(-x)),
        "gelu": x * (1 + np.vectorize(math.erf)(x / 2**0.5)) / 2,
        "gelu_tanh": x * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x**3))) / 2,
        "layernorm": centred / np.sqrt(x.var(1, keepdims=True) + 1e-5),
    }
    for name, values in expected.items():
        assert_allclose(gemmex.matmul(a, b, epilogue=[name]), values, atol=1e-12)
    exact = centred / x.std(1, keepdims=True) * gamma + beta
    assert_allclose(
        gemmex.matmul(a, b, epilogue=[("layernorm", gamma, beta, 0)]), exact, atol=1e-12
    )


def test_fp8_in_blocks_takes_what_quantize_dynamic_gives():
    rng = np.random.default_rng(0)
    x, w = rng.normal(size=(3, 200)).astype("f4"), rng.normal(size=(200, 130)).astype("f4")
    a, a_scale, zero = gemmex.quantize_dynamic(x, dtype="float8_e4m3fn", block_size=128)
    b, b_scale, _ = gemmex.quantize_dynamic(w, dtype="e4m3", block_size=(128, 128))
    blocks = {"a_scale_block": (1, 128), "b_scale_block": (128, 128)}
    result = gemmex.matmul(a, b, a_scale=a_scale, b_scale=b_scale, a_zero_point=zero, **blocks)
    x = gemmex.dequantize(a, a_scale, zero, block_size=128)
    assert_allclose(result, x @ gemmex.dequantize(b, b_scale, block_size=(128, 128)), atol=1e-4)


@pytest.mark.parametrize(
    ("k", "keywords", "dtype"),
    [
        (131_071, {}, np.int32),
        (131_072, {}, np.int64),
        (65_535, {"alpha": 2}, np.int32),
        (65_536, {"alpha": -2}, np.int64),
        (65_794, {"a_zero_point": -128}, np.int64),
        (1, {"bias": 2**31 - 2**14 - 1}, np.int32),
        (1, {"bias": 2**31 - 2**14}, np.int64),
        (1, {"bias": ones(1, dtype=np.int32)}, np.int64),
        (1, {"c": ones(1, dtype=np.int32)}, np.int64),
        (1, {"c": ones(1, dtype=np.int32), "beta": 0}, np.int32),
        (1, {"epilogue": [("mul", 2**17)]}, np.int64),
        (1, {"epilogue": [("mul", 2**17), ("clamp", -5, 5)]}, np.int32),
        (1, {"epilogue": [("clamp", 2**31)]}, np.int64),
        (1, {"a_scale": 0.5}, np.float32),
        (1, {"bias": 0.5}, np.float32),
        (1, {"epilogue": ["gelu"]}, np.float32),
        (1, {"out_scale": 0.5}, np.int8),
        (1, {"out_dtype": np.float16}, np.float16),
        (1, {"out_dtype": "bfloat16"}, ml_dtypes.bfloat16),
    ],
)
def test_the_default_dtype_holds_the_result(k, keywords, dtype):
    assert gemmex.matmul(ones(1, k), ones(k, 1), **keywords).dtype == dtype


@pytest.mark.parametrize(
    ("error", "words", "keywords"),
    [
        (TypeError, "i32 by i8 is not supported", {"a": ones(2, 3, dtype=np.int32)}),
        (TypeError, "a: dtype int16 is not one of", {"a": ones(2, 3, dtype=np.int16)}),
        (TypeError, "a: dtype >f4", {"a": ones(2, 3, dtype=">f4")}),
        (TypeError, "b: list is not an array", {"b": [[1], [2], [3]]}),
        (TypeError, "a: .* is a scalar", {"a": np.float32(1)}),
        (TypeError, "masked", {"a": np.ma.ones((2, 3))}),
        (ValueError, "A: rank 0", {"a": ones()}),
        (ValueError, "a: rank 9", {"a": ones(*[1] * 7, 2, 3)}),
        (ValueError, r"B: shape \(4, 4\) has 4 rows", {"b": ones(4, 4)}),
        (ValueError, "do not broadcast", {"a": ones(2, 2, 3), "b": ones(3, 3, 4)}),
        (ValueError, "no whole number", {"bias": np.zeros(4, "i4,i1")["f0"]}),
        (ValueError, r"a_scale: shape \(2\) does not broadcast", {"a_scale": ones(2, dtype="f4")}),
        (ValueError, "outside the range of i8", {"a_zero_point": 200}),
        (ValueError, "alpha: .*too big", {"alpha": 2**64}),
        (ValueError, "no C", {"beta": 2}),
        (ValueError, "out: .*read-only", {"out": np.broadcast_to(np.int32(0), (2, 4))}),
        (ValueError, "D: shape", {"out": ones(4, 2, dtype=np.int32)}),
        (TypeError, "out_dtype is i64", {"out": ones(2, 4, dtype=np.int32), "out_dtype": "int64"}),
        (TypeError, "out_dtype: dtype int4", {"out_dtype": "int4"}),
        (TypeError, "not a list of steps", {"epilogue": "relu"}),
        (ValueError, "'tanh' is not one of", {"epilogue": ["tanh"]}),
        (ValueError, "start with its name", {"epilogue": [()]}),
        (ValueError, "relu takes at most 0", {"epilogue": [("relu", 1)]}),
        (ValueError, "9 steps", {"epilogue": ["relu"] * 9}),
        (ValueError, "follows a layernorm", {"epilogue": ["layernorm", "relu"]}),
        (ValueError, "cpu.portable", {"algorithm": "fastest"}),
        (ValueError, "math: 'fast'", {"math": "fast"}),
    ],
)
def test_bad_arguments_are_explained(error, words, keywords):
    with pytest.raises(error, match=words):
        gemmex.matmul(**{"a": ones(2, 3), "b": ones(3, 4), **keywords})


def test_out_may_be_c_but_no_factor():
    a = np.arange(4, dtype=np.float32).reshape(2, 2)
    out = ones(2, 2, dtype=np.float32)
    assert_array_equal(gemmex.matmul(a, a, c=out, out=out), a @ a + 1)
    with pytest.raises(ValueError, match="overlap"):
        gemmex.matmul(a, out, out=a)
    assert_array_equal(a.ravel(), range(4))


def test_every_algorithm_is_listed_forced_and_profiled():
    a, b, out = ones(5, 16), ones(16, 8), np.zeros((5, 8), np.int32)
    timings = gemmex.profile(gemmex.matmul, a, b, out=out)
    assert not out.any()
    assert sorted(t.algorithm for t in timings) == sorted(gemmex.algorithms())
    assert sum(t.is_default for t in timings) == 1
    for timing in timings:
        if timing.reason is None:
            assert timing.seconds > 0
            assert (gemmex.matmul(a, b, algorithm=timing.algorithm) == 16).all()
        else:
            with pytest.raises(ValueError, match=timing.algorithm):
                gemmex.matmul(a, b, algorithm=timing.algorithm)
    x = ones(1, 2, 4, 4)
    y, indices = gemmex.max_pool(x.astype("f4"), 2, return_indices=True)
    assert gemmex.profile(gemmex.max_pool, x, 2, return_indices=True)[0].seconds > 0
    assert gemmex.profile(gemmex.max_pool_backward, y, indices, x.shape, 2)[0].seconds > 0
    with pytest.raises(ValueError, match="'gpu' is not cpu"):
        gemmex.algorithms("gpu")
