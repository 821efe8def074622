"""gemmex explain, on faults that NumPy plants."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

import gemmex

COMMAND = Path(gemmex.__file__).parents[2] / "gemmex"
# From ROCm/hipBLAS issue 498.
SMALL = ("-3 7 5 -6 4 -5 8 7", "5 -3 7 8 -6 -8 -3 6 7 9 9 -5 8 7 -6 7")
ZEROS = "--a-zero-point 5 --b-zero-point 5"
# From ROCm/AMDMIGraphX issue 1815.
TIES_A = (
    "59 102 25 34 34 127 -102 51 25 119 -42 59 0 93 42 127 127 -110 127 85 -127 93 -34 -76 -102"
    " -76 25 34 119 -102 51 -85 102 51 -34 51 -8 -119 -59 -76 85 -51 -127 -68 51 -25 -59 102 "
    "-51 25 -68 85 -8 0 76 -34 85 17 0 34 110 25 -102 -102 -17 8 -68 25 -8 93 51 -127 59 76 119"
    " 42 25 -17 -8 -119 "
)
TIES_B = (
    "56 95 24 32 32 119 -95 48 24 111 -40 56 0 87 40 119 119 -103 119 79 -119 87 -32 -71 -95 "
    "-71 24 32 111 -95 48 -79 95 48 -32 48 -8 -111 -56 -71 79 -48 -119 -64 48 -24 -56 95 -48 24"
    " -64 79 -8 0 71 -32 79 16 0 32 103 24 -95 -95 -16 8 -64 24 -8 87 48 -119 56 71 111 40 24 "
    "-16 -8 -111 71 8 95 64 79 103 119 -79 -32 -8 79 8 40 -48 24 -32 24 -103 71 87 95 -24 111 8"
    " 48 -16 0 103 71 -103 0 103 64 87 -119 111 -24 -87 40 -111 8 -40 -127 -64 56 0 -16 -111 "
)
TIES_WRONG = (
    "37205 10769 -17470 7294 28985 -10878 -25482 -5355 976 -40925 35966 806 -3284 15056 6373 "
    "15165 -29222 449 -15045 -14572 -4492 15570 -4559 8536 -30415 -15114 19312 11889 21898 "
    "-8663 35697 13015 -8376 7091 14938 8376 8491 1995 37989 9169 "
)


@pytest.fixture
def explain(tmp_path):
    def run(*operands, options="--json"):
        paths = []
        for i, operand in enumerate(operands):
            is_text = isinstance(operand, str)
            paths.append(tmp_path / f"{i}.{'txt' if is_text else 'npy'}")
            paths[-1].write_text(operand) if is_text else np.save(paths[-1], operand)
        return subprocess.run(
            [COMMAND, "explain", *paths, *options.split()], capture_output=True, text=True
        )

    return run


@pytest.mark.parametrize(
    ("operands", "options", "words"),
    [
        (
            (*SMALL, "-49 147 -89 34 117 20 -47 -2"),
            "-m2 -n4 -k4 --order column",
            "cause: A was stored column-major and read as int8x4",
        ),
        (
            (*SMALL, "-55 16 89 -44 122 -102 68 -39"),
            f"-m2 -n4 -k4 {ZEROS}",
            "cause: the result was wrapped to int8",
        ),
        (
            (*SMALL, "-15 65 110 -65 -49 -79 -90 117"),
            f"-m2 -n4 -k4 {ZEROS}",
            "A was stored column-major and read as int8x4",
        ),
        (
            (TIES_A, TIES_B, TIES_WRONG),
            "-m5 -n8 -k16",
            "B[5][3] -64 -> -63, B[6][2] -64 -> -63, B[8][2] -64 -> -63, B[10][3] 64 -> 63, "
            "B[14][0] 64 -> 63, B[15][3] -64 -> -63\n",
        ),
        (("211 171", "71 107", "32767"), "-m1 -n1 -k2 --a-type u8", "int16 saturation"),
    ],
)
def test_faults_that_users_reported(explain, operands, options, words):
    run = explain(*operands, options=options)
    assert run.returncode == 1
    assert words in run.stdout


def in_quads(rows):
    m, k = rows.shape
    return rows.reshape(k // 4, m, 4).transpose(1, 0, 2).reshape(m, k)


def saturated(a, b):
    pairs = a[:, ::2, None] * b[None, ::2] + a[:, 1::2, None] * b[None, 1::2]
    return pairs.clip(-(2**15), 2**15 - 1).sum(1)


def shifted(x, count):
    steps = np.zeros(x.size, int)
    steps[:count] = 1, -1, 1, 1, -1
    return x + np.random.default_rng(1).permutation(steps).reshape(x.shape)


# Of a u8 A less 9, and an i8 B.
FAULTS = {
    "A was stored row-major and read as column-major": lambda a, b: (
        (a.ravel().reshape(a.shape, order="F") - 9) @ b
    ),
    "B was stored column-major and read as row-major": lambda a, b: (a - 9) @ b.T.reshape(b.shape),
    "D was stored": lambda a, b: ((a - 9) @ b).T.reshape(len(a), -1),
    "A was stored row-major and read as int8x4": lambda a, b: (in_quads(a) - 9) @ b,
    "B was stored row-major and read as int8x4": lambda a, b: (
        (a - 9) @ in_quads(b.reshape(-1, len(b))).T
    ),
    "A's signedness": lambda a, b: (a.astype(np.int8).astype(int) - 9) @ b,
    "A's zero point was dropped": lambda a, b: a @ b,
    "A's zero point was dropped, and B's signedness": lambda a, b: a @ (b % 256),
    "A less its zero point was wrapped": lambda a, b: (a - 9).astype(np.int8) @ b,
    "int16 saturation": lambda a, b: saturated(a, b) - 9 * b.sum(0),
    "the result was wrapped to int8": lambda a, b: ((a - 9) @ b).astype(np.int8),
    "the tail of k": lambda a, b: (a - 9)[:, :-3] @ b[:-3],
    "TF32 or f16": lambda a, b: np.rint(64 * (((a - 9) @ b) / 64).astype("f2").astype(float)),
    "in 5 places": lambda a, b: (shifted(a, 5) - 9) @ b,
    "in 10 places": lambda a, b: (shifted(a, 5) - 9) @ shifted(b, 5),
    "unknown": lambda a, b: (a - 9) @ b + np.eye(len(a), b.shape[1], dtype=int),
}


@pytest.mark.parametrize("words", FAULTS)
@pytest.mark.parametrize("seed", range(3))
def test_planted_faults(explain, words, seed):
    rng = np.random.default_rng(seed)
    m, n, k = rng.integers(30, 70), rng.integers(71, 90), 4 * rng.integers(23, 50)
    a, b = rng.integers(0, 256, (m, k)), rng.integers(-128, 128, (k, n))
    results = (a - 9) @ b, FAULTS[words](a, b)
    run = explain(a.astype("u1"), b.astype("i1"), *results, options="--a-zero-point 9 --json")
    right, wrong = json.loads(run.stdout)["results"]
    assert (run.returncode, right["right"]) == (1, True)
    assert wrong["wrong_elements"] == (results[0] != results[1]).sum()
    assert words in wrong["cause"]


def test_a_long_sum_in_f32(explain):
    a = np.random.default_rng(0).integers(100, 128, (9, 4000), np.int8)
    assert "through f32" in explain(a, a.T, a.astype("f4") @ a.T.astype("f4")).stdout


def test_floats(explain):
    a, b = np.random.default_rng(0).normal(size=(2, 200, 200)).astype("f4")
    printed = "\n".join(" ".join(f"{x:.4f}" for x in row) for row in a @ b)
    assert explain(a, b, a @ b, printed).returncode == 0
    halves = a.astype("f2"), b.astype("f2")
    assert explain(*halves, halves[0] @ halves[1]).returncode == 0
    assert "A was transposed" in explain(a, b, a.T @ b).stdout
    cut = [(x.view("u4") & 0xFFFFE000).view("f4") for x in (a, b)]
    assert "cut to TF32" in explain(a, b, cut[0] @ cut[1]).stdout
    assert "through f32" in explain(a.astype("f8"), b.astype("f8"), a @ b).stdout


def test_where_the_errors_lie(explain):
    a = np.ones((9, 9), np.int8)
    d = np.full((9, 9), 9)
    d[[2, 3, 4, 7]] = 1234
    assert "where: rows 2 to 4, 7; every column" in explain(a, a, d, options="").stdout
    bad = explain(a, a, d[1:])
    assert bad.returncode == 2
    assert "2.npy: truncated" in bad.stderr
