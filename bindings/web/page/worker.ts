// Runs one job, away from the page's thread: the reference takes seconds on a large tensor.

import { run } from '../src/call.ts';
import { Device } from '../src/device.ts';
import { messageOf, UpsweepError } from '../src/error.ts';
import { bytesOf, type HostTensor } from '../src/host_tensor.ts';
import { builtInCases, builtInWorkloads } from './built_in.ts';
import { loadChecker, tensorAt, type Checker } from './checker.ts';
import { measureCopy, measureWorkload } from './measure.ts';
import type { CaseResult, Job, Report, WorkloadResult } from './messages.ts';

/** The command's limit. Parsing takes many times a file's size. */
const mostFileMiB = 64;

interface Entry {
  id: number;
  file: string;
  name: string;
}

function report(message: Report): void {
  postMessage(message);
}

async function readEntries(checker: Checker, job: Job): Promise<Entry[]> {
  const workloads = job.kind === 'workloads';
  const builtIn = workloads ? builtInWorkloads(job.bytes) : builtInCases();
  const entries: Entry[] = [];
  for (const { name: file, bytes } of job.files.length > 0 ? job.files : builtIn) {
    try {
      if (bytes.size > mostFileMiB * 2 ** 20) {
        throw new Error(`is larger than the limit of ${mostFileMiB} MiB for a case file`);
      }
      const request = { name: file.slice(file.lastIndexOf('/') + 1), op: job.op, workloads };
      const found = checker.call('read', request, new Uint8Array(await bytes.arrayBuffer()));
      if (found.inferred)
        report({ kind: 'note', text: `${file}: has no "op"; taken as ${found.inferred}` });
      for (const entry of found.cases) entries.push({ ...entry, file });
    } catch (error) {
      report({ kind: 'unreadable', result: { file, error: messageOf(error) } });
    }
  }
  return entries;
}

/** What goes wrong is the result's error, unless it is the end of the device. */
async function attempt(result: CaseResult, work: () => Promise<void>): Promise<void> {
  try {
    await work();
  } catch (error) {
    if (error instanceof UpsweepError && error.code === 'device_lost') throw error;
    result.error = messageOf(error);
  }
}

async function runCase(device: Device, checker: Checker, { id, file, name }: Entry): Promise<void> {
  const result: CaseResult = { file, name, variant: '', error: null };
  await attempt(result, async () => {
    const { op, options, inputs, outputs } = checker.call('prepare', { id });
    const tensors = inputs.map((input) => tensorAt(checker, input));
    const answer = await run(op, tensors, { ...options, device });
    result.variant = answer.variant;
    outputs.forEach(({ address, bytes }, i) => {
      checker.view(address, bytes).set(bytesOf((answer.outputs[i] as HostTensor).data));
    });
    result.error = checker.call('caseFault', {}) || null;
  });
  report({ kind: 'case', result });
}

async function workloadRunner(
  { runner }: Device,
  checker: Checker,
  bytes: number,
): Promise<(entry: Entry) => Promise<void>> {
  const copy = await measureCopy(runner, bytes);
  report({ kind: 'copy', result: copy });
  return async ({ id, file, name }) => {
    const untimed = { call: '', bytes: 0, microseconds: null, floor_microseconds: null };
    const result: WorkloadResult = { file, name, variant: '', ...untimed, error: null };
    await attempt(result, () =>
      measureWorkload(runner, checker, checker.call('prepare', { id }), copy, result),
    );
    report({ kind: 'workload', result });
  };
}

async function runJob(job: Job): Promise<void> {
  const [device, checker] = await Promise.all([Device.open(), loadChecker()]);
  try {
    const entries = await readEntries(checker, job);
    if (entries.length === 0) throw new Error(`found no ${job.kind}`);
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
