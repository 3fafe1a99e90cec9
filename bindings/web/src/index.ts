export type { Tensor } from './call.ts';
export { Device, type DeviceOptions } from './device.ts';
export { UpsweepError, type ErrorCode } from './error.ts';
export type { GpuTensor } from './gpu_tensor.ts';
export type { DType, HostTensor, StridedTensor, TypedArray } from './host_tensor.ts';
export * from './operators.ts';
export type * from './options.ts';
