// Tensors in typed arrays.

import { refuse, UpsweepError } from './error.ts';

export type DType =
  | 'float16'
  | 'bfloat16'
  | 'float32'
  | 'float64'
  | 'int8'
  | 'int16'
  | 'int32'
  | 'int64'
  | 'uint8'
  | 'uint16'
  | 'uint32'
  | 'uint64'
  | 'bool';

/** Float16Array, for programs whose `lib` has it. */
type HalfArray = typeof globalThis extends { Float16Array: { prototype: infer A } } ? A : never;

export type TypedArray =
  | HalfArray
  | Float32Array
  | Float64Array
  | Int8Array
  | Int16Array
  | Int32Array
  | BigInt64Array
  | Uint8Array
  | Uint8ClampedArray
  | Uint16Array
  | Uint32Array
  | BigUint64Array;

/** A dense, row-major tensor in host memory. */
export interface HostTensor<Data extends TypedArray = TypedArray> {
  readonly data: Data;
  readonly shape: readonly number[];
  /**
   * By default, the array's own type. Give it for `float16` or `bfloat16` bits in a Uint16Array,
   * and for `bool` in a Uint8Array.
   */
  readonly dtype?: DType;
}

/** A tensor in host memory that may be transposed, sliced or broadcast. */
export interface StridedTensor<Data extends TypedArray = TypedArray> extends HostTensor<Data> {
  /** How many elements lie between neighbours along each axis. None may be negative. */
  readonly strides?: readonly number[];
}

/** The types that each kind of array can hold, its own first. A type's usual array comes first. */
const holds = {
  Float32Array: ['float32'],
  Float64Array: ['float64'],
  Int8Array: ['int8'],
  Int16Array: ['int16'],
  Int32Array: ['int32'],
  BigInt64Array: ['int64'],
  Uint8Array: ['uint8', 'bool'],
  Uint16Array: ['uint16', 'float16', 'bfloat16'],
  Uint32Array: ['uint32'],
  BigUint64Array: ['uint64'],
  Float16Array: ['float16'],
  Uint8ClampedArray: ['uint8', 'bool'],
} satisfies Record<string, DType[]> as Record<string, DType[] | undefined>;

/** The name of a typed array's class, such as "Float32Array". */
export type ArrayKind = string;

export function usualKind(dtype: DType): ArrayKind {
  return Object.keys(holds).find((kind) => holds[kind]?.includes(dtype)) ?? 'Uint8Array';
}

function kindOf(value: unknown): ArrayKind {
  // Unlike instanceof, this also knows an array from another frame.
  return Object.prototype.toString.call(value).slice('[object '.length, -1);
}

function checkIntegers(name: string, items: string, list: unknown): readonly number[] {
  if (!Array.isArray(list)) refuse(`${name} is ${kindOf(list)}, but must be an array of numbers`);
  for (const item of list) {
    if (!Number.isSafeInteger(item)) {
      const given = typeof item === 'number' ? String(item) : `a ${kindOf(item)}`;
      refuse(`${name} has ${given}, but its ${items} must be whole numbers`);
    }
  }
  return list as number[];
}

export interface Layout {
  shape: readonly number[];
  strides?: readonly number[];
}

export function checkLayout({ shape, strides }: Partial<Layout>): Layout {
  return {
    shape: checkIntegers('shape', 'extents', shape),
    strides: strides === undefined ? undefined : checkIntegers('strides', 'items', strides),
  };
}

/** Checks what the types cannot promise of a caller in JavaScript. The planner checks the rest. */
export function inspect(tensor: StridedTensor): Layout & {
  dtype: DType;
  count: number;
  kind: ArrayKind;
} {
  if (!('data' in Object(tensor))) {
    refuse(`got ${kindOf(tensor)}, but a tensor is {data, shape} or a GpuTensor`);
  }
  const kind = kindOf(tensor.data);
  const types = holds[kind];
  if (!types) refuse(`data is ${kind}, but must be a typed array, such as a Float32Array`);
  const dtype = tensor.dtype ?? types[0];
  if (!types.includes(dtype))
    refuse(`dtype is ${dtype}, but a ${kind} holds ${types.join(' or ')}`);
  return { dtype, ...checkLayout(tensor), count: tensor.data.length, kind };
}

export function bytesOf(data: TypedArray): Uint8Array {
  return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
}

export function viewAs(kind: ArrayKind, bytes: Uint8Array): TypedArray {
  const make = Reflect.get(globalThis, kind) as Uint8ArrayConstructor;
  return new make(bytes.buffer, bytes.byteOffset, bytes.length / make.BYTES_PER_ELEMENT);
}

export function allocateHost(bytes: number): Uint8Array {
  try {
    return new Uint8Array(bytes);
  } catch {
    throw new UpsweepError('out_of_memory', `cannot allocate ${bytes} bytes of host memory`);
  }
}
