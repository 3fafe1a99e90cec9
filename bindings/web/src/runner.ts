// Runs the planner's plans on a GPUDevice, as src/backend/webgpu/runtime does natively. It knows no
// operator.

import { BufferPool } from './buffer_pool.ts';
import { Context, roundUp, Usage, type Slice } from './context.ts';
import { IndexCheck, IndexCheckLog, resolve } from './index_checks.ts';
import { loadPlanner, targetOf } from './planner.ts';
import type { Call, Plan, PlanBuffer, Planner, Tables, Target } from './planner.ts';
import { compile, Program, type Pipeline } from './program.ts';
import { LruCache } from './lru_cache.ts';
import { Storage } from './storage.ts';
import { Transfers } from './transfers.ts';

const storageUsage = Usage.storage | Usage.indirect | Usage.copySource | Usage.copyDestination;

/** Indexed by role. */
export type Operands = Storage[];

export interface Timing {
  repeats: number;
  timestampWrites?: GPUComputePassTimestampWrites;
}

export class Runner {
  readonly context: Context;
  readonly planner: Planner;
  readonly tables: Tables;
  readonly transfers: Transfers;
  readonly checkLog: IndexCheckLog;
  /** The calls that have not yet queued their work. */
  readonly #starting = new Set<Promise<unknown>>();
  readonly #target: Target;
  readonly #chunkBytes: number;
  readonly #pool: BufferPool;
  readonly #pipelines = new LruCache<Pipeline>(1024);
  readonly #programs = new LruCache<Program>(256);

  private constructor(context: Context, planner: Planner, target: Target) {
    this.context = context;
    this.planner = planner;
    this.tables = planner.call('tables', {});
    this.transfers = new Transfers(context);
    this.checkLog = new IndexCheckLog(this.transfers);
    this.#target = target;
    this.#chunkBytes = planner.call('chunkBytes', { target });
    this.#pool = new BufferPool(context, storageUsage);
  }

  static async start(device: GPUDevice, tuning: Target['tuning'] = {}): Promise<Runner> {
    const context = new Context(device);
    const runner = new Runner(context, await loadPlanner(), { ...targetOf(device), tuning });
    await runner.#probe();
    return runner;
  }

  stop(): void {
    this.context.end('the device was destroyed');
    this.#pool.clear();
    this.transfers.staging.clear();
  }

  /** Makes `synchronize` wait for a call that is still compiling or uploading. */
  async track<T>(call: Promise<T>): Promise<T> {
    this.#starting.add(call);
    try {
      return await call;
    } finally {
      this.#starting.delete(call);
    }
  }

  async synchronize(): Promise<void> {
    await Promise.allSettled(this.#starting);
    await this.context.device.queue.onSubmittedWorkDone();
    this.context.check();
    await this.checkLog.raise();
  }

  /** The bytes that a buffer must have for kernels to use `bytes` of it. */
  padded(bytes: number): number {
    return roundUp(Math.max(bytes, 1), this.tables.granule);
  }

  async allocate(bytes: number): Promise<Storage> {
    const sizes = this.#chunkSizes(bytes);
    const buffers = await this.#pool.lease(sizes.map((size) => this.padded(size)));
    const chunks = buffers.map((buffer, i) => ({ buffer, offset: 0, size: sizes[i] }));
    return new Storage(chunks, () => {
      this.#pool.giveBack(buffers);
    });
  }

  /** Uses the start of the caller's buffer, and never frees it. */
  borrow(buffer: GPUBuffer, bytes: number): Storage {
    const chunks = this.#chunkSizes(bytes).map((size, i) => {
      return { buffer, offset: i * this.#chunkBytes, size };
    });
    return new Storage(chunks, () => undefined);
  }

  async upload(bytes: Uint8Array): Promise<Storage> {
    const storage = await this.allocate(bytes.length);
    await this.transfers.upload(storage.chunks, bytes);
    return storage;
  }

  /** Throws if a scatter that led to `from` had a bad index. */
  async read(to: Uint8Array, from: Storage): Promise<void> {
    this.context.check();
    const [failures] = await Promise.all([
      resolve(from.checks, this.transfers),
      this.transfers.download(to, from.chunks),
    ]);
    for (const failure of failures) await failure.raiseIfFailed(this.transfers);
  }

  /** Throws at once for a call whose arguments are invalid. */
  programFor(call: Call): Promise<Program> {
    return this.#programs.get(JSON.stringify(call), () =>
      this.#build(this.planner.call('planCall', { ...call, target: this.#target })),
    );
  }

  copyProgram(bytes: number): Promise<Program> {
    return this.#build(this.planner.call('planCopy', { bytes, target: this.#target }));
  }

  /** Queues the program. Returns where it leaves its status, if it has one. */
  async run(program: Program, operands: Operands, timing?: Timing): Promise<Slice | undefined> {
    const { plan } = program;
    const { device } = this.context;
    const scratch = await this.#pool.lease(plan.scratch);
    let status: Slice | undefined;
    const sliceOf = ({ kind, id, chunk }: PlanBuffer): Slice => {
      if (kind === 'scratch') return { buffer: scratch[id], offset: 0, size: plan.scratch[id] };
      if (kind === 'status') {
        // Any number of tensors may come to share it, so it is left to the garbage collector.
        const size = plan.statusBytes;
        status ??= { buffer: device.createBuffer({ size, usage: storageUsage }), offset: 0, size };
        return status;
      }
      const slice = operands[id].chunks[chunk];
      return { ...slice, size: this.padded(slice.size) };
    };
    const submitted = this.context.submit((encoder) => {
      const pass = encoder.beginComputePass({ timestampWrites: timing?.timestampWrites });
      program.record(pass, sliceOf, timing?.repeats ?? 1);
      pass.end();
    });
    this.#pool.giveBack(scratch);
    await submitted;
    return status;
  }

  checkOf(call: Call, status: Slice): IndexCheck {
    return new IndexCheck(status, (words) =>
      this.planner.call('raiseStatus', { ...call, target: this.#target, status: words }),
    );
  }

  #chunkSizes(bytes: number): number[] {
    const length = Math.max(1, Math.ceil(bytes / this.#chunkBytes));
    return Array.from({ length }, (_, i) =>
      Math.min(this.#chunkBytes, bytes - i * this.#chunkBytes),
    );
  }

  /** The planner renders only its latest plan, so nothing may be awaited before that is done. */
  async #build(plan: Plan): Promise<Program> {
    const pipelines = await Promise.all(
      plan.dispatches.map((dispatch, i) =>
        this.#pipelines.get(dispatch.key, async () =>
          compile(this.context, dispatch, this.planner.call('render', { dispatch: i })),
        ),
      ),
    );
    return this.context.guarded(() => new Program(this.context.device, plan, pipelines));
  }

  async #probe(): Promise<void> {
    const program = await this.#build(this.planner.call('planProbe', { target: this.#target }));
    const word = new Uint32Array(1);
    const operands: Operands = [];
    const faults = (operands[this.tables.outputRole] = await this.allocate(word.byteLength));
    await this.run(program, operands);
    await this.read(new Uint8Array(word.buffer), faults);
    faults.release();
    this.#target.probed = word[0];
  }
}
