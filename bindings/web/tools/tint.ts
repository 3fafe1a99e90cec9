// Compiles every variant's shaders with Tint. It needs no GPU.
//
// Seeded calls are planned, and a shader is compiled if it has something new: a value of a define
// or a kind of binding for its kernel, or a pair of choices. The check fails unless that reaches
// every variant in the planner's tables and every line of the templates.

import { globSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { create } from 'webgpu';

import { UpsweepError } from '../src/error.ts';
import { loadPlanner, type Plan, type Planner } from '../src/planner.ts';
import { built, repository } from './paths.ts';
import { Random, drawCall, drawTarget, rareCalls } from './random_calls.ts';

const draws = Number(process.env.UPSWEEP_TRIALS ?? 6000);
const mostReports = 10;
const dumps = join(built, 'tint');

interface Coverage {
  /** By their WGSL: the call that each came from. */
  shaders: Map<string, string>;
  variants: Set<string>;
  missedVariants: string[];
}

function planSeededCalls(planner: Planner): Coverage {
  const tables = planner.call('tables', {});
  const random = new Random();
  const shaders: Coverage['shaders'] = new Map();
  const keys = new Set<string>();
  const traits = new Set<string>();
  const variants = new Set<string>();
  const planned = new Set<string>();

  const take = (plan: Plan, origin: string): void => {
    plan.dispatches.forEach(({ kernel, key }, dispatch) => {
      if (keys.has(key)) return;
      keys.add(key);
      const known = traits.size;
      // Sizes change a shader little, once they are past the few that templates test for.
      const parts = key.replace(/=\d{2,};/g, '=many;').split(/;|](?=\w+=)/);
      for (const part of parts) traits.add(`${kernel} ${part}`);
      // Templates choose their text by names and switches, often by two at once.
      const choices = parts.filter((part) => /^\w+=\D/.test(part));
      for (const [i, choice] of choices.entries()) {
        for (const other of choices.slice(0, i)) traits.add(`${other} ${choice}`);
      }
      if (traits.size === known) return;
      shaders.set(planner.call('render', { dispatch }), `${kernel}, for ${origin}`);
    });
  };

  const small = { ...drawTarget(random).target, bindingBytes: 2 ** 27, probed: 0, tuning: {} };
  take(planner.call('planProbe', { target: small }), 'the probe');
  for (const call of rareCalls) {
    take(planner.call('planCall', { ...call, target: small }), 'a rare call');
  }
  for (let draw = 0; draw < draws; ++draw) {
    const { target, most } = drawTarget(random);
    const call = drawCall(random, tables, most);
    try {
      const names = planner.call('variants', call);
      const family = /Reduce|Scatter/.exec(call.op.replace('Arg', 'Reduce'))?.[0] ?? 'Scan';
      for (const name of names) variants.add(`${family} ${name}`);
      if (names.length > 0 && random.chance(0.4)) {
        target.tuning = { ...target.tuning, variant: random.pick(names) };
      }
      const plan = planner.call('planCall', { ...call, target });
      planned.add(`${family} ${plan.variant}`);
      take(plan, JSON.stringify({ ...call, target }));
    } catch (error) {
      // The draws know neither which types an operator takes, nor what a variant can solve.
      const refusal = /but must be of a|is empty|WebGPU buffer|float64|cannot solve|binding limit/;
      if (!(error instanceof UpsweepError && refusal.test(error.message))) throw error;
    }
  }
  return { shaders, variants, missedVariants: [...variants].filter((name) => !planned.has(name)) };
}

/** The lines of the templates that have some text which none of `shaders` has. */
function missedLines(shaders: Iterable<string>): string[] {
  const rendered = new Set<string>();
  for (const code of shaders) for (const line of code.split('\n')) rendered.add(line);
  const allText = [...rendered].join('\n');

  const pattern = join(repository, 'src/backend/webgpu/shaders/**/*.wgsl');
  const templates = globSync(pattern).map((path) => ({
    path: relative(repository, path),
    text: readFileSync(path, 'utf8'),
  }));
  // Rendering also replaces aliases and specialized parameters, and this build has no comments.
  const aliases = templates.flatMap(({ text }) => text.match(/(?<=^alias )\w+/gm) ?? []);
  const replaced = new RegExp(
    `\\{\\{.*?\\}\\}|\\{%.*?%\\}|\\b(?:${aliases.join('|')}|p\\.\\w+)\\b`,
  );
  return templates.flatMap(({ path, text }) =>
    text.split('\n').flatMap((line, i) => {
      const literals = /^(##| *\/\/)/.test(line) ? [] : line.split(replaced);
      const reached = literals.every((literal) => allText.includes(literal.trim()));
      return reached ? [] : [`${path}:${i + 1}: ${line.trim()}`];
    }),
  );
}

/** Tint's errors and warnings. */
async function diagnostics(device: GPUDevice, code: string): Promise<string[]> {
  device.pushErrorScope('validation');
  const { messages } = await device.createShaderModule({ code }).getCompilationInfo();
  const error = await device.popErrorScope();
  const lines = code.split('\n');
  const found = messages.map(
    ({ type, lineNum, message }) =>
      `${type} at line ${lineNum}: ${message}\n      ${lines.at(lineNum - 1)?.trim() ?? ''}`,
  );
  return found.length === 0 && error ? [error.message] : found;
}

const nonUniformBarrier = `@compute @workgroup_size(2)
  fn main(@builtin(local_invocation_index) thread: u32) { if thread == 0u { workgroupBarrier(); } }`;

async function openDevice(gpu: GPU): Promise<GPUDevice> {
  const device = await (await gpu.requestAdapter())?.requestDevice();
  if (!device) throw new Error('Dawn has no null adapter');
  if ((await diagnostics(device, nonUniformBarrier)).length === 0) {
    throw new Error('Tint accepted a barrier that is not uniform, so this check is void');
  }
  return device;
}

const gpu = create(['backend=null']);
const device = await openDevice(gpu);
const { shaders, variants, missedVariants } = planSeededCalls(await loadPlanner());
const faults = new Map(missedVariants.map((name) => [name, `no call was planned as ${name}`]));
let faulty = 0;
rmSync(dumps, { recursive: true, force: true });
mkdirSync(dumps, { recursive: true });

for (const [code, origin] of shaders) {
  const found = await diagnostics(device, code);
  if (found.length === 0) continue;
  ++faulty;
  const kind = found[0].replace(/\d+/g, '');
  if (faults.has(kind)) continue;
  const path = join(dumps, `${faults.size}.wgsl`);
  writeFileSync(path, code);
  faults.set(kind, [`${path}: ${origin}`, ...found].join('\n    '));
}

for (const fault of [...faults.values()].slice(0, mostReports)) console.log(`FAIL ${fault}`);
const missed = missedLines(shaders.keys());
for (const line of missed) console.log(`FAIL no call in tools/random_calls.ts renders ${line}`);
console.log(
  `Tint: ${shaders.size} shaders of ${variants.size} variants, ${faulty} with an error or a warning; ` +
    `${missed.length} lines of the templates not reached`,
);
// Dawn would keep Node alive.
process.exit(faults.size + missed.length === 0 ? 0 : 1);
