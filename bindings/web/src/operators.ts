// The public operators. Their rules, kernels and errors are those of the C++ library.

import { run, type Operand, type Tensor } from './call.ts';
import type { GpuTensor } from './gpu_tensor.ts';
import type { DType, HostTensor, TypedArray } from './host_tensor.ts';
import type {
  CumulativeExtremumOptions,
  CumulativeOptions,
  PositionOptions,
  ReduceOptions,
  ScanOptions,
  ScatterElementsOptions,
  ScatterNdOptions,
  SegmentOptions,
  SegmentReduction,
} from './options.ts';

type DataOf<T> =
  T extends GpuTensor<infer Data> ? Data : T extends HostTensor<infer Data> ? Data : never;

interface OutputArrays {
  float32: Float32Array<ArrayBuffer>;
  int8: Int8Array<ArrayBuffer>;
  int16: Int16Array<ArrayBuffer>;
  int32: Int32Array<ArrayBuffer>;
  int64: BigInt64Array<ArrayBuffer>;
  uint8: Uint8Array<ArrayBuffer>;
  uint16: Uint16Array<ArrayBuffer>;
  uint32: Uint32Array<ArrayBuffer>;
  uint64: BigUint64Array<ArrayBuffer>;
}

/**
 * What a sum or product of `X` gives by default. An unsigned array may also hold bool or 16-bit
 * floats, and the result is then known only if the `dtype` is.
 */
type Widened<X, Data = DataOf<X>> = Data extends Int8Array | Int16Array
  ? OutputArrays['int64']
  : Data extends Uint8Array | Uint8ClampedArray | Uint16Array
    ? X extends { dtype: 'float16' | 'bfloat16' }
      ? Data
      : X extends { dtype: 'bool' }
        ? OutputArrays['int64']
        : 'dtype' extends keyof X
          ? OutputArrays['uint64'] | (Data extends Uint16Array ? Data : OutputArrays['int64'])
          : OutputArrays['uint64']
    : Data;

type OutputData<Usual, Output> = [Output] extends [never]
  ? Usual
  : Output extends keyof OutputArrays
    ? OutputArrays[Output]
    : Usual;

type Placed<Data extends TypedArray, Inputs> = Inputs extends [infer First, ...infer Rest]
  ? First extends GpuTensor
    ? GpuTensor<Data>
    : Placed<Data, Rest>
  : Required<HostTensor<Data>>;

/** A GpuTensor if any input is one, and otherwise a HostTensor. Its array is like the first's. */
type Result<Inputs extends Operand[], Output = never> = Placed<
  OutputData<DataOf<Inputs[0]>, Output>,
  Inputs
>;

type WideningResult<X extends Tensor, Output> = Placed<OutputData<Widened<X>, Output>, [X]>;

export interface ScanResult<T> {
  finalState: T;
  scanOutput: T;
}

/** Minima or maxima, and where each lies along the axis. */
export interface Extrema<Values, Positions> {
  values: Values;
  positions: Positions;
}

type WithPositions<Values, Inputs, Positions extends boolean> = Positions extends true
  ? Extrema<Values, Placed<OutputArrays['int64'], Inputs>>
  : Values;

async function extrema<T>(op: string, inputs: Operand[], options?: object): Promise<T> {
  const { outputs } = await run(op, inputs, options);
  return (outputs.length > 1 ? { values: outputs[0], positions: outputs[1] } : outputs[0]) as T;
}

async function single<T>(op: string, inputs: Operand[], options?: object): Promise<T> {
  return (await run(op, inputs, options)).outputs[0] as T;
}

async function stateful<T>(
  op: string,
  inputs: Operand[],
  options?: object,
): Promise<ScanResult<T>> {
  const [finalState, scanOutput] = (await run(op, inputs, options)).outputs as T[];
  return { finalState, scanOutput };
}

type Cumulative = <X extends Tensor, Output extends DType = never>(
  x: X,
  options?: CumulativeOptions<Output>,
) => Promise<WideningResult<X, Output>>;

type CumulativeExtremum = <X extends Tensor, Positions extends boolean = false>(
  x: X,
  options?: CumulativeExtremumOptions<Positions>,
) => Promise<WithPositions<Result<[X]>, [X], Positions>>;

type Position = <X extends Tensor>(
  x: X,
  options?: PositionOptions,
) => Promise<Result<[X], 'int64'>>;

type WideningReduce = <X extends Tensor, Output extends DType = never>(
  x: X,
  options?: ReduceOptions<Output>,
) => Promise<WideningResult<X, Output>>;

type Reduce = <X extends Tensor, Output extends DType = never>(
  x: X,
  options?: ReduceOptions<Output>,
) => Promise<Result<[X], Output>>;

type Scatter<Options> = <Data extends Tensor, Indices extends Tensor, Updates extends Operand>(
  data: Data,
  indices: Indices,
  updates: Updates,
  options?: Options,
) => Promise<Result<[Data, Indices, Updates]>>;

/** ONNX CumSum. */
export const cumsum: Cumulative = (x, options) => single('CumSum', [x], options);

/** ONNX CumProd. */
export const cumprod: Cumulative = (x, options) => single('CumProd', [x], options);

/** ONNX LogCumSumExp, for floats. */
export const logcumsumexp: Cumulative = (x, options) => single('LogCumSumExp', [x], options);

/** The running maximum. A NaN wins, and of equal elements, the one met last gives the position. */
export const cummax: CumulativeExtremum = (x, options) => extrema('CumMax', [x], options);

/** The running minimum; see `cummax`. */
export const cummin: CumulativeExtremum = (x, options) => extrema('CumMin', [x], options);

/** ONNX Scan whose body is `state += step`. */
export function scan<State extends Operand, X extends Tensor, Output extends DType = never>(
  initialState: State,
  scanInput: X,
  options?: ScanOptions<Output>,
): Promise<ScanResult<Result<[X, State], Output>>> {
  return stateful('Scan', [initialState, scanInput], options);
}

/** The recurrence `state = a * state + b`, for floats; `a` broadcasts to the shape of `b`. */
export function linearScan<
  State extends Operand,
  A extends Operand,
  B extends Tensor,
  Output extends DType = never,
>(
  initialState: State,
  a: A,
  b: B,
  options?: ScanOptions<Output>,
): Promise<ScanResult<Result<[B, A, State], Output>>> {
  return stateful('LinearScan', [initialState, a, b], options);
}

/** ONNX ScatterElements. */
export const scatterElements: Scatter<ScatterElementsOptions> = (data, indices, updates, options) =>
  single('ScatterElements', [data, indices, updates], options);

/** ONNX ScatterND. */
export const scatterNd: Scatter<ScatterNdOptions> = (data, indices, updates, options) =>
  single('ScatterND', [data, indices, updates], options);

// The ONNX reductions. An integer result is exact, then clamped once to its type.

export const reduceSum: WideningReduce = (x, options) => single('ReduceSum', [x], options);
export const reduceProd: WideningReduce = (x, options) => single('ReduceProd', [x], options);
export const reduceMin: Reduce = (x, options) => single('ReduceMin', [x], options);
export const reduceMax: Reduce = (x, options) => single('ReduceMax', [x], options);
export const reduceMean: Reduce = (x, options) => single('ReduceMean', [x], options);
export const reduceL1: WideningReduce = (x, options) => single('ReduceL1', [x], options);
export const reduceL2: Reduce = (x, options) => single('ReduceL2', [x], options);
export const reduceSumSquare: WideningReduce = (x, options) =>
  single('ReduceSumSquare', [x], options);
export const reduceLogSum: Reduce = (x, options) => single('ReduceLogSum', [x], options);
export const reduceLogSumExp: Reduce = (x, options) => single('ReduceLogSumExp', [x], options);

/** ONNX ArgMax. A NaN wins. */
export const argmax: Position = (x, options) => single('ArgMax', [x], options);

/** ONNX ArgMin. A NaN wins. */
export const argmin: Position = (x, options) => single('ArgMin', [x], options);

/** Reduces each segment of the axis, from `offsets[i]` to before `offsets[i + 1]`. */
export function segmentReduce<
  X extends Tensor,
  Offsets extends Tensor,
  Reduction extends SegmentReduction,
  Output extends DType = never,
  Positions extends boolean = false,
>(
  x: X,
  offsets: Offsets,
  reduction: Reduction,
  options?: SegmentOptions<Output, Positions>,
): Promise<
  WithPositions<
    Placed<
      OutputData<Reduction extends 'sum' | 'prod' ? Widened<X> : DataOf<X>, Output>,
      [X, Offsets]
    >,
    [X, Offsets],
    Positions
  >
> {
  return extrema('SegmentReduce', [x, offsets], { ...options, reduction });
}
