import type { Slice } from './context.ts';
import type { IndexCheck } from './index_checks.ts';

/** A tensor's bytes on the device. It counts references, so a tensor may be destroyed mid-call. */
export class Storage {
  readonly chunks: readonly Slice[];
  /** The scatters that the contents depend on, earliest first. */
  checks: readonly IndexCheck[] = [];
  readonly #free: () => void;
  #references = 1;

  constructor(chunks: readonly Slice[], free: () => void) {
    this.chunks = chunks;
    this.#free = free;
  }

  retain(): this {
    ++this.#references;
    return this;
  }

  release(): void {
    if (--this.#references === 0) this.#free();
  }
}
