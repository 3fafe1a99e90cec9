// The installed package's API, in Node on Dawn. Expected values come from the operators' definitions.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { create } from 'webgpu';

import { Usage } from '../src/context.ts';
import type * as Upsweep from '../src/index.ts';
import { loadPlanner } from '../src/planner.ts';
import { install } from './installed.ts';

const project = install();
const up = (await import(pathToFileURL(join(project, 'reexport.js')).href)) as typeof Upsweep;
const gpu = create([]);
const device = await up.Device.open({ gpu });

function floats(values: number[], shape = [values.length]): Upsweep.HostTensor<Float32Array> {
  return { data: new Float32Array(values), shape };
}

function ints(values: number[], shape = [values.length]): Upsweep.HostTensor<Int32Array> {
  return { data: new Int32Array(values), shape };
}

function holds(got: Upsweep.HostTensor, expected: Upsweep.HostTensor): void {
  assert.deepEqual([got.data, got.shape], [expected.data, expected.shape]);
}

function refused(
  work: Promise<unknown>,
  code: Upsweep.ErrorCode,
  message: string | RegExp,
): Promise<void> {
  return assert.rejects(work, { name: 'UpsweepError', code, message });
}

/** With WebGPU's default limits, and no feature. */
async function plainDevice(): Promise<GPUDevice> {
  const adapter = await gpu.requestAdapter();
  assert.ok(adapter);
  return adapter.requestDevice();
}

const x = floats([1, 2, 3, 4, 5, 6], [2, 3]);

test("it has a function for each of the library's operators, and types for their settings", async () => {
  const { operators } = (await loadPlanner()).call('tables', {});
  const types = readFileSync(join(project, 'node_modules/upsweep/dist/options.d.ts'), 'utf8');
  const functions = Object.keys(up).map((name) => name.toLowerCase());
  for (const [op, { settings }] of Object.entries(operators)) {
    assert.ok(functions.includes(op.toLowerCase()), op);
    for (const name of settings)
      assert.match(types, new RegExp(` ${name.replaceAll('_', '')}\\?:`, 'i'));
  }
  for (const { reductions } of [operators.ScatterND, operators.SegmentReduce]) {
    assert.ok(types.includes(`Reduction = '${reductions.join("' | '")}';`));
  }
});

test('scans', async () => {
  holds(
    await up.cumsum(x, { device, axis: -1, exclusive: true }),
    floats([0, 1, 3, 0, 4, 9], [2, 3]),
  );
  holds(await up.cumprod(x, { device, reverse: true }), floats([4, 10, 18, 4, 5, 6], [2, 3]));
  const sums = await up.scan(floats([10, 20]), x, { device, axis: 1, flipOutput: true });
  holds(sums.finalState, floats([16, 35]));
  holds(sums.scanOutput, floats([16, 13, 11, 35, 29, 24], [2, 3]));
  const steps = await up.linearScan(floats([1], []), floats([2, 3]), floats([5, 7]), { device });
  holds(steps.finalState, floats([28], []));
  holds(steps.scanOutput, floats([7, 28]));
});

test('segments, extrema and their positions', async () => {
  const values = floats([3, 1, 3, 2, 5]);
  const offsets = ints([0, 3, 3, 5]);
  const positions = (list: number[]) => ({
    data: BigInt64Array.from(list, BigInt),
    shape: [list.length],
  });
  holds(await up.segmentReduce(values, offsets, 'sum', { device }), floats([7, 0, 7]));
  const greatest = await up.segmentReduce(values, offsets, 'max', { device, positions: true });
  holds(greatest.positions, positions([0, -1, 4]));
  holds(await up.cumsum(values, { device, offsets }), floats([3, 4, 7, 2, 7]));
  holds(await up.cummin(values, { device, offsets }), floats([3, 1, 1, 2, 2]));
  holds(
    (await up.cummax(values, { device, positions: true })).positions,
    positions([0, 0, 2, 2, 4]),
  );
  holds(await up.argmin(values, { device }), positions([1]));
  holds(await up.argmax(floats([3, 3]), { device, selectLastIndex: true }), positions([1]));
  holds(await up.logcumsumexp(floats([-Infinity, 2]), { device }), floats([-Infinity, 2]));
  await refused(
    up.cumsum(values, { device, offsets: ints([0, 4, 2, 5]) }),
    'index_out_of_range',
    /offsets\[2\] is 2/,
  );
});

test('strides, broadcasting and numbers', async () => {
  const transposed = { ...x, shape: [3, 2], strides: [1, 3] };
  const sums = floats([1, 4, 3, 9, 6, 15], [3, 2]);
  holds(await up.cumsum(transposed, { device }), sums);
  holds(await (await up.cumsum(await device.upload(transposed))).read(), sums);
  holds(
    (await up.linearScan(0, 0.5, floats([1, 1, 1]), { device })).scanOutput,
    floats([1, 1.5, 1.75]),
  );
  holds(
    await up.scatterElements(ints([0, 0]), ints([1, 1]), 1, { device, reduction: 'add' }),
    ints([0, 2]),
  );
  await refused(up.scan(0.5, ints([1]), { device }), 'invalid_argument', /initial_state.*0\.5/);
  await refused(
    up.cumsum({ ...x, strides: [4, 1] }, { device }),
    'invalid_argument',
    /needs 7 elements/,
  );
});

test('scatters', async () => {
  const options = { device, reduction: 'add' } as const;
  holds(
    await up.scatterElements(floats([1, 1]), ints([1, -1]), floats([2, 3]), options),
    floats([1, 6]),
  );
  const row = { data: new BigInt64Array([1n]), shape: [1] };
  holds(
    await up.scatterNd(x, row, floats([7, 8, 9]), { device, uniqueIndices: true }),
    floats([1, 2, 3, 7, 8, 9], [2, 3]),
  );
});

test('reductions', async () => {
  const expected = {
    reduceSum: 1,
    reduceProd: -12,
    reduceMin: -3,
    reduceMax: 4,
    reduceMean: 0.5,
    reduceL1: 7,
    reduceL2: 5,
    reduceSumSquare: 25,
    reduceLogSum: 0,
    reduceLogSumExp: Math.log(Math.exp(-3) + Math.exp(4)),
  };
  for (const [name, value] of Object.entries(expected)) {
    const reduce = up[name as keyof typeof expected];
    const { data, shape } = await reduce(floats([-3, 4], [1, 2]), {
      device,
      axes: [1],
      keepdims: false,
    });
    assert.deepEqual(shape, [1]);
    assert.ok(Math.abs(data[0] - value) < 1e-6, `${name} gives ${data[0]}`);
  }
  holds(await up.reduceProd(floats([], [2, 0]), { device, axes: [-1] }), floats([1, 1], [2, 1]));
  holds(await up.cumsum(floats([]), { device }), floats([]));
});

test('a result comes in the kind of array that went in', async () => {
  const bits = {
    data: new Uint16Array([0x3c00, 0x3c00, 0x4000]),
    shape: [3],
    dtype: 'float16',
  } as const;
  assert.deepEqual(await up.cumsum(bits, { device }), {
    ...bits,
    data: new Uint16Array([0x3c00, 0x4000, 0x4400]),
  });
  holds(await up.cumsum(bits, { device, outputDtype: 'float32' }), floats([1, 2, 4]));
  const halves = await up.cumsum({ data: new Float16Array([1, 1, 2]), shape: [3] }, { device });
  assert.deepEqual(halves, { data: new Float16Array([1, 2, 4]), shape: [3], dtype: 'float16' });
  // A view that starts and ends inside a word.
  const bytes = { data: new Int8Array([0, 120, 10, 10, 0]).subarray(1, 4), shape: [3] };
  const wrapped = await up.cumsum(bytes, { device, outputDtype: 'int8' });
  holds(wrapped, { data: new Int8Array([120, -126, -116]), shape: [3] });
  const widened = await up.cumsum(bytes, { device });
  holds(widened, { data: new BigInt64Array([120n, 130n, 140n]), shape: [3] });
});

test('resident tensors chain with no read-back, and may be destroyed at once', async (t) => {
  const input = await device.upload(x);
  const maps = t.mock.method(Object.getPrototypeOf(input.parts[0].buffer) as GPUBuffer, 'mapAsync');
  const options = { axis: 1 };
  const summing = up.cumsum(input, options);
  options.axis = 0;
  input.destroy();
  await device.upload(floats([9, 9, 9, 9, 9, 9])); // It would take the buffer, were that free.
  const marked = await up.scatterElements(await summing, ints([1], [1, 1]), floats([2], [1, 1]));
  const product = await up.reduceProd(marked, { axes: [0], keepdims: false });
  assert.equal(maps.mock.callCount(), 0);
  assert.deepEqual([product.dtype, product.shape], ['float32', [3]]);
  holds(await product.read(), floats([2, 27, 90]));
  assert.ok(maps.mock.callCount() > 0);
  await refused(up.cumsum(input), 'invalid_argument', 'CumSum: x: the tensor was destroyed');
  await refused(input.read(), 'invalid_argument', 'the tensor was destroyed');
});

test('calls may overlap', async () => {
  const lengths = [5000, 70_000, 5000, 3, 70_000, 9001];
  const sums = await Promise.all(
    lengths.map((n, i) => up.cumsum({ data: new Int32Array(n).fill(i), shape: [n] }, { device })),
  );
  for (const [i, { data }] of sums.entries()) {
    assert.deepEqual(
      data,
      Int32Array.from({ length: lengths[i] }, (_, k) => i * (k + 1)),
    );
  }
});

test('a bad index is thrown where a result made from it is read, however long the chain', async () => {
  const message = 'ScatterElements: indices[1] is -3, but an axis of extent 2 allows -2 to 1';
  const [data, good, bad] = [floats([1, 2]), ints([0, 1]), ints([0, -3])];
  await refused(up.scatterElements(data, bad, data, { device }), 'index_out_of_range', message);
  let chain = await up.scatterElements(await device.upload(data), bad, data);
  for (let i = 0; i < 300; ++i) chain = await up.scatterElements(chain, good, data);
  const sums = await up.cumsum(chain);
  await refused(sums.read(), 'index_out_of_range', message);
  await refused(chain.read(), 'index_out_of_range', message);
  holds(await up.scatterElements(data, good, data, { device }), data);
});

test('synchronize reports, once, a bad index that no read has reported', async () => {
  await device.synchronize();
  const data = await device.upload(floats([1, 2]));
  const scatter = (index: number): Promise<Upsweep.GpuTensor> =>
    up.scatterElements(data, ints([0, index]), floats([3, 4]));

  // Its result is gone, and more scatters follow than the device keeps unread.
  (await scatter(7)).destroy();
  for (let i = 0; i < 300; ++i) (await scatter(1)).destroy();
  const later = await scatter(8);
  await refused(device.synchronize(), 'index_out_of_range', /^ScatterElements: indices\[1\] is 7,/);
  await device.synchronize();
  await refused(later.read(), 'index_out_of_range', /is 8,/);

  await refused((await scatter(9)).read(), 'index_out_of_range', /is 9,/);
  await device.synchronize();

  const unawaited = scatter(10);
  await refused(device.synchronize(), 'index_out_of_range', /is 10,/);
  (await unawaited).destroy();
});

test("bad arguments get the library's errors", async () => {
  const cumsum = up.cumsum as (x: unknown, options: unknown) => Promise<unknown>;
  const faults: [unknown, object, string][] = [
    [x, { axis: 2 }, 'axis 2 is out of range: x has rank 2, which allows -2 to 1'],
    [x, { axis: 0.5 }, "axis has '0.5', which is not a 64-bit integer"],
    [x, { axsi: 1 }, "unknown setting 'axsi'; did you mean 'axis'?"],
    [x, { reverse: 'yes' }, "reverse is 'yes', but must be 0 or 1"],
    [{ ...x, shape: [2, 4] }, {}, 'x: shape [2, 4] needs 8 elements, but 6 were given'],
    [
      { ...x, shape: [2 ** 32 + 6] },
      {},
      'x: shape [4294967302] needs 4294967302 elements, but 6 were given',
    ],
    [{ ...x, shape: [-2, -3] }, {}, 'x: shape [-2, -3] has a negative extent'],
    [{ ...x, shape: [1.5, 4] }, {}, 'x: shape has 1.5, but its extents must be whole numbers'],
    [{ data: x.data }, {}, 'x: shape is Undefined, but must be an array of numbers'],
    [{ ...x, dtype: 'int32' }, {}, 'x: dtype is int32, but a Float32Array holds float32'],
    [
      { data: [1], shape: [1] },
      {},
      'x: data is Array, but must be a typed array, such as a Float32Array',
    ],
    [x.data, {}, 'x: got Float32Array, but a tensor is {data, shape} or a GpuTensor'],
    [x, { device: gpu }, 'device must come from Device.open or Device.from'],
  ];
  for (const [input, options, message] of faults) {
    await refused(cumsum(input, { device, ...options }), 'invalid_argument', `CumSum: ${message}`);
  }
  await refused(cumsum(x, 1), 'invalid_argument', /^CumSum: the options must be an object/);
  await refused(
    cumsum({ data: new Float64Array(1), shape: [1] }, { device }),
    'unsupported',
    /^CumSum: .*float64/,
  );
  await refused(
    up.reduceSum(floats([], [2 ** 50, 0]), { device, axes: [1] }),
    'out_of_memory',
    /^ReduceSum: no GPU has room/,
  );
});

test('where WebGPU is missing, the error says how to get it', async () => {
  await refused(
    up.cumsum(x),
    'unsupported',
    /^WebGPU is missing: in Node, install the 'webgpu' package/,
  );
  const none = { requestAdapter: () => Promise.resolve(null) } as GPU;
  await refused(up.Device.open({ gpu: none }), 'unsupported', /^WebGPU found no adapter/);
});

test("it works in the caller's device and buffers, and leaves them alive", async () => {
  const gpuDevice = await plainDevice();
  const own = await up.Device.from(gpuDevice);
  const usage = Usage.storage | Usage.copySource | Usage.copyDestination;
  const buffer = gpuDevice.createBuffer({ size: 32, usage });
  gpuDevice.queue.writeBuffer(buffer, 0, x.data);
  const wrapped = own.wrap(buffer, { dtype: 'float32', shape: [6] });
  const [part] = (await up.cumsum(wrapped)).parts;
  const encoder = gpuDevice.createCommandEncoder();
  encoder.copyBufferToBuffer(part.buffer, part.offset, buffer, 0, part.size);
  gpuDevice.queue.submit([encoder.finish()]);

  assert.throws(
    () => own.wrap(buffer, { dtype: 'float32', shape: [9] }),
    /has 32 bytes, but .* needs 48/,
  );
  await refused(up.cumsum(wrapped, { device }), 'invalid_argument', /lives on another device/);
  wrapped.destroy();
  own.destroy();
  await refused(up.cumsum(x, { device: own }), 'device_lost', 'CumSum: the device was destroyed');
  await refused(own.synchronize(), 'device_lost', 'the device was destroyed');

  const again = await up.Device.from(gpuDevice);
  const kept = again.wrap(buffer, { dtype: 'float32', shape: [6] });
  holds(await kept.read(), floats([1, 3, 6, 10, 15, 21]));
  gpuDevice.destroy();
  await refused(kept.read(), 'device_lost', /lost/);
});

test('a tensor larger than a binding spans buffers', async () => {
  // WebGPU grants no limit below 128 MiB, on which a software GPU would spend seconds.
  const gpuDevice = await plainDevice();
  const limits = Object.defineProperty(gpuDevice.limits, 'maxStorageBufferBindingSize', {
    value: 2 ** 20,
  });
  Object.defineProperty(gpuDevice, 'limits', { value: limits });
  const own = await up.Device.from(gpuDevice);
  const n = 2 ** 18 + 1001;
  const sums = await up.cumsum(await own.upload({ data: new Uint32Array(n).fill(1), shape: [n] }));
  assert.deepEqual(
    sums.parts.map(({ size }) => size),
    [2 ** 20, 4004],
  );
  assert.equal(
    (await sums.read()).data.findIndex((sum, i) => sum !== i + 1),
    -1,
  );
});

test('a tensor that crosses the bus in several pieces comes back whole', async () => {
  const data = new Uint32Array(2 ** 23 + 1001).map((_, i) => i);
  assert.deepEqual((await (await device.upload({ data, shape: [data.length] })).read()).data, data);
});
