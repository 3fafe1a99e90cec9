// Compiles every variant's shaders with Tint, with subgroups and without. It needs no GPU.
//
// Seeded calls are planned, and a shader is compiled if it has something new: a value of a define
// or a kind of binding for its kernel, or a pair of choices. The check fails unless that reaches every
// variant in the planner's tables and every line of the templates.

import { globSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { create } from 'webgpu';

import { UpsweepError } from '../src/error.ts';
import { loadPlanner, type Plan, type Planner } from '../src/planner.ts';
import { built, repository } from './paths.ts';
import { Dice, drawCall, drawTarget, longScatters } from './random_calls.ts';

const draws = Number(process.env.UPSWEEP_TRIALS ?? 6000);
const mostReports = 10;
const dumps = join(built, 'tint');

interface Survey {
  /** WGSL, and the call that it came from. */
  shaders: Map<string, string>;
  variants: Set<string>;
  missedVariants: string[];
}

function survey(planner: Planner, subgroups: boolean): Survey {
  const tables = planner.call('tables', {});
  const dice = new Dice();
  const shaders = new Map<string, string>();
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

  take(planner.call('planProbe', drawTarget(dice, subgroups)), 'the probe');
  const small = { ...drawTarget(dice, subgroups).target, bindingBytes: 2 ** 27, tuning: {} };
  for (const call of longScatters) {
    take(planner.call('planCall', { ...call, target: small }), 'a long scatter');
  }
  for (let draw = 0; draw < draws; ++draw) {
    const { target, most } = drawTarget(dice, subgroups);
    const call = drawCall(dice, tables, most);
    try {
      const names = planner.call('variants', call);
      const family = /Reduce|Scatter/.exec(call.op)?.[0] ?? 'Scan';
      for (const name of names) variants.add(`${family} ${name}`);
      if (dice.chance(0.4)) target.tuning = { ...target.tuning, variant: dice.pick(names) };
      const plan = planner.call('planCall', { ...call, target });
      planned.add(`${family} ${plan.variant}`);
      take(plan, JSON.stringify({ ...call, target }));
    } catch (error) {
      // The draws know neither which types an operator takes, nor what a variant can solve.
      const refusal = /but must be of a|float64|cannot solve|binding limit/;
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
  // Rendering also replaces each alias with what it names.
  const aliases = templates.flatMap(({ text }) => text.match(/(?<=^alias )\w+/gm) ?? []);
  const replaced = new RegExp(`\\{\\{.*?\\}\\}|\\{%.*?%\\}|\\b(?:${aliases.join('|')})\\b`);
  return templates.flatMap(({ path, text }) =>
    text.split('\n').flatMap((line, i) => {
      const literals = line.startsWith('##') ? [] : line.split(replaced);
      const reached = literals.every((literal) => allText.includes(literal.trim()));
      return reached ? [] : [`${path}:${i + 1}: ${line.trim()}`];
    }),
  );
}

/** Tint's errors and warnings. */
async function complaints(device: GPUDevice, code: string): Promise<string[]> {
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

const gpu = create(['backend=null']);
const planner = await loadPlanner();
const faults = new Map<string, string>();
const compiled: string[] = [];
let faulty = 0;
rmSync(dumps, { recursive: true, force: true });
mkdirSync(dumps, { recursive: true });

for (const subgroups of [false, true]) {
  const adapter = await gpu.requestAdapter();
  const device = await adapter?.requestDevice({ requiredFeatures: subgroups ? ['subgroups'] : [] });
  if (!device) throw new Error('Dawn has no null adapter');
  if ((await complaints(device, nonUniformBarrier)).length === 0) {
    throw new Error('Tint accepted a barrier that is not uniform, so this check is void');
  }
  const { shaders, variants, missedVariants } = survey(planner, subgroups);
  for (const name of missedVariants) faults.set(name, `no call was planned as ${name}`);
  const earlier = new Set(compiled);
  for (const [code, origin] of shaders) {
    if (earlier.has(code)) continue;
    compiled.push(code);
    const found = await complaints(device, code);
    if (found.length === 0) continue;
    ++faulty;
    const kind = found[0].replace(/\d+/g, '');
    if (faults.has(kind)) continue;
    const path = join(dumps, `${faults.size}.wgsl`);
    writeFileSync(path, code);
    faults.set(kind, [`${path}: ${origin}`, ...found].join('\n    '));
  }
  const which = subgroups ? 'with' : 'without';
  console.log(`${which} subgroups: ${shaders.size} shaders of ${variants.size} variants`);
  device.destroy();
}

for (const fault of [...faults.values()].slice(0, mostReports)) console.log(`FAIL ${fault}`);
const missed = missedLines(compiled);
for (const line of missed) console.log(`FAIL no call in tools/random_calls.ts renders ${line}`);
console.log(
  `Tint: ${compiled.length} distinct shaders, ${faulty} with an error or a warning; ` +
    `${missed.length} lines of the templates not reached`,
);
// Dawn would keep Node alive.
process.exit(faults.size + missed.length === 0 ? 0 : 1);
