// The command's case readers and its reference, compiled from C++: see cpp/checker.cpp.

import location from '@wasm/checker.wasm?url';

import { usualKind, viewAs, type StridedTensor } from '../src/host_tensor.ts';
import type { SizedSpec } from '../src/planner.ts';
import { WasmModule } from '../src/wasm.ts';

/** A tensor in the module's memory. */
export interface ModuleTensor extends SizedSpec {
  address: number;
}

export interface Prepared {
  op: string;
  options: object;
  inPlace: boolean;
  bytesMoved: number;
  inputs: ModuleTensor[];
  /** To be filled with the device's answers before they are checked. */
  outputs: ModuleTensor[];
}

export interface CaseFile {
  /** A case's `fault` is why it could not be read, or "". */
  cases: { id: number; name: string; fault: string }[];
  /** The operator, if it had to be worked out from the cases. */
  inferred?: string;
}

interface CheckerCalls {
  read: { request: { path: string; op: string; workloads: boolean }; reply: CaseFile };
  prepare: { request: { id: number }; reply: Prepared };
  /** What is wrong with the outputs of the case that was prepared last, or "". */
  caseFault: { request: object; reply: string };
  workloadFault: { request: object; reply: string };
}

export type Checker = WasmModule<CheckerCalls>;

export async function loadChecker(): Promise<Checker> {
  const response = await fetch(location);
  if (!response.ok) throw new Error(`cannot load ${location}: ${response.status}`);
  return WasmModule.load(await response.arrayBuffer());
}

/** A view with no copy, so it is valid only until the checker's next call. */
export function tensorAt(
  checker: Checker,
  { dtype, shape, strides, address, bytes }: ModuleTensor,
): StridedTensor {
  return { dtype, shape, strides, data: viewAs(usualKind(dtype), checker.view(address, bytes)) };
}
