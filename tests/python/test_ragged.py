"""Offsets, positions, strides and broadcasting, held against NumPy."""

import itertools

import numpy as np
import pytest

import upsweep

rng = np.random.default_rng(0)
OFFSETS = [0, 3, 3, 100, 101, 400]
SEGMENTS = [slice(*pair) for pair in itertools.pairwise(OFFSETS)]


@pytest.mark.parametrize("reduction", ["sum", "prod", "mean", "min", "max", "logsumexp"])
def test_a_segment_reduces_as_it_would_alone(reduction):
    x = rng.uniform(0.9, 1.1, (2, 400, 3)).astype(np.float32)
    alone = getattr(upsweep, "reduce_" + reduction.replace("logsumexp", "log_sum_exp"))
    expected = np.concatenate([alone(x[:, part], 1) for part in SEGMENTS], 1)
    got = upsweep.segment_reduce(x, OFFSETS, reduction, axis=1)
    np.testing.assert_array_equal(got, expected, strict=True)


def test_scans_start_again_with_a_state_for_each_segment(device):
    b = rng.integers(-9, 9, (400, 2)).astype(np.float32)
    states = np.arange(10, dtype=np.float32).reshape(5, 2)
    final, steps = upsweep.linear_scan(states, 1, b, offsets=OFFSETS, device=device)
    for i, part in enumerate(SEGMENTS):
        np.testing.assert_array_equal(steps[part], states[i] + b[part].cumsum(0))
        np.testing.assert_array_equal(final[i], states[i] + b[part].sum(0))


def test_bad_offsets_are_an_index_error(device):
    with pytest.raises(IndexError, match=r"offsets\[2\] is 1, but offsets must start at 0"):
        upsweep.cumsum(np.ones(4, np.float32), offsets=[0, 3, 1, 4], device=device)
    with pytest.raises(TypeError, match="offsets holds float64"):
        upsweep.cumsum([1, 2], offsets=[0, 0.5, 2])


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("axis", [0, 1])
def test_extrema_and_their_positions(axis):
    x = rng.integers(0, 50, (300, 70)).astype(np.float32)
    x[200, 30] = np.nan
    values, positions = upsweep.cummax(x, axis, positions=True)
    np.testing.assert_array_equal(values, np.maximum.accumulate(x, axis))
    np.testing.assert_array_equal(np.take_along_axis(x, positions, axis), values)
    np.testing.assert_array_equal(upsweep.cummin(x, axis), np.minimum.accumulate(x, axis))
    np.testing.assert_array_equal(upsweep.argmin(x, axis, keepdims=False), x.argmin(axis))
    np.testing.assert_allclose(
        upsweep.logcumsumexp(x, axis), np.logaddexp.accumulate(x.astype(float), axis), 1e-6, 1e-6
    )


def test_a_list_keeps_its_type_when_out_holds_positions():
    out = np.empty(1, np.int64)
    assert upsweep.argmax([0.25, 0.75], out=out)[0] == 1


@pytest.mark.parametrize("order", [*itertools.permutations(range(3))])
def test_a_permuted_input_gives_the_bits_of_its_copy_and_a_result_that_lies_alike(order):
    x = rng.normal(size=(70, 80, 3)).astype(np.float32).transpose(order)
    for axis in range(3):
        got = upsweep.cumsum(x, axis)
        np.testing.assert_array_equal(got, upsweep.cumsum(x.copy(order="C"), axis))
        assert got.strides == x.strides
    for axes in [0], [1, 2], [0, 2], None:
        expected = upsweep.reduce_sum(x.copy(order="C"), axes)
        np.testing.assert_array_equal(upsweep.reduce_sum(x, axes), expected)


def test_out_may_lie_across_a_strided_input():
    x = np.arange(9.0).reshape(3, 3)
    expected = x.T.cumsum(0)
    np.testing.assert_array_equal(upsweep.cumsum(x.T, out=x), expected)
    y = np.arange(6.0)
    np.testing.assert_array_equal(upsweep.cumsum(y[::2], out=y[:3]), [0, 2, 6])


def test_numbers_and_channels_broadcast(device):
    final, steps = upsweep.linear_scan(0, 0.5, np.ones(3, np.float32), device=device)
    assert (final, steps.tolist()) == (1.75, [1, 1.5, 1.75])
    index = np.broadcast_to(np.array([1, 0, 1], np.uint8)[:, None], (3, 2))
    data = np.zeros((2, 2), np.float32)
    got = upsweep.scatter_elements(data, index, [1, 10], reduction="add", device=device)
    assert got.tolist() == [[1, 10], [2, 20]]
    with pytest.raises(ValueError, match=r"a has shape \[2\], .* broadcasts"):
        upsweep.linear_scan(0, [1, 2], np.ones(3))
