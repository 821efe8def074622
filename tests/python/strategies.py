"""Arrays with drawn strides."""

import numpy as np
import torch
from hypothesis import strategies as st


@st.composite
def arrays(draw, shape, dtype, reverses=True, limit=None):
    """Random values in a view that is transposed, stepped, offset, reversed or broadcast."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    steps = [draw(st.sampled_from([1, 1, 1, 2, 0] + [-1] * reverses)) for _ in shape]
    order = draw(st.permutations(range(len(shape))))
    stored = [n * abs(step) + 1 for n, step in zip(shape, steps, strict=True)]
    size = [stored[dim] for dim in order]
    dtype = np.dtype(dtype)
    if dtype.kind in "iu":
        info = np.iinfo(dtype)
        low, high = (max(info.min, -limit), limit) if limit else (info.min, info.max)
        base = rng.integers(low, high, size, dtype, endpoint=True)
    else:
        parts = (
            rng.integers(-limit, limit + 1, [2, *size]) if limit else rng.normal(size=[2, *size])
        )
        base = np.array(parts[0] + 1j * parts[1] if dtype.kind == "c" else parts[0], dtype)
    view = base.transpose(np.argsort(order))
    cuts = [
        slice(None) if s == 0 else slice(1, None, s) if s > 0 else slice(-1, 0, s) for s in steps
    ]
    return np.broadcast_to(view[(*cuts, ...)], shape)


@st.composite
def tensors(draw, shape, dtype, device, limit=None):
    """The same, on a device."""
    array = draw(
        arrays(shape, "float64" if dtype.is_floating_point else str(dtype)[6:], False, limit)
    )
    strides = [stride // array.itemsize for stride in array.strides]
    offset = draw(st.integers(0, 3))
    span = sum(max(n - 1, 0) * stride for n, stride in zip(shape, strides, strict=True)) + 1
    memory = np.zeros(offset + span, array.dtype)
    np.lib.stride_tricks.as_strided(memory[offset:], shape, array.strides)[...] = array
    return torch.from_numpy(memory).to(dtype).to(device).as_strided(shape, strides, offset)


@st.composite
def factor_shapes(draw, longest=70):
    """As numpy.matmul takes them: vectors, and batches that broadcast."""
    m, n, k = (draw(st.integers(0, 3) | st.integers(1, longest)) for _ in range(3))
    batch = draw(st.lists(st.integers(1, 3), max_size=3))

    def factor(*matrix):
        if draw(st.integers(0, 5)) == 5:
            return (k,)
        own = [draw(st.sampled_from([length, 1])) for length in batch]
        return (*own[draw(st.integers(0, len(own))) :], *matrix)

    return factor(m, k), factor(k, n)


@st.composite
def pool_problems(draw):
    """A shape and keywords that PyTorch takes too."""
    axes = range(draw(st.integers(1, 3)))
    window = [draw(st.integers(1, 4)) for _ in axes]
    dilation = [draw(st.integers(1, 2)) for _ in axes]
    spatial = [w * d + draw(st.integers(0, 7)) for w, d in zip(window, dilation, strict=True)]
    options = {
        "stride": draw(st.none() | st.just([draw(st.integers(1, 3)) for _ in axes])),
        "padding": [draw(st.integers(0, w // 2)) for w in window],
        "dilation": dilation,
        "ceil_mode": draw(st.booleans()),
    }
    return (draw(st.integers(1, 3)), draw(st.integers(1, 20)), *spatial), window, options
