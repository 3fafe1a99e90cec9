// Loads a module built from cpp/, and calls it. The other side is cpp/exchange.hpp.

import { UpsweepError, type ErrorCode } from './error.ts';

/** WASI's ENOSYS. */
const notImplemented = 52;

interface Exports {
  memory: WebAssembly.Memory;
  _initialize(): void;
  reserve(bytes: number): number;
  exchange(): number;
}

type Reply = { value: unknown } | { code: ErrorCode; message: string };

/** For each call of a module, the types of its request and its reply. */
type Calls<Self> = { [Name in keyof Self]: { request: object; reply: unknown } };

export class WasmModule<Table extends Calls<Table>> {
  readonly #exports: Exports;

  private constructor(exports: Exports) {
    this.#exports = exports;
  }

  static async load<Table extends Calls<Table>>(bytes: BufferSource): Promise<WasmModule<Table>> {
    const compiled = await WebAssembly.compile(bytes);
    // The C++ library imports files, clocks and an environment. The modules use none of them.
    const imports: WebAssembly.Imports = {};
    for (const { module, name } of WebAssembly.Module.imports(compiled)) {
      (imports[module] ??= {})[name] = () => notImplemented;
    }
    const instance = await WebAssembly.instantiate(compiled, imports);
    const exports = instance.exports as unknown as Exports;
    exports._initialize();
    return new WasmModule(exports);
  }

  /** Part of the module's memory, valid until the next call. */
  view(address: number, bytes?: number): Uint8Array<ArrayBuffer> {
    return new Uint8Array(this.#exports.memory.buffer, address >>> 0, bytes);
  }

  call<Name extends keyof Table>(
    call: Name,
    request: Table[Name]['request'],
    bytes: Uint8Array = new Uint8Array(),
  ): Table[Name]['reply'] {
    const text = new TextEncoder().encode(JSON.stringify({ ...request, call }));
    const inbox = this.view(this.#exports.reserve(text.length + 1 + bytes.length));
    inbox.set(text);
    inbox.set(bytes, text.length + 1);
    const outbox = this.view(this.#exports.exchange());
    const reply = JSON.parse(
      new TextDecoder().decode(outbox.subarray(0, outbox.indexOf(0))),
    ) as Reply;
    if ('code' in reply) throw new UpsweepError(reply.code, reply.message);
    return reply.value;
  }
}
