import type { Device } from './device.ts';
import { refuse } from './error.ts';
import { allocateHost, bytesOf, viewAs } from './host_tensor.ts';
import type { ArrayKind, DType, HostTensor, StridedTensor, TypedArray } from './host_tensor.ts';
import type { SizedSpec } from './planner.ts';
import type { Storage } from './storage.ts';

/** A tensor that lives on a GPU. `Data` is the kind of array that it is read into. */
export interface GpuTensor<Data extends TypedArray = TypedArray> {
  readonly device: Device;
  readonly dtype: DType;
  readonly shape: readonly number[];
  /** Only if it was uploaded or wrapped with strides. An operator's result is always row-major. */
  readonly strides?: readonly number[];
  /**
   * Where the elements lie, in order, for your own shaders and copies: one part, unless the tensor
   * is larger than the device can bind. Valid until `destroy`.
   */
  readonly parts: readonly { buffer: GPUBuffer; offset: number; size: number }[];
  /** Waits for the tensor and copies it. A bad index or offset that led to it is thrown here. */
  read(): Promise<Required<HostTensor<Data>> & StridedTensor<Data>>;
  /** Frees its memory once the calls that already use it are queued. */
  destroy(): void;
}

export class Resident<Data extends TypedArray = TypedArray> implements GpuTensor<Data> {
  readonly device: Device;
  readonly dtype: DType;
  readonly shape: readonly number[];
  readonly strides?: readonly number[];
  readonly kind: ArrayKind;
  readonly #bytes: number;
  #storage: Storage | undefined;

  constructor(device: Device, spec: SizedSpec, kind: ArrayKind, storage: Storage) {
    this.device = device;
    this.dtype = spec.dtype;
    this.shape = Object.freeze([...spec.shape]);
    if (spec.strides) this.strides = Object.freeze([...spec.strides]);
    this.kind = kind;
    this.#bytes = spec.bytes;
    this.#storage = storage;
  }

  get destroyed(): boolean {
    return this.#storage === undefined;
  }

  get storage(): Storage {
    return this.#storage ?? refuse('the tensor was destroyed');
  }

  get parts(): GpuTensor['parts'] {
    return this.storage.chunks.map((chunk) => ({ ...chunk }));
  }

  async read(): Promise<Required<HostTensor<Data>> & StridedTensor<Data>> {
    const storage = this.storage.retain();
    try {
      const data = viewAs(this.kind, allocateHost(this.#bytes)) as Data;
      await this.device.runner.read(bytesOf(data), storage);
      const strides = this.strides ? { strides: [...this.strides] } : {};
      return { data, shape: [...this.shape], dtype: this.dtype, ...strides };
    } finally {
      storage.release();
    }
  }

  destroy(): void {
    this.#storage?.release();
    this.#storage = undefined;
  }
}
