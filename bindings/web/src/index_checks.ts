// The device's verdicts on scatters' indices, which the host reads only when it must.

import type { Slice } from './context.ts';
import type { Transfers } from './transfers.ts';

/** A chain of this many unread scatters waits once for their verdicts, to bound what it holds. */
const mostUnread = 256;

export class IndexCheck {
  /** Whether an index was bad; undefined until the verdict has been read. */
  failed: boolean | undefined;
  readonly #status: Slice;
  readonly #raise: (status: number[]) => never;
  #reading: Promise<Uint32Array> | undefined;

  constructor(status: Slice, raise: (status: number[]) => never) {
    this.#status = status;
    this.#raise = raise;
  }

  async read(transfers: Transfers): Promise<Uint32Array> {
    const fetch = async (): Promise<Uint32Array> => {
      const bytes = new Uint8Array(this.#status.size);
      await transfers.download(bytes, [this.#status]);
      this.#status.buffer.destroy();
      return new Uint32Array(bytes.buffer);
    };
    const status = await (this.#reading ??= fetch());
    this.failed = status[0] !== 0;
    return status;
  }

  async raiseIfFailed(transfers: Transfers): Promise<void> {
    const status = await this.read(transfers);
    if (this.failed) this.#raise([...status]);
  }
}

/** Waits for the verdicts, and keeps the earliest failure: no later one can ever be reported. */
export async function resolve(
  checks: readonly IndexCheck[],
  transfers: Transfers,
): Promise<IndexCheck[]> {
  await Promise.all(checks.map((check) => check.read(transfers)));
  return checks.filter((check) => check.failed).slice(0, 1);
}

/** What a result must carry, given the checks of all that it was computed from. */
export async function inherit(
  checks: readonly IndexCheck[],
  transfers: Transfers,
): Promise<IndexCheck[]> {
  const open = [...new Set(checks)].filter((check) => check.failed !== false);
  return open.length > mostUnread ? resolve(open, transfers) : open;
}
