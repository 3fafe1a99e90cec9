// Times programs whose operands are already on the device, as `upsweep bench` does.

import { Usage } from '../src/context.ts';
import type { Program } from '../src/program.ts';
import type { Operands, Runner } from '../src/runner.ts';
import type { Copy } from './messages.ts';

/** An idle GPU runs at about half speed, and takes this long to recover. */
const warmUpSeconds = 0.05;
/** Browsers round their clocks to a tenth of a millisecond. */
const batchSeconds = 0.02;
const mostRepeats = 500;

export function clockOf(runner: Runner): Copy['clock'] {
  return runner.context.device.features.has('timestamp-query') ? 'timestamp-query' : 'wall';
}

async function batch(
  runner: Runner,
  program: Program,
  operands: Operands,
  repeats: number,
): Promise<number> {
  const { device } = runner.context;
  if (clockOf(runner) === 'wall') {
    await device.queue.onSubmittedWorkDone();
    const start = performance.now();
    await runner.run(program, operands, { repeats });
    await device.queue.onSubmittedWorkDone();
    return (performance.now() - start) / 1e3;
  }
  const ticks = new BigUint64Array(2);
  const size = ticks.byteLength;
  const querySet = device.createQuerySet({ type: 'timestamp', count: 2 });
  const buffer = device.createBuffer({ size, usage: Usage.queryResolve | Usage.copySource });
  const timestampWrites = { querySet, beginningOfPassWriteIndex: 0, endOfPassWriteIndex: 1 };
  await runner.run(program, operands, { repeats, timestampWrites });
  await runner.context.submit((encoder) => {
    encoder.resolveQuerySet(querySet, 0, 2, buffer, 0);
  });
  await runner.transfers.download(new Uint8Array(ticks.buffer), [{ buffer, offset: 0, size }]);
  querySet.destroy();
  buffer.destroy();
  return Number(ticks[1] - ticks[0]) / 1e9;
}

/** The median time of one run. */
export async function medianSeconds(
  runner: Runner,
  program: Program,
  operands: Operands,
): Promise<number> {
  let each = await batch(runner, program, operands, 1);
  const sample = async (): Promise<number> => {
    const repeats = Math.ceil(Math.min(batchSeconds / Math.max(each, 1e-9), mostRepeats));
    return (each = (await batch(runner, program, operands, repeats)) / repeats);
  };
  const warm = performance.now() + 1e3 * warmUpSeconds;
  while (each < warmUpSeconds && performance.now() < warm) await sample();

  const count = each < 0.1 ? 5 : each < 1 ? 3 : 1;
  const samples: number[] = [];
  while (samples.length < count) samples.push(await sample());
  return samples.sort((a, b) => a - b)[(count - 1) / 2];
}
