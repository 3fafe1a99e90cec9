// A scatter checks its indices on the device, and leaves a status there. Reading that would make
// the call wait, so it is put off until a result is read or the device is synchronized.

import type { Slice } from './context.ts';
import type { Transfers } from './transfers.ts';

/** Beyond this many unread statuses they are read, so that a list of them cannot grow for ever. */
const mostUnread = 256;

/** One scatter's status. */
export class IndexCheck {
  /** Whether an index was bad; undefined until the status has been read. */
  failed: boolean | undefined;
  /** Whether its error has been thrown. */
  reported = false;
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
    if (!this.failed) return;
    this.reported = true;
    this.#raise([...status]);
  }
}

/** Waits for the statuses, and gives the checks that failed. */
async function failures(
  checks: readonly IndexCheck[],
  transfers: Transfers,
): Promise<IndexCheck[]> {
  await Promise.all(checks.map((check) => check.read(transfers)));
  return checks.filter((check) => check.failed);
}

/** Waits for the statuses, and keeps the earliest failure, which is the one that a read reports. */
export async function resolve(
  checks: readonly IndexCheck[],
  transfers: Transfers,
): Promise<IndexCheck[]> {
  return (await failures(checks, transfers)).slice(0, 1);
}

/** The checks that a result depends on, given those of everything that it was computed from. */
export async function inherit(
  checks: readonly IndexCheck[],
  transfers: Transfers,
): Promise<IndexCheck[]> {
  const open = [...new Set(checks)].filter((check) => check.failed !== false);
  return open.length > mostUnread ? resolve(open, transfers) : open;
}

/** Every scatter of a device whose status is unread or unreported, even if its result is gone. */
export class IndexCheckLog {
  readonly #transfers: Transfers;
  #checks: IndexCheck[] = [];
  #added = 0;

  constructor(transfers: Transfers) {
    this.#transfers = transfers;
  }

  add(check: IndexCheck): void {
    this.#checks.push(check);
    // The call does not wait for this. It fails only if the device is lost, which the next use says.
    if (++this.#added % mostUnread === 0) this.#unreported().catch(() => undefined);
  }

  /** Throws the earliest unreported failure. Later ones are then reported only by a read. */
  async raise(): Promise<void> {
    const failed = await this.#unreported();
    for (const check of failed) check.reported = true;
    await failed.at(0)?.raiseIfFailed(this.#transfers);
  }

  /** Waits for the statuses, and forgets the checks that have nothing more to report. */
  async #unreported(): Promise<IndexCheck[]> {
    const failed = await failures([...this.#checks], this.#transfers);
    this.#checks = this.#checks.filter((check) => check.failed !== false && !check.reported);
    return failed.filter((check) => !check.reported);
  }
}
