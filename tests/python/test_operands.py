"""All that may be passed as an input, or as `out`."""

import ctypes
import itertools
import sys
import tracemalloc

import ml_dtypes
import numpy as np
import pytest
import torch

import upsweep

NUMBERS = ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "longlong"]


def unaligned(array):
    result = np.zeros(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    result[...] = array
    return result


def read_only(array):
    array.flags.writeable = False
    return array


class Producer:
    """Offers DLPack and nothing else."""

    def __init__(self, array, device=(1, 0)):
        self.__dlpack__ = array.__dlpack__
        self.__dlpack_device__ = lambda: device


class OldProducer(Producer):
    def __init__(self, array):
        super().__init__(array)
        self.__dlpack__ = lambda stream=None: array.__dlpack__()


WRITABLE = {
    "plain": lambda x: x,
    "fortran": np.asfortranarray,
    "strided": lambda x: np.repeat(x, 2, 1)[:, ::2],
    "reversed": lambda x: x[::-1].copy()[::-1],
    "unaligned": unaligned,
    "swapped": lambda x: x.astype(x.dtype.newbyteorder()),
    "subclass": lambda x: x.view(np.recarray),
    "torch": torch.from_numpy,
    "torch transposed": lambda x: torch.from_numpy(x.T.copy()).T,
    "torch offset": lambda x: torch.from_numpy(np.concatenate([x, x]))[len(x) :],
}
READABLE = WRITABLE | {
    "read-only": read_only,
    "buffer": memoryview,
    "dlpack": Producer,
    "dlpack read-only": lambda x: Producer(read_only(x)),
    "dlpack old": OldProducer,
}


@pytest.fixture
def x():
    return np.arange(12, dtype=np.float32).reshape(3, 4)


@pytest.mark.parametrize("form", READABLE)
def test_inputs(device, x, form):
    expected = np.cumsum(x, 1)
    got = upsweep.cumsum(READABLE[form](x), 1, device=device)
    assert type(got) is np.ndarray
    np.testing.assert_array_equal(got, expected, strict=True)


@pytest.mark.parametrize("form", WRITABLE)
def test_out_and_in_place(device, x, form):
    expected = np.cumsum(x, 1)
    out = WRITABLE[form](np.zeros_like(x))
    assert upsweep.cumsum(x, 1, out=out, device=device) is out
    np.testing.assert_array_equal(out, expected)
    both = WRITABLE[form](x)
    upsweep.cumsum(both, 1, out=both, device=device)
    np.testing.assert_array_equal(both, expected)


def test_out_pair(x):
    state, steps = np.ones(8, np.float32)[::2], x.copy()
    final, written = upsweep.scan(state, steps, out=(state, steps))
    assert final is state and written is steps
    np.testing.assert_array_equal(steps, 1 + np.cumsum(x, 0))
    np.testing.assert_array_equal(state, steps[-1])


@pytest.mark.parametrize("dtype", [*NUMBERS, ml_dtypes.bfloat16])
def test_types(dtype):
    x = np.array([2, 3, 4]).astype(dtype)
    swapped = x.view(f"u{x.itemsize}").byteswap().view(x.dtype.newbyteorder())
    for got in map(upsweep.cumprod, (x, swapped)):
        widened = {"i": np.int64, "u": np.uint64}.get(x.dtype.kind) if x.itemsize < 4 else None
        assert got.dtype == (widened or dtype) and got.tolist() == [2, 6, 24]
    assert upsweep.cumprod(x, output_dtype=dtype).dtype == dtype


def test_bool(device):
    assert upsweep.reduce_min([[True, False], [True, True]], 1, device=device).tolist() == [
        [0],
        [1],
    ]
    assert upsweep.reduce_max(torch.tensor([False, True]), device=device).dtype == bool


def test_torch_bfloat16(device):
    x = torch.tensor([[1.5, 0], [2, 0], [256, 0]], dtype=torch.bfloat16)[:, 0]
    got = upsweep.cumsum(x, device=device)
    assert got.dtype == ml_dtypes.bfloat16 and got.tolist() == [1.5, 3.5, 260]
    upsweep.cumsum(x, out=x, device=device)
    assert x.tolist() == [1.5, 3.5, 260]


def test_empty_and_broadcast(device):
    assert upsweep.reduce_prod(np.zeros((2, 0), "f4"), 1, device=device).tolist() == [[1], [1]]
    assert upsweep.cumsum(torch.zeros(0, 3), device=device).shape == (0, 3)
    assert upsweep.cumsum(np.broadcast_to(np.int32(2), 3), device=device).tolist() == [2, 4, 6]


def test_lists_take_the_type_of_the_arrays():
    assert upsweep.cumsum([1, 2]).dtype == np.int64
    assert upsweep.scan(0, [0.5, 1])[0] == 1.5
    assert upsweep.scatter_elements([1, 2], [], []).dtype == np.int64
    for dtype in [*NUMBERS, ml_dtypes.bfloat16]:
        got = upsweep.scatter_elements(np.zeros(2, dtype), [1], [7])
        assert got.dtype == dtype and got.tolist() == [0, 7]
    large = [2**64 - 1, 1]
    assert upsweep.scatter_elements(np.zeros(2, "u8"), [0, 1], large).tolist() == large


def test_lists_alone_take_the_type_of_the_output():
    assert upsweep.cumsum([1.5, 2], out=np.empty(2, "f2")).tolist() == [1.5, 3.5]
    assert upsweep.cumsum([1.5, 2], output_dtype="float32").dtype == np.float32


def test_lists_are_float32_where_float64_would_be_refused(gpu):
    for got, expected in [
        (upsweep.cumsum([1.5, 2], device="webgpu"), [1.5, 3.5]),
        (upsweep.reduce_l2([3, 4], device=gpu), [5]),
        (upsweep.scan(1, [1.5, 2], device=gpu)[1], [2.5, 4.5]),
        (upsweep.cumsum(gpu.upload([1.5, 2])).numpy(), [1.5, 3.5]),
    ]:
        np.testing.assert_array_equal(got, np.float32(expected), strict=True)
    assert upsweep.cumsum([1.5, 2]).dtype == np.float64
    assert upsweep.scatter_elements([0.0], [0], [0.1], device=gpu).tolist() == [0.1]
    with pytest.raises(ValueError, match="does not fit float32"):
        upsweep.cumsum([1e300], device=gpu)


def test_large_integers_in_lists_are_not_rounded():
    assert upsweep.cumsum([2**63, 1]).tolist() == [2**63, 2**63 + 1]
    assert upsweep.scan(2**63, [1])[1].tolist() == [2**63 + 1]
    assert upsweep.cumsum([np.uint64(2**60), -1]).tolist() == [2**60, 2**60 - 1]
    assert upsweep.reduce_l2([2**63, 0]).tolist() == [2.0**63]


def test_floats_in_lists_are_rounded_and_may_be_infinite():
    got = upsweep.scatter_elements(np.zeros(2, "f2"), [0, 1], [65519, -np.inf])
    assert got.tolist() == [65504, -np.inf]


def test_out_is_refused_exactly_if_its_elements_share_memory():
    memory = np.zeros(64, np.int8)
    x = np.arange(12, dtype=np.int8).reshape(2, 3, 2)
    for strides in itertools.product(range(-3, 7), repeat=3):
        out = np.lib.stride_tricks.as_strided(memory[16:], x.shape, strides)
        if len({np.dot(index, strides) for index in np.ndindex(x.shape)}) == x.size:
            np.testing.assert_array_equal(upsweep.cumsum(x, out=out), np.cumsum(x, 0))
        else:
            with pytest.raises(ValueError, match="share memory"):
                upsweep.cumsum(x, out=out)


@pytest.mark.parametrize("form", ["plain", "read-only", "torch", "dlpack"])
def test_dense_inputs_are_not_copied(form):
    x = READABLE[form](np.ones((1024, 1024), np.float32))
    upsweep.reduce_sum(x)
    tracemalloc.start()
    total = upsweep.reduce_sum(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert total == 2**20 and peak < 2**16


def test_calls_keep_no_references(x):
    out = np.empty_like(x)
    before = sys.getrefcount(x), sys.getrefcount(out)
    for form in (WRITABLE["plain"], Producer, OldProducer):
        upsweep.cumsum(form(x), out=form(out))
    assert (sys.getrefcount(x), sys.getrefcount(out)) == before


def test_memory_of_another_device_is_refused(x):
    with pytest.raises(ValueError, match="x cannot be .* not in host memory"):
        upsweep.cumsum(Producer(x, device=(10, 0)))  # ROCm


@pytest.mark.parametrize("form", ["read-only", "dlpack read-only"])
def test_read_only_out_is_refused(x, form):
    with pytest.raises(ValueError, match="out is read-only"):
        upsweep.cumsum(x, out=READABLE[form](x.copy()))


@pytest.mark.parametrize("kind", ["flagged", "silent", "old"])
def test_an_out_that_exports_a_copy_is_refused(x, kind):
    out = Producer(x)
    out.__dlpack__ = {
        "flagged": lambda **options: x.__dlpack__(**options | {"copy": True}),
        "silent": lambda **options: x.copy().__dlpack__(**options),
        "old": lambda: x.copy().__dlpack__(),
    }[kind]
    np.testing.assert_array_equal(upsweep.cumsum(out), np.cumsum(x, 0))
    with pytest.raises(ValueError, match="out cannot be .* exports a copy"):
        upsweep.cumsum(x, out=out)


def test_an_unknown_major_version_of_dlpack_is_refused(x):
    def export(**options):
        capsule = x.__dlpack__(**options)
        signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        address_of = signature(("PyCapsule_GetPointer", ctypes.pythonapi))
        ctypes.c_uint32.from_address(address_of(capsule, b"dltensor_versioned")).value = 2
        return capsule

    future = Producer(x)
    future.__dlpack__ = export
    references = sys.getrefcount(x)
    with pytest.raises(TypeError, match="x cannot be .* DLPack 2"):
        upsweep.cumsum(future)
    assert sys.getrefcount(x) == references


def test_whole_numbers_become_floats_where_only_those_are_taken():
    assert upsweep.reduce_log_sum_exp([1000, 1000]) == pytest.approx([1000.693147])
    assert upsweep.reduce_l2([3, 4]).dtype == np.float64
    assert upsweep.linear_scan(0, [1, 1], [1, 2])[1].tolist() == [1.0, 3.0]
    assert upsweep.reduce_sum([3, 4]).dtype == np.int64
