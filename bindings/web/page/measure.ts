// Checks and times one workload, or the copy that it is compared with.

import { settingsOf } from '../src/call.ts';
import type { Operands, Runner } from '../src/runner.ts';
import type { Checker, ModuleTensor, Prepared } from './checker.ts';
import type { Copy, WorkloadResult } from './messages.ts';
import { clockOf, medianSeconds } from './stopwatch.ts';

function release(operands: Operands): void {
  for (const storage of new Set(Object.values(operands))) storage.release();
}

export async function measureCopy(runner: Runner, bytes: number): Promise<Copy> {
  const operands: Operands = [];
  // Some GPUs compress memory that holds only zeros.
  const noise = new Uint32Array(bytes / 4).map((_, i) => Math.imul(i ^ (i >>> 7), 0x9e3779b1));
  operands[runner.tables.inputRole] = await runner.upload(new Uint8Array(noise.buffer));
  operands[runner.tables.outputRole] = await runner.allocate(bytes);
  const seconds = await medianSeconds(runner, await runner.copyProgram(bytes), operands);
  release(operands);
  return { bytes, bytes_per_second: (2 * bytes) / seconds, clock: clockOf(runner) };
}

/** Fills in `result` as far as it gets. A wrong answer is not timed. */
export async function measureWorkload(
  runner: Runner,
  checker: Checker,
  workload: Prepared,
  copy: Copy,
  result: WorkloadResult,
): Promise<void> {
  const { op, inputs, outputs, inPlace } = workload;
  const { inputRole, outputRole } = runner.tables;
  const ports = runner.tables.operators[op];
  const written = ports.outputs.slice(0, outputs.length);
  const { dtype, shape } = inputs.reduce((a, b) => (b.bytes >= a.bytes ? b : a));
  result.call = `${op} ${dtype} [${shape.join(', ')}]`;
  result.bytes = workload.bytesMoved;

  const call = { op, inputs, settings: settingsOf(workload.options), inPlace };
  const program = await runner.programFor(call);
  result.variant = program.plan.variant;
  const bytesAt = (tensor: ModuleTensor): Uint8Array => checker.view(tensor.address, tensor.bytes);
  const operands: Operands = [];
  try {
    for (const [i, { role }] of ports.inputs.slice(0, inputs.length).entries()) {
      operands[role] = await runner.upload(bytesAt(inputs[i]));
    }
    // The outputs start as garbage, since a reused buffer may hold the right answer already.
    for (const [i, { role }] of written.entries()) {
      const replaces = inPlace && role === outputRole;
      operands[role] = replaces ? operands[inputRole] : await runner.upload(bytesAt(outputs[i]));
    }
    const status = await runner.run(program, operands);
    if (status) await runner.checkOf(call, status).raiseIfFailed(runner.transfers);
    for (const [i, { role }] of written.entries()) {
      await runner.read(bytesAt(outputs[i]), operands[role]);
    }
    result.error = checker.call('workloadFault', {}) || null;
    if (result.error !== null) return;
    result.microseconds = 1e6 * (await medianSeconds(runner, program, operands));
    result.floor_microseconds = (1e6 * result.bytes) / copy.bytes_per_second;
  } finally {
    release(operands);
  }
}
