// The command's case readers and its reference, compiled from C++: see cpp/checker.cpp.

import location from '@wasm/checker.wasm?url';

import { usualKind, viewAs, type HostTensor } from '../src/host_tensor.ts';
import type { SizedSpec } from '../src/planner.ts';
import { WasmModule } from '../src/wasm.ts';

/** A tensor in the module's memory. */
export interface Placed extends SizedSpec {
  address: number;
}

export interface Prepared {
  op: string;
  options: object;
  inPlace: boolean;
  bytesMoved: number;
  inputs: Placed[];
  /** To be filled with the device's answers before they are judged. */
  outputs: Placed[];
}

interface CheckerCalls {
  read: {
    request: { name: string; op: string; workloads: boolean };
    reply: { cases: { id: number; name: string }[]; inferred?: string };
  };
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

/** With no copy, so it is valid only until the checker's next call. */
export function tensorAt(checker: Checker, { dtype, shape, address, bytes }: Placed): HostTensor {
  return { dtype, shape, data: viewAs(usualKind(dtype), checker.view(address, bytes)) };
}
