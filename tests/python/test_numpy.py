"""upsweep.numpy, held to NumPy on drawn arrays and arguments, bad ones too."""

import warnings
from itertools import pairwise
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import upsweep
import upsweep.numpy as unp

drawn = settings(max_examples=150, derandomize=True, deadline=None, database=None)
TYPES = [np.dtype(code) for code in "?bBhHiIlLefd"] + [np.dtype("D"), np.dtype(">f4")]


SLICE = st.builds(slice, st.sampled_from([None, 1]), st.none(), st.sampled_from([1, 1, 2, -1]))


@st.composite
def inputs(draw, types=TYPES, min_dims=0):
    """Floats are small whole numbers, whose sums are exact in any order. Integers may overflow."""
    dtype = draw(st.sampled_from(types))
    shape = draw(arrays.array_shapes(min_dims=min_dims, max_dims=3, min_side=0, max_side=4))
    floats = st.sampled_from([-2, -1, -1, 0, 1, 1, 1, np.inf, np.nan] + [1, -1] * 20)
    x = draw(arrays.arrays(dtype, shape, elements=floats if dtype.kind in "fc" else None))
    x = x.transpose(draw(st.permutations(range(x.ndim))))
    if x.ndim and draw(st.integers(0, 2)) == 0:
        return x[tuple(draw(SLICE) for _ in x.shape)]
    return x


AXIS = st.none() | st.integers(-3, 2)
AXES = AXIS | st.lists(st.integers(-2, 2), max_size=2).map(tuple)
DTYPE = st.sampled_from([None, np.float32, np.float64, np.int32, np.int64, np.uint8, bool])
KEYWORDS = {
    "cumsum": {"axis": AXIS, "dtype": DTYPE},
    "cumprod": {"axis": AXIS, "dtype": DTYPE},
    "mean": {"axis": AXES, "dtype": DTYPE, "keepdims": st.booleans()},
    "argmax": {"axis": AXIS, "keepdims": st.booleans()},
    "max": {"axis": AXES, "keepdims": st.booleans(), "initial": st.just(1)},
}
KEYWORDS["sum"] = KEYWORDS["prod"] = {**KEYWORDS["mean"], "initial": st.just(2)}
KEYWORDS["argmin"], KEYWORDS["min"] = KEYWORDS["argmax"], KEYWORDS["max"]


def outcome(function, *arguments, **keywords):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return function(*arguments, **keywords)
        except Exception as error:
            return error


def assert_same(got, expected, scale=0):
    assert type(got) is type(expected)
    if isinstance(expected, Exception):
        assert str(got) == str(expected)
    elif expected.dtype.kind == "f":
        # Only integers that are cast to floats, and quotients, are rounded.
        epsilon = np.finfo(expected.dtype).eps
        np.testing.assert_allclose(got, expected, 64 * epsilon, scale * float(epsilon), strict=True)
    else:
        np.testing.assert_array_equal(got, expected, strict=True)


def magnitude(x):
    return 64 * float(np.abs(x.astype(float)).sum()) if x.dtype.kind in "iu" else 0


@pytest.mark.parametrize("name", KEYWORDS)
@drawn
@given(data=st.data(), x=inputs(), suits_numpy=st.sampled_from([False, False, False, True]))
def test_scans_and_reductions(name, data, x, suits_numpy):
    """Who finds an exact result depends on its size, so that is drawn too."""
    with mock.patch.object(unp, "suits_numpy", return_value=suits_numpy):
        check_scan_or_reduction(name, data, x)


def check_scan_or_reduction(name, data, x):
    keywords = data.draw(st.fixed_dictionaries({}, optional=KEYWORDS[name]))
    if (
        "prod" in name
        and x.dtype.kind in "iu"
        and keywords.get("dtype") in (np.float32, np.float64)
    ):
        x = x % 3  # NumPy's product would overflow on the way.
    if name in ("sum", "prod", "mean") and data.draw(st.integers(0, 4)) == 0:
        keywords["where"] = data.draw(arrays.arrays(bool, x.shape[-1:]))
    expected = outcome(getattr(np, name), x, **keywords)
    assert_same(outcome(getattr(unp, name), x, **keywords), expected, magnitude(x))
    if not isinstance(expected, Exception):
        ours, theirs = np.empty_like(expected), np.empty_like(expected)
        is_returned = outcome(getattr(np, name), x, **keywords, out=theirs) is theirs
        assert (outcome(getattr(unp, name), x, **keywords, out=ours) is ours) == is_returned
        assert_same(ours, theirs, magnitude(x))


INDEX_TYPES = st.sampled_from([np.int8, np.int32, np.int64])


def indices(low, high, shapes):
    return arrays.arrays(INDEX_TYPES, shapes, elements=st.integers(low, high))


@drawn
@given(data=st.data(), x=indices(-1, 90, st.integers(0, 9)), minlength=st.integers(-1, 99))
def test_bincount(data, x, minlength):
    weights = data.draw(st.none() | indices(-9, 9, st.sampled_from([x.shape, x.shape, ()])))
    with mock.patch.object(unp, "LEAST_FOR_THREADS", data.draw(st.sampled_from([0, 0, 1000]))):
        assert_same(*(outcome(each.bincount, x, weights, minlength) for each in (unp, np)))


@drawn
@given(data=st.data(), a=inputs(min_dims=1))
def test_add_at(data, a):
    index = indices(-2, 2, st.sampled_from([(4,), (2, 1), (0,)]))
    where = data.draw(index | st.tuples(index, index) | st.tuples(st.just(slice(None)), index))
    picked = outcome(a.__getitem__, where)
    shape = () if isinstance(picked, Exception) else picked.shape
    b = data.draw(st.sampled_from([1, 300, 0.5, np.ones(shape, a.dtype), np.ones(shape[-1:], "b")]))
    ours, theirs = a.copy(order="K"), a.copy(order="K")
    got, expected = outcome(unp.add_at, ours, where, b), outcome(np.add.at, theirs, where, b)
    assert repr(got) == repr(expected)
    assert_same(ours, theirs)


@drawn
@given(
    x=inputs(), starts=indices(-1, 3, st.integers(0, 4)), axis=st.integers(-2, 1), data=st.data()
)
def test_add_reduceat(x, starts, axis, data):
    if data.draw(st.integers(0, 3)) > 0:
        starts.sort()
    got, expected = (outcome(f, x, starts, axis) for f in (unp.add_reduceat, np.add.reduceat))
    assert_same(got, expected)


def test_floats_have_upsweeps_bits_and_not_numpys():
    """This fails if the usual calls are left to NumPy."""
    x = np.random.default_rng(0).random((3000, 40), np.float32)
    sums = upsweep.reduce_sum(x, 0, keepdims=False)
    assert (sums != x.sum(0)).any()
    np.testing.assert_array_equal(unp.sum(x, 0), sums)
    np.testing.assert_array_equal(unp.sum(x.T, axis=-1), sums)
    np.testing.assert_array_equal(unp.mean(x, (0,)), sums / 3000)
    np.testing.assert_array_equal(unp.cumsum(x, 0)[-1], sums)
    np.testing.assert_array_equal(unp.add_reduceat(x[:, 0], [0]), sums[:1])
    assert unp.sum(x.T) == unp.cumsum(x)[-1]
    assert unp.prod([1e300, 1e300, 1e-300, 1e-300]) == pytest.approx(1)
    total = np.zeros(1, np.float16)
    unp.add_at(total, np.zeros(5000, int), 1)
    assert total[0] == 5000


@pytest.mark.parametrize("size", [3000, 600_000])
@pytest.mark.parametrize("bins", [3, 2000, 300_000])
def test_bincount_and_add_at_have_numpys_bits(size, bins):
    rng = np.random.default_rng(0)
    index, weights = (bins * rng.random(size) ** 4).astype(int), rng.normal(size=size)
    for each in None, weights:
        np.testing.assert_array_equal(
            unp.bincount(index, each), np.bincount(index, each), strict=True
        )
    for dtype in np.float32, np.float64:
        ours, theirs = np.ones((2, bins), dtype)
        unp.add_at(ours, index, weights.astype(dtype))
        np.add.at(theirs, index, weights.astype(dtype))
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("name", ["sum", "prod", "mean"])
def test_a_view_has_the_bits_of_a_copy_in_the_order_of_memory(name, dtype):
    whole = np.random.default_rng(0).uniform(0.99, 1.01, (150, 2300)).astype(dtype)
    reduce = getattr(unp, name)
    for x in whole[::2], whole[:, ::2], whole[:, 1::7], whole[:, :100], whole[:, 1:]:
        for axis in None, 0, 1:
            expected = reduce(x.copy(), axis)
            np.testing.assert_array_equal(reduce(x, axis), expected, strict=True)
            np.testing.assert_array_equal(reduce(x[::-1, ::-1], axis), np.flip(expected))
            np.testing.assert_array_equal(reduce(x.T, None if axis is None else 1 - axis), expected)


@pytest.mark.parametrize("dtype", [np.float16, np.float64])
def test_each_segment_has_the_bits_of_its_own_sum(dtype):
    rng = np.random.default_rng(0)
    lengths = [0, 1, 2, 0] * 300 + [64, 65, 200, 2049, 30_000, 70_000]
    for first in 0, 5, 90_000:
        offsets = np.cumsum([first, *rng.permutation(lengths), 1])
        x = rng.normal(size=2 * offsets[-1]).astype(dtype)[::2]
        expected = [unp.sum(x[start : max(end, start + 1)]) for start, end in pairwise(offsets)]
        for each in x, x.copy():
            np.testing.assert_array_equal(unp.add_reduceat(each, offsets[:-1]), expected)


@pytest.mark.parametrize("name", ["sum", "prod", "cumsum", "cumprod"])
@pytest.mark.parametrize("x", [np.full(100, 2**62), np.arange(1, 60), np.full(100, 9e3, "e")])
def test_a_wider_out_widens_the_arithmetic(name, x):
    shape = x.shape if name.startswith("cum") else ()
    with np.errstate(over="ignore"):
        ours, theirs = (getattr(each, name)(x, out=np.empty(shape)) for each in (unp, np))
    np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("number", [0.1, 0.5, 2**24 + 1])
def test_add_at_does_not_round_a_python_number_first(number):
    ours = np.random.default_rng(0).random(1000, np.float32)
    theirs = ours.copy()
    unp.add_at(ours, np.arange(1000), number)
    np.add.at(theirs, np.arange(1000), number)
    np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("name", ["sum", "mean", "cumsum", "cumprod", "argmax", "min"])
def test_any_byte_but_0_is_true(name):
    """Pillow's images of one bit have such arrays."""
    x = np.random.default_rng(0).choice(np.uint8([0, 1, 2, 255]), (500, 20)).view(bool)
    with mock.patch.object(unp, "suits_numpy", return_value=False):
        for axis in None, 0, 1:
            assert_same(getattr(unp, name)(x, axis), getattr(np, name)(x, axis))


def test_a_flattened_scan_leaves_its_input_alone():
    whole = np.arange(24.0).reshape(4, 6)
    for x in whole, whole.T, whole[::-1], whole[:1], whole[:, :1], whole[:1].T, whole[0, ::2]:
        result = unp.cumsum(x)
        assert np.array_equal(result, np.cumsum(x)) and not np.shares_memory(result, whole)
        assert np.array_equal(whole.ravel(), np.arange(24))


def test_numpy_takes_more_axes_than_upsweep_has():
    assert unp.sum(np.ones((1,) * 39 + (3,))) == 3


def test_other_kinds_of_array_keep_their_own_methods():
    assert unp.sum(np.ma.masked_array([1, 2], [True, False])) == 2
    assert type(unp.cumsum(np.ma.masked_array([1, 2]))) is np.ma.MaskedArray
