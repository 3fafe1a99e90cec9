// Runs any operator of the planner's table. The public functions all call this.

import { defaultDevice, Device } from './device.ts';
import { refuse, within } from './error.ts';
import { Resident, type GpuTensor } from './gpu_tensor.ts';
import { bytesOf, inspect, usualKind, viewAs } from './host_tensor.ts';
import type { ArrayKind, DType, HostTensor, StridedTensor } from './host_tensor.ts';
import { inherit } from './index_checks.ts';
import type { Call, SizedSpec } from './planner.ts';
import type { Operands } from './runner.ts';
import type { Storage } from './storage.ts';

export type Tensor = StridedTensor | GpuTensor;

/** A number stands for a scalar of the type of the call's main input. */
export type Operand = Tensor | number | bigint;

/** The planner reads settings as the command line gives them, and refuses those it does not know. */
export function settingsOf(options: object): Call['settings'] {
  const text = (value: unknown): string =>
    Array.isArray(value) ? `[${Array.from(value, String).join(', ')}]` : String(value);
  return Object.fromEntries(
    Object.entries(options)
      .filter(([name, value]) => !['device', 'offsets'].includes(name) && value !== undefined)
      .map(([name, value]) => [name, text(value)]),
  );
}

/** The device that the options or the inputs name, if any does. */
function namedDevice(op: string, inputs: Operand[], options: unknown): Device | undefined {
  if (typeof options !== 'object' || options === null || Array.isArray(options)) {
    refuse(`${op}: the options must be an object, as in {order: 'serial'}`);
  }
  const { device } = options as { device?: unknown };
  if (device instanceof Device) return device;
  if (device !== undefined) refuse(`${op}: device must come from Device.open or Device.from`);
  return inputs.find((input) => input instanceof Resident)?.device;
}

type Described = Omit<SizedSpec, 'bytes'> & { bytes?: number; kind: ArrayKind };

function scalar(number: number | bigint, dtype: DType, device: Device): HostTensor {
  const text = Object.is(number, -0) ? '-0.0' : String(number);
  const bytes = device.runner.planner.call('encodeNumber', { dtype, number: text });
  return { data: viewAs(usualKind(dtype), Uint8Array.from(bytes)), shape: [], dtype };
}

function describe(input: Tensor, held: Storage | undefined, device: Device): Described {
  if (!(input instanceof Resident)) {
    const found = inspect(input as HostTensor);
    return { ...device.runner.planner.call('checkTensor', found), kind: found.kind };
  }
  if (!held) refuse('the tensor was destroyed');
  if (input.device !== device) refuse('the tensor lives on another device than the call runs on');
  return input;
}

/** `held` has the storage of each resident input. All that is added to it will be released. */
async function enqueue(
  device: Device,
  op: string,
  given: Operand[],
  settings: Call['settings'],
  held: (Storage | undefined)[],
): Promise<{ outputs: Resident[]; variant: string }> {
  const { runner } = device;
  const ports = runner.tables.operators[op];
  const atPort = <T>(i: number, work: () => T): T => {
    try {
      return work();
    } catch (error) {
      throw within(`${op}: ${ports.inputs[i].name}`, error);
    }
  };
  if (given.length > ports.inputs.length) refuse(`${op}: takes no offsets among its options`);
  const at = ports.inputs.findIndex(({ role }) => role === runner.tables.inputRole);
  const main = atPort(at, () => describe(given[at] as Tensor, held[at], device));
  const inputs = given.map((input, i) =>
    typeof input === 'number' || typeof input === 'bigint'
      ? atPort(i, () => scalar(input, main.dtype, device))
      : input,
  );
  const specs = inputs.map((input, i) =>
    i === at ? main : atPort(i, () => describe(input, held[i], device)),
  );
  const call: Call = {
    op,
    inputs: specs.map(({ dtype, shape, strides }) => ({ dtype, shape, strides })),
    settings,
    inPlace: false,
  };
  const compiling = runner.programFor(call);
  try {
    const program = await compiling;
    const results = program.plan.outputs ?? [];
    const operands: Operands = [];
    for (const [i, input] of inputs.entries()) {
      operands[ports.inputs[i].role] = held[i] ??= await runner.upload(
        bytesOf((input as HostTensor).data).subarray(0, specs[i].bytes),
      );
    }
    for (const [i, { bytes }] of results.entries()) {
      held.push((operands[ports.outputs[i].role] = await runner.allocate(bytes)));
    }
    const status = await runner.run(program, operands);

    const earlier = inputs.flatMap((_, i) => operands[ports.inputs[i].role].checks);
    if (status) {
      const check = runner.checkOf(call, status);
      earlier.push(check);
      runner.checkLog.add(check);
    }
    const checks = await inherit(earlier, runner.transfers);
    const outputs = results.map((spec, i) => {
      const storage = operands[ports.outputs[i].role].retain();
      storage.checks = checks;
      const kind = spec.dtype === main.dtype ? main.kind : usualKind(spec.dtype);
      return new Resident(device, spec, kind, storage);
    });
    return { outputs, variant: program.plan.variant };
  } catch (error) {
    throw within(op, error);
  }
}

/** The outputs, in port order, stay on the GPU if any of `given` is there. */
export async function run(
  op: string,
  given: Operand[],
  options: object = {},
): Promise<{ outputs: Tensor[]; variant: string }> {
  // Before anything is awaited, so that the caller may change the options, or destroy a tensor,
  // straight after the call.
  const settings = settingsOf({ ...options });
  const { offsets } = { ...options } as { offsets?: Tensor };
  const inputs = offsets === undefined ? given : [...given, offsets];
  const held = inputs.map((input) =>
    input instanceof Resident && !input.destroyed ? input.storage.retain() : undefined,
  );
  let result;
  try {
    const device = namedDevice(op, inputs, options) ?? (await defaultDevice());
    result = await device.runner.track(enqueue(device, op, inputs, settings, held));
  } finally {
    for (const storage of held) storage?.release();
  }
  if (given.some((input) => input instanceof Resident)) return result;
  const reads = result.outputs.map((output) => output.read());
  for (const output of result.outputs) output.destroy();
  return { outputs: await Promise.all(reads), variant: result.variant };
}
