// Reads case and workload files, and says in plain words why one cannot be used.

import { messageOf } from '../src/error.ts';
import type { CaseFile, Checker } from './checker.ts';
import type { Job, SourceFile } from './messages.ts';

/** The command's limit. Parsing takes many times a file's size. */
const mostFileMiB = 64;

const wrongFile = {
  cases: 'is not a case file. Choose a test.json, or a .jsonc test file of ONNX Runtime Web.',
  workloads: 'is not a workload file. Choose a bench.json.',
};

/** Whether the file was meant to hold cases, so that the place of a mistake in it is of any use. */
function mentionsTensors(bytes: Uint8Array): boolean {
  // Without its zero bytes, UTF-16 spells these keys as UTF-8 does.
  const text = new TextDecoder().decode(bytes.filter((byte) => byte !== 0));
  return /"inputs"/i.test(text) && /"(shape|dims)"/i.test(text);
}

/** Throws unless the file has a case that can be run. Its other cases may have a `fault`. */
export async function readFile(
  checker: Checker,
  file: SourceFile,
  { kind, op }: Job,
): Promise<CaseFile> {
  if (file.bytes.size > mostFileMiB * 2 ** 20) {
    throw new Error(`is larger than the limit of ${mostFileMiB} MiB for a case file.`);
  }
  const bytes = new Uint8Array(await file.bytes.arrayBuffer());
  const read = (workloads: boolean): CaseFile | { error: string } => {
    try {
      const found = checker.call('read', { path: file.name, op, workloads }, bytes);
      if (found.cases.some(({ fault }) => !fault)) return found;
      const first = found.cases.at(0);
      if (!first) return { error: 'holds no cases.' };
      return { error: `has no case that can be run. ${first.name}: ${first.fault}` };
    } catch (error) {
      return { error: `cannot be read: ${messageOf(error)}` };
    }
  };

  const found = read(kind === 'workloads');
  if (!('error' in found)) return found;
  if (!mentionsTensors(bytes)) throw new Error(wrongFile[kind]);
  if (kind === 'cases' && !('error' in read(true))) {
    throw new Error('holds workloads, since its cases have no outputs. Run it under Speed.');
  }
  throw new Error(found.error);
}
