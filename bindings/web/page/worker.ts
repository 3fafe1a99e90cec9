// Runs one job, away from the page's thread: the reference takes seconds on a large tensor.

import { run } from '../src/call.ts';
import { Device } from '../src/device.ts';
import { messageOf, UpsweepError } from '../src/error.ts';
import { bytesOf, type HostTensor } from '../src/host_tensor.ts';
import { builtInCases, builtInWorkloads } from './built_in.ts';
import { loadChecker, tensorAt, type Checker, type Prepared } from './checker.ts';
import { measureCopy, measureWorkload } from './measure.ts';
import type { CaseResult, Job, Report, WorkloadResult } from './messages.ts';
import { readFile } from './read_files.ts';

interface Entry {
  id: number;
  file: string;
  name: string;
}

function report(message: Report): void {
  postMessage(message);
}

async function readEntries(checker: Checker, job: Job): Promise<Entry[]> {
  const builtIn = job.kind === 'workloads' ? builtInWorkloads(job.bytes) : builtInCases();
  const entries: Entry[] = [];
  for (const source of job.files.length > 0 ? job.files : builtIn) {
    const file = source.name;
    try {
      const { cases, inferred } = await readFile(checker, source, job);
      if (inferred) report({ kind: 'note', text: `${file}: has no "op"; taken as ${inferred}` });
      for (const { id, name } of cases) entries.push({ id, name, file });
    } catch (error) {
      report({ kind: 'unreadable', result: { file, error: messageOf(error) } });
    }
  }
  return entries;
}

/** Whether the case asks for what WebGPU lacks, or has an index that the reference refuses too. */
function isFaultOfCase(checker: Checker, error: unknown): boolean {
  if (!(error instanceof UpsweepError)) return false;
  if (error.code !== 'index_out_of_range') return error.code === 'unsupported';
  try {
    checker.call('workloadFault', {});
    return false;
  } catch {
    return true;
  }
}

/**
 * Runs `work` on a case, and makes any error the result's. Resolves to false, having reported why,
 * if the case itself is at fault: only the GPU's mistakes count as failures.
 */
async function attempt(
  checker: Checker,
  { id, file, name }: Entry,
  result: CaseResult,
  work: (prepared: Prepared) => Promise<void>,
): Promise<boolean> {
  let prepared;
  try {
    prepared = checker.call('prepare', { id });
    await work(prepared);
  } catch (error) {
    if (error instanceof UpsweepError && error.code === 'device_lost') throw error;
    result.error = messageOf(error);
    if (!prepared || isFaultOfCase(checker, error)) {
      report({ kind: 'unreadable', result: { file, name, error: result.error } });
      return false;
    }
  }
  return true;
}

async function runCase(device: Device, checker: Checker, entry: Entry): Promise<void> {
  const result: CaseResult = { file: entry.file, name: entry.name, variant: '', error: null };
  const ran = await attempt(checker, entry, result, async ({ op, options, inputs, outputs }) => {
    const tensors = inputs.map((input) => tensorAt(checker, input));
    const answer = await run(op, tensors, { ...options, device });
    result.variant = answer.variant;
    outputs.forEach(({ address, bytes }, i) => {
      checker.view(address, bytes).set(bytesOf((answer.outputs[i] as HostTensor).data));
    });
    result.error = checker.call('caseFault', {}) || null;
  });
  if (ran) report({ kind: 'case', result });
}

async function workloadRunner(
  { runner }: Device,
  checker: Checker,
  bytes: number,
): Promise<(entry: Entry) => Promise<void>> {
  const copy = await measureCopy(runner, bytes);
  report({ kind: 'copy', result: copy });
  return async (entry) => {
    const { file, name } = entry;
    const untimed = { call: '', bytes: 0, microseconds: null, floor_microseconds: null };
    const result: WorkloadResult = { file, name, variant: '', ...untimed, error: null };
    const ran = await attempt(checker, entry, result, (prepared) =>
      measureWorkload(runner, checker, prepared, copy, result),
    );
    if (ran) report({ kind: 'workload', result });
  };
}

async function runJob(job: Job): Promise<void> {
  const checker = await loadChecker();
  const entries = await readEntries(checker, job);
  if (entries.length === 0) return;
  const device = await Device.open();
  try {
    const runEntry =
      job.kind === 'workloads'
        ? await workloadRunner(device, checker, job.bytes)
        : (entry: Entry) => runCase(device, checker, entry);
    for (const [done, entry] of entries.entries()) {
      report({ kind: 'progress', done, total: entries.length, next: entry.name });
      await runEntry(entry);
    }
  } finally {
    device.destroy();
  }
}

addEventListener('message', ({ data }: MessageEvent<Job>) => {
  runJob(data).then(
    () => {
      report({ kind: 'end', error: null });
    },
    (error: unknown) => {
      report({ kind: 'end', error: messageOf(error) });
    },
  );
});
