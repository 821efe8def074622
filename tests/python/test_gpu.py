"""Streams, graphs and devices."""

import numpy as np
import pytest
import torch

import gemmex

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="PyTorch finds no GPU")
LONG_WAIT_CYCLES = 200_000_000


def ones(*shape):
    return torch.ones(shape, dtype=torch.int8, device="cuda")


def test_work_is_queued_on_the_current_stream():
    a = ones(64, 64)
    gemmex.matmul(a, a)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(LONG_WAIT_CYCLES)
        a.fill_(2)
        assert (gemmex.matmul(a, a) == 256).all()


def test_cupy_and_its_current_stream():
    cupy = pytest.importorskip("cupy")
    values = np.random.default_rng(0).integers(-128, 128, (40, 50), np.int8)
    a = cupy.zeros_like(cupy.asarray(values))
    gemmex.matmul(a[::-1], a.T)
    source = cupy.asarray(values)
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        with torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)):
            torch.cuda._sleep(LONG_WAIT_CYCLES)
        a[...] = source
        result = gemmex.matmul(a[::-1], a.T)
        assert isinstance(result, cupy.ndarray)
        np.testing.assert_array_equal(result.get(), values[::-1].astype(int) @ values.T)
    assert gemmex.quantize(source.astype("f4").T, 1.0).get().tolist() == values.T.tolist()
    with pytest.raises(TypeError, match="same array library"):
        gemmex.matmul(a, ones(50, 2))


@pytest.mark.parametrize("tokens", [1, 33, 600])
def test_a_layer_replays_in_a_graph_with_the_bits_of_the_cpu(tokens):
    layer = gemmex.torch.W8A8Linear.from_weights(torch.randn(200, 1001), torch.randn(200))
    inputs = torch.randn(3, tokens, 1001).bfloat16()
    expected = layer(inputs)
    layer.cuda()
    x = inputs[0].cuda()
    layer(x)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = layer(x)
    for turn in (1, 2):
        x.copy_(inputs[turn])
        graph.replay()
        assert torch.equal(y.cpu(), expected[turn])


def test_operands_must_share_a_device():
    a = ones(4, 4)
    with pytest.raises(ValueError, match="b: it is on cpu, but a is on cuda:0"):
        gemmex.matmul(a, a.cpu())
    with pytest.raises(ValueError, match="packed on cuda:0, but a is on cpu"):
        gemmex.matmul(a.cpu(), gemmex.pack(a))
    assert (gemmex.matmul(a, gemmex.pack(a)) == 4).all()


def test_every_algorithm_is_profiled():
    a = ones(64, 64)
    timings = gemmex.profile(gemmex.matmul, a, a)
    assert sorted(t.algorithm for t in timings) == sorted(gemmex.algorithms(a.device))
    assert timings[0].algorithm.startswith("cuda.")
    assert timings[0].seconds > 0
