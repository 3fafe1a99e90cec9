/** Evicts the least recently used entry when it is full. An entry whose promise fails is dropped. */
export class LruCache<Value> {
  readonly #entries = new Map<string, Promise<Value>>();
  readonly #capacity: number;

  constructor(capacity: number) {
    this.#capacity = capacity;
  }

  get(key: string, make: () => Promise<Value>): Promise<Value> {
    const found = this.#entries.get(key);
    const entry = found ?? make();
    if (!found) entry.catch(() => this.#entries.delete(key));
    // A Map keeps its keys in the order of their insertion.
    this.#entries.delete(key);
    this.#entries.set(key, entry);
    for (const oldest of this.#entries.keys()) {
      if (this.#entries.size <= this.#capacity) break;
      this.#entries.delete(oldest);
    }
    return entry;
  }
}
