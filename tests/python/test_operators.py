"""Each function reaches its operator, with each of its settings."""

import inspect
import pickle

import numpy as np
import pytest

import upsweep

X = np.array([[1, 2, 3], [4, 5, 6]], np.float32)


def same(got, expected, dtype=np.float32):
    assert type(got) is np.ndarray
    np.testing.assert_array_equal(got, np.array(expected, dtype), strict=True)


def test_cumulative(device):
    same(upsweep.cumsum(X, 1, device=device), [[1, 3, 6], [4, 9, 15]])
    same(upsweep.cumsum(X, device=device), [[1, 2, 3], [5, 7, 9]])
    same(upsweep.cumsum(X, axis=-1, exclusive=True, device=device), [[0, 1, 3], [0, 4, 9]])
    same(upsweep.cumprod(X, 1, reverse=1, device=device), [[6, 6, 3], [120, 30, 6]])


def test_scan(device):
    final, steps = upsweep.scan([10, 20], X, axis=1, reverse=True, device=device)
    same(final, [16, 35])
    same(steps, [[16, 15, 13], [35, 31, 26]])
    same(upsweep.scan(0, X[0], flip_output=True, device=device)[1], [6, 3, 1])


def test_linear_scan(device):
    final, steps = upsweep.linear_scan(1, X[0], X[1], device=device)
    same(final, 51)
    same(steps, [5, 15, 51])
    settings = {"axis": 1, "reverse": True, "flip_output": True, "device": device}
    same(upsweep.linear_scan([1], X[:1], X[1:], **settings)[1], [[9, 23, 27]])


@pytest.mark.parametrize(
    ("reduction", "first"), [("none", 7), ("add", 18), ("mul", 126), ("max", 9), ("min", 2)]
)
def test_scatters(device, reduction, first):
    settings = {"reduction": reduction, "device": device}
    expected = [[1, first, 3], [4, 5, 6]]
    same(upsweep.scatter_elements(X, [[1, -2]], [[9, 7]], axis=1, **settings), expected)
    same(upsweep.scatter_nd(X, [[0, 1], [0, 1]], [9, 7], **settings), expected)


REDUCTIONS = {
    "sum": lambda x: x.sum(1),
    "prod": lambda x: x.prod(1),
    "min": lambda x: x.min(1),
    "max": lambda x: x.max(1),
    "mean": lambda x: x.mean(1),
    "l1": lambda x: abs(x).sum(1),
    "l2": lambda x: np.linalg.norm(x, axis=1),
    "sum_square": lambda x: (x * x).sum(1),
    "log_sum": lambda x: np.log(x.sum(1)),
    "log_sum_exp": lambda x: np.log(np.exp(x).sum(1)),
}


@pytest.mark.parametrize("name", REDUCTIONS)
def test_reductions(device, name):
    x = X - 1.5
    got = getattr(upsweep, f"reduce_{name}")(x, [1], keepdims=False, device=device)
    np.testing.assert_allclose(got, REDUCTIONS[name](x), rtol=1e-6, strict=True)


def test_axes_have_onnx_defaults():
    for everything in (None, [], (0, 1), np.array([1, 0]), range(2)):
        same(upsweep.reduce_prod(X, everything), [[720]])
    for last in (1, -1, np.int8(1), np.array(1), [np.int64(1)]):
        same(upsweep.reduce_prod(X, last), [[6], [120]])
    same(upsweep.reduce_sum(X, keepdims=np.False_), 21)
    same(upsweep.reduce_sum_square(X, noop_with_empty_axes=True), X * X)


def test_serial_order_is_the_plain_loop(device):
    x = np.random.default_rng(0).random(20_000, np.float32)
    loop = np.cumsum(x)
    assert not np.array_equal(upsweep.cumsum(x, device=device), loop)
    settings = {"order": "serial", "device": device}
    same(upsweep.cumsum(x, **settings), loop)
    same(upsweep.scan(0, x, **settings)[1], loop)
    same(upsweep.linear_scan(0, np.ones_like(x), x, **settings)[1], loop)
    same(upsweep.reduce_sum(x, **settings), loop[-1:])
    zeros = np.zeros(len(x), np.int32)
    same(upsweep.scatter_elements([0], zeros, x, reduction="add", **settings), loop[-1:])
    same(upsweep.scatter_nd([0], zeros[:, None], x, reduction="add", **settings), loop[-1:])


def test_output_dtype(device):
    x = np.array([2048, 1], np.float16)
    same(upsweep.cumsum(x, output_dtype="float32", device=device), [2048, 2049])
    same(upsweep.scan(0, x, output_dtype=np.float32, device=device)[0], 2049)
    same(upsweep.reduce_sum(x, output_dtype=np.dtype("f4"), device=device), [2049])


@pytest.mark.parametrize("name", [name for name in upsweep.__all__ if name[0].islower()])
def test_functions_describe_themselves(name):
    member = getattr(upsweep, name)
    assert member.__doc__
    if callable(member):
        assert member.__name__ == name
        shared = {"device", "out"} if name.startswith("arg") else {"order", "device", "out"}
        assert shared <= set(inspect.signature(member).parameters)
        assert pickle.loads(pickle.dumps(member)) is member
