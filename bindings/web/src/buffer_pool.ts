import { roundUp, type Context } from './context.ts';
import { UpsweepError } from './error.ts';

const mostIdle = 256;
const mostIdleBytes = 256 * 2 ** 20;

/** Eight classes for each power of two: similar sizes share buffers, and waste at most an eighth. */
function sizeClass(bytes: number): number {
  const size = Math.max(bytes, 1);
  return roundUp(size, Math.max(256, 2 ** Math.floor(Math.log2(size)) / 8));
}

/**
 * Reuses buffers, since a browser clears each new one. One may be handed out again while work on it
 * is still queued, because the queue runs in order.
 */
export class BufferPool {
  readonly #context: Context;
  readonly #usage: number;
  /** The most recently used is last. */
  readonly #idle: GPUBuffer[] = [];
  #idleBytes = 0;

  constructor(context: Context, usage: number) {
    this.#context = context;
    this.#usage = usage;
  }

  /** A buffer of at least each size, with unspecified contents. */
  async lease(sizes: readonly number[]): Promise<GPUBuffer[]> {
    const buffers: GPUBuffer[] = [];
    try {
      for (const bytes of sizes) {
        const size = Math.min(sizeClass(bytes), this.#context.device.limits.maxBufferSize);
        const found = this.#idle.findLastIndex((buffer) => buffer.size === size);
        buffers.push(found < 0 ? await this.#create(size) : this.#take(found));
      }
    } catch (error) {
      for (const buffer of buffers) buffer.destroy();
      throw error;
    }
    return buffers;
  }

  giveBack(buffers: readonly GPUBuffer[]): void {
    for (const buffer of buffers) {
      this.#idle.push(buffer);
      this.#idleBytes += buffer.size;
    }
    while (this.#idle.length > mostIdle || this.#idleBytes > mostIdleBytes) this.#take(0).destroy();
    if (this.#context.ended) this.clear();
  }

  clear(): void {
    while (this.#idle.length > 0) this.#take(0).destroy();
  }

  #take(position: number): GPUBuffer {
    const [buffer] = this.#idle.splice(position, 1);
    this.#idleBytes -= buffer.size;
    return buffer;
  }

  async #create(size: number): Promise<GPUBuffer> {
    const { device } = this.#context;
    try {
      return await this.#context.guarded(() => device.createBuffer({ size, usage: this.#usage }));
    } catch (error) {
      if (!(error instanceof UpsweepError) || error.code !== 'out_of_memory') throw error;
      if (this.#idle.length === 0) {
        throw new UpsweepError(error.code, `the GPU has no room for ${size} more bytes`);
      }
      this.clear();
      await device.queue.onSubmittedWorkDone();
      return this.#create(size);
    }
  }
}
