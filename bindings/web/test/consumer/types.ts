// Compiled, never run: what the package's types must accept, infer and refuse.

import { argmax, cummax, cumsum, Device, linearScan, reduceSum, scan } from 'upsweep';
import { scatterElements, segmentReduce, UpsweepError } from 'upsweep';
import type { GpuTensor, HostTensor } from 'upsweep';

const floats = { data: new Float32Array(2), shape: [2] };
const indices = { data: new BigInt64Array(2), shape: [2] };
const halves = { data: new Uint16Array(2), shape: [2], dtype: 'float16' } as const;
const device = await Device.open();
const resident = await device.upload(floats);

(await cumsum(floats)) satisfies HostTensor<Float32Array>;
(await cumsum({ data: new Float16Array(2), shape: [2] })).data satisfies Float16Array;
(await reduceSum(halves)).data satisfies Uint16Array;
(await reduceSum(halves, { outputDtype: 'float32' })).data satisfies Float32Array;
(await cumsum({ data: new Uint8Array(2), shape: [2] })).data satisfies BigUint64Array;
(await cumsum(resident)) satisfies GpuTensor<Float32Array>;
(await scatterElements(floats, indices, resident)) satisfies GpuTensor<Float32Array>;
(await (await scan(resident, floats)).scanOutput.read()).data satisfies Float32Array;
(await linearScan(0, 0.9, resident)).scanOutput satisfies GpuTensor<Float32Array>;
(await cummax(floats, { offsets: indices })).data satisfies Float32Array;
(await cummax(floats, { positions: true })).positions.data satisfies BigInt64Array;
(await argmax({ ...floats, strides: [0] })).data satisfies BigInt64Array;
(await segmentReduce(resident, indices, 'sum')) satisfies GpuTensor<Float32Array>;
device.gpuDevice satisfies GPUDevice;
new UpsweepError('internal', '').code satisfies string;

// @ts-expect-error: a misspelt option
await cumsum(floats, { axsi: 0 });
// @ts-expect-error: not a typed array
await cumsum({ data: [1, 2], shape: [2] });
// @ts-expect-error: a resident result must be read
(await cumsum(resident)).data;
// @ts-expect-error: internal
device.runner;
