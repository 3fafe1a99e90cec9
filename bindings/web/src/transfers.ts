// Copies between host memory and slices of buffers, which lie end to end in the host's bytes.

import { BufferPool } from './buffer_pool.ts';
import { mapModeRead, roundUp, Usage, type Context, type Slice } from './context.ts';
import { messageOf, UpsweepError } from './error.ts';

/** Browsers pass each transfer through shared memory of its size. */
const stageBytes = 16 * 2 ** 20;

function* pieces(slices: readonly Slice[]): Generator<Slice & { start: number }> {
  let start = 0;
  for (const { buffer, offset, size } of slices) {
    for (let done = 0; done < size; done += stageBytes) {
      const piece = Math.min(stageBytes, size - done);
      yield { buffer, offset: offset + done, size: piece, start };
      start += piece;
    }
  }
}

export class Transfers {
  readonly staging: BufferPool;
  readonly #context: Context;

  constructor(context: Context) {
    this.#context = context;
    this.staging = new BufferPool(context, Usage.mapRead | Usage.copyDestination);
  }

  upload(to: readonly Slice[], from: Uint8Array): Promise<void> {
    const { queue } = this.#context.device;
    return this.#context.guarded(() => {
      for (const { buffer, offset, size, start } of pieces(to)) {
        const whole = size - (size % 4);
        if (whole > 0) queue.writeBuffer(buffer, offset, from.subarray(start, start + whole));
        if (whole === size) continue;
        const lastWord = new Uint8Array(4);
        lastWord.set(from.subarray(start + whole, start + size));
        queue.writeBuffer(buffer, offset + whole, lastWord);
      }
    });
  }

  async download(to: Uint8Array, from: readonly Slice[]): Promise<void> {
    // One piece crosses the bus while the one before is copied out.
    let previous: Promise<void> | undefined;
    for (const piece of pieces(from)) {
      const current = this.#fetch(to.subarray(piece.start, piece.start + piece.size), piece);
      current.catch(() => undefined); // It is awaited below, unless an earlier piece fails too.
      await previous;
      previous = current;
    }
    await previous;
  }

  async #fetch(to: Uint8Array, { buffer, offset, size }: Slice): Promise<void> {
    const padded = roundUp(size, 4);
    const [stage] = await this.staging.lease([padded]);
    await this.#context.submit((encoder) => {
      encoder.copyBufferToBuffer(buffer, offset, stage, 0, padded);
    });
    try {
      await stage.mapAsync(mapModeRead, 0, padded);
    } catch (error) {
      // The buffer is ours alone, so only the loss of the device can stop it from being mapped.
      this.#context.check();
      throw new UpsweepError('device_lost', `the WebGPU device was lost: ${messageOf(error)}`);
    }
    to.set(new Uint8Array(stage.getMappedRange(0, padded), 0, size));
    stage.unmap();
    this.staging.giveBack([stage]);
  }
}
