// The operators' checks and the planner, compiled from C++. See cpp/planner.cpp, and the library's
// src/backend/webgpu/plan/plan.hpp.

import type { DType } from './host_tensor.ts';
import { packed } from './planner_bytes.js';
import { WasmModule } from './wasm.ts';

export interface Target {
  bindingBytes: number;
  workgroupBytes: number;
  workgroupThreads: number;
  gridWidth: number;
  /** The output of the probe of the device's arithmetic, once it has run. */
  probed?: number;
  /** The keys of `upsweep --tune`. */
  tuning?: Record<string, string>;
}

export interface TensorSpec {
  dtype: DType;
  shape: readonly number[];
  strides?: readonly number[];
}

export interface SizedSpec extends TensorSpec {
  bytes: number;
}

export interface Call {
  op: string;
  inputs: TensorSpec[];
  settings: Record<string, string>;
  inPlace: boolean;
}

export interface PlanBuffer {
  kind: 'operand' | 'scratch' | 'status';
  /** A role, or a position in `Plan.scratch`. */
  id: number;
  chunk: number;
}

export interface Dispatch {
  kernel: string;
  /** Equal for shaders that render alike. */
  key: string;
  params: number[];
  bindings: { buffer: PlanBuffer; writable: boolean }[];
  grid: [number, number];
  indirect?: { buffer: PlanBuffer; offset: number };
}

export interface Plan {
  variant: string;
  scratch: number[];
  /** 0 unless the plan checks indices. */
  statusBytes: number;
  dispatches: Dispatch[];
  /** An operator's, in port order. */
  outputs?: SizedSpec[];
}

export interface Port {
  name: string;
  role: number;
  optional: boolean;
}

export interface Tables {
  granule: number;
  inputRole: number;
  outputRole: number;
  operators: Record<
    string,
    { inputs: Port[]; outputs: Port[]; settings: string[]; reductions: string[] }
  >;
  dtypes: DType[];
}

interface PlannerCalls {
  tables: { request: object; reply: Tables };
  checkTensor: { request: TensorSpec & { count?: number }; reply: SizedSpec };
  encodeNumber: { request: { dtype: DType; number: string }; reply: number[] };
  chunkBytes: { request: { target: Target }; reply: number };
  planProbe: { request: { target: Target }; reply: Plan };
  planCopy: { request: { target: Target; bytes: number }; reply: Plan };
  planCall: { request: Call & { target: Target }; reply: Plan };
  /** The WGSL of a dispatch of the plan that was made last. */
  render: { request: { dispatch: number }; reply: string };
  variants: { request: Call; reply: string[] };
  raiseStatus: { request: Call & { target: Target; status: number[] }; reply: never };
}

export type Planner = WasmModule<PlannerCalls>;

let loading: Promise<Planner> | undefined;

/** The module travels inside a script, so that no bundler or server has to be told about it. */
async function unpack(): Promise<Planner> {
  const gzipped = Uint8Array.from(atob(packed), (character) => character.charCodeAt(0));
  const stream = new Blob([gzipped]).stream().pipeThrough(new DecompressionStream('gzip'));
  return WasmModule.load(await new Response(stream).arrayBuffer());
}

export function loadPlanner(): Promise<Planner> {
  return (loading ??= unpack());
}

export function targetOf(device: GPUDevice): Target {
  const { limits } = device;
  return {
    bindingBytes: Math.min(limits.maxStorageBufferBindingSize, limits.maxBufferSize),
    workgroupBytes: limits.maxComputeWorkgroupStorageSize,
    workgroupThreads: Math.min(
      limits.maxComputeInvocationsPerWorkgroup,
      limits.maxComputeWorkgroupSizeX,
    ),
    gridWidth: limits.maxComputeWorkgroupsPerDimension,
  };
}
