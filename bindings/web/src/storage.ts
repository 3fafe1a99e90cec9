import type { Slice } from './context.ts';
import type { IndexCheck } from './index_checks.ts';

/** A tensor's bytes on the device. Calls hold it too, so that its owner may let go at any time. */
export class Storage {
  readonly chunks: readonly Slice[];
  /** The scatters that the contents depend on, earliest first. */
  checks: readonly IndexCheck[] = [];
  readonly #free: () => void;
  #holders = 1;

  constructor(chunks: readonly Slice[], free: () => void) {
    this.chunks = chunks;
    this.#free = free;
  }

  hold(): this {
    ++this.#holders;
    return this;
  }

  release(): void {
    if (--this.#holders === 0) this.#free();
  }
}
