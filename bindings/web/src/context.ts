// A GPUDevice, with its errors turned into ours.

import { UpsweepError } from './error.ts';

/** WebGPU's flags, which Node has as globals only if the program puts them there. */
export const Usage = {
  mapRead: 0x1,
  copySource: 0x4,
  copyDestination: 0x8,
  uniform: 0x40,
  storage: 0x80,
  indirect: 0x100,
  queryResolve: 0x200,
} as const;
export const computeStage = 0x4;
export const mapModeRead = 0x1;

export function roundUp(value: number, multiple: number): number {
  return Math.ceil(value / multiple) * multiple;
}

/** The part of a buffer that a dispatch or a copy uses. */
export interface Slice {
  buffer: GPUBuffer;
  offset: number;
  size: number;
}

export class Context {
  readonly device: GPUDevice;
  #ended: string | undefined;

  constructor(device: GPUDevice) {
    this.device = device;
    void device.lost.then(({ message }) => {
      this.end(`the WebGPU device was lost: ${message}`);
    });
  }

  get ended(): boolean {
    return this.#ended !== undefined;
  }

  /** From now on, all work fails with `reason`. */
  end(reason: string): void {
    this.#ended ??= reason;
  }

  check(): void {
    if (this.#ended !== undefined) throw new UpsweepError('device_lost', this.#ended);
  }

  /** Throws what WebGPU has to say of the calls in `work`. It does not wait for the queue. */
  async guarded<T>(work: () => T): Promise<T> {
    this.check();
    const filters = ['internal', 'validation', 'out-of-memory'] as const;
    for (const filter of filters) this.device.pushErrorScope(filter);
    let result: T;
    let errors: Promise<GPUError | null>[];
    try {
      result = work();
    } finally {
      errors = filters.map(() => this.device.popErrorScope().catch(() => null));
    }
    const [memory, ...others] = await Promise.all(errors);
    this.check();
    // A buffer that could not be made also fails the validation of whatever uses it.
    const error = memory ?? others.find((other) => other !== null);
    if (error)
      throw new UpsweepError(memory ? 'out_of_memory' : 'internal', `WebGPU: ${error.message}`);
    return result;
  }

  submit(record: (encoder: GPUCommandEncoder) => void): Promise<void> {
    return this.guarded(() => {
      const encoder = this.device.createCommandEncoder();
      record(encoder);
      this.device.queue.submit([encoder.finish()]);
    });
  }
}
