// The operators' settings, with ONNX's names and defaults.

import type { Tensor } from './call.ts';
import type { Device } from './device.ts';
import type { DType } from './host_tensor.ts';

/**
 * How floating-point operations may be grouped. "parallel" is a fixed tree: fast, accurate at any
 * length, and its sums have the same bits on every device. "serial" gives the bits of a plain
 * left-to-right loop.
 */
export type Order = 'parallel' | 'serial';

/** How an update meets its destination. With "none", the last update to a position wins. */
export type Reduction = 'none' | 'add' | 'mul' | 'max' | 'min' | 'mean';

export type SegmentReduction = 'sum' | 'prod' | 'mean' | 'min' | 'max' | 'logsumexp';

interface CommonOptions {
  /** By default, "parallel". */
  order?: Order;
  /** By default, where the tensors live; a shared device on `navigator.gpu` if none is resident. */
  device?: Device;
}

interface AccumulateOptions<Output extends DType> extends CommonOptions {
  /**
   * "float32" for 16-bit floats, or for a sum or product of integers, any type that holds them. By
   * default the input's type, but int64 or uint64 for such a result of bool, 8 or 16 bits.
   */
  outputDtype?: Output;
}

interface RaggedOptions {
  /**
   * Integers from 0 to the length of the axis, which never fall. The scan starts again at each.
   * Any states lie along the axis, one for each segment.
   */
  offsets?: Tensor;
}

interface RunningOptions extends RaggedOptions {
  /** By default, 0. */
  axis?: number;
  /** Leave each element out of its own result. */
  exclusive?: boolean;
  /** Start from the end of the axis. */
  reverse?: boolean;
}

export interface CumulativeOptions<Output extends DType = DType>
  extends RunningOptions, AccumulateOptions<Output> {}

interface PositionsOption<Positions extends boolean> {
  /** Give `{values, positions}`: where along the axis each minimum or maximum lies, or -1. */
  positions?: Positions;
}

export interface CumulativeExtremumOptions<Positions extends boolean = boolean>
  extends RunningOptions, CommonOptions, PositionsOption<Positions> {}

export interface ScanOptions<Output extends DType = DType>
  extends RaggedOptions, AccumulateOptions<Output> {
  /** The axis of steps; by default, 0. The state has the input's shape without it. */
  axis?: number;
  /** Start from the last step. Each output stays at its own step's position. */
  reverse?: boolean;
  /** Write the outputs in the opposite order along the axis. */
  flipOutput?: boolean;
}

export interface ReduceOptions<Output extends DType = DType> extends AccumulateOptions<Output> {
  /** None means every axis, unless `noopWithEmptyAxes` is set. */
  axes?: readonly number[];
  /** Keep each reduced axis, with extent 1. By default, true. */
  keepdims?: boolean;
  /** With no axes, reduce each element on its own: `reduceSumSquare` still squares. */
  noopWithEmptyAxes?: boolean;
}

export interface PositionOptions extends Pick<CommonOptions, 'device'> {
  /** By default, 0. */
  axis?: number;
  /** Keep the axis, with extent 1. By default, true. */
  keepdims?: boolean;
  /** Of equal elements, give the last and not the first. */
  selectLastIndex?: boolean;
}

export interface SegmentOptions<Output extends DType = DType, Positions extends boolean = boolean>
  extends AccumulateOptions<Output>, PositionsOption<Positions> {
  /** By default, 0. */
  axis?: number;
}

export interface ScatterNdOptions extends CommonOptions {
  /** By default, "none". */
  reduction?: Reduction;
  /** A promise that no two updates share a destination. If false, the result is unspecified. */
  uniqueIndices?: boolean;
}

export interface ScatterElementsOptions extends ScatterNdOptions {
  /** By default, 0. */
  axis?: number;
}
