// Seeded calls and devices, which between them reach every path of the planner.

import type { DType } from '../src/host_tensor.ts';
import type { Call, Tables, Target } from '../src/planner.ts';

/** For lines of the templates that the default tuning never renders. */
const otherTunings: Target['tuning'][] = [
  { cache_bytes: '52428800' },
  { bins_from: '65536', bin_size: '65536' },
  { partition_updates: '1', filter_reads: '1' },
];

function scatterOf(data: number[], reduction: string, updates = data): Call {
  return {
    op: 'ScatterElements',
    inputs: [
      { dtype: 'float32', shape: data },
      { dtype: 'int32', shape: updates },
      { dtype: 'float32', shape: updates },
    ],
    settings: { reduction },
    inPlace: false,
  };
}

/** Paths that the random calls seldom reach. */
export const rareCalls: Call[] = [
  // More buffers of updates than one dispatch can bind.
  scatterOf([2 ** 27], 'none'),
  // Two sorting routes, with more indirect dispatches than one kernel can enable.
  scatterOf([2 ** 22, 64], 'mul'),
  // An axis too long for indices of one word.
  scatterOf([2 ** 31], 'max', [1000]),
  // Squares that may be subnormal.
  {
    op: 'ReduceSumSquare',
    inputs: [{ dtype: 'float32', shape: [100000] }],
    settings: {},
    inPlace: false,
  },
  // Two steps of an odd number of 16-bit columns, which threads take in pairs.
  {
    op: 'CumSum',
    inputs: [{ dtype: 'float16', shape: [2, 100001] }],
    settings: {},
    inPlace: false,
  },
  // Broadcast updates that are read in whole vectors.
  {
    op: 'ScatterND',
    inputs: [
      { dtype: 'float32', shape: [100000, 64] },
      { dtype: 'int32', shape: [100000, 1] },
      { dtype: 'float32', shape: [64] },
    ],
    settings: {},
    inPlace: false,
  },
  // Segments that cross buffers, in one column and in many.
  ...[[2 ** 27], [2 ** 21, 64]].map((shape): Call => ({
    op: 'CumSum',
    inputs: [
      { dtype: 'float16', shape },
      { dtype: 'int32', shape: [1000] },
    ],
    settings: {},
    inPlace: false,
  })),
];

export class Random {
  #state = 1;

  /** From 0 to below 1 (Park and Miller's generator). */
  unit(): number {
    this.#state = (this.#state * 48271) % 0x7fffffff;
    return (this.#state - 1) / 0x7ffffffe;
  }

  chance(probability: number): boolean {
    return this.unit() < probability;
  }

  pick<T>(choices: readonly T[]): T {
    return choices[Math.floor(this.unit() * choices.length)];
  }

  /** From 1 to `most`, uniform in its logarithm, and often a power of two. */
  extent(most: number): number {
    const exponent = this.unit() * Math.log2(Math.max(most, 1) + 1);
    return Math.floor(2 ** (this.chance(0.4) ? Math.floor(exponent) : exponent));
  }
}

/** [outer, length, inner] */
function drawExtents(random: Random, most: number): number[] {
  const inner = random.chance(0.6)
    ? random.pick([1, 1, 1, 2, 3, 4, 5, 8, 9, 33])
    : random.extent(most / 4);
  const length = random.extent(most / inner);
  return [random.chance(0.3) ? 1 : random.extent(most / inner / length), length, inner];
}

function drawShapes(
  random: Random,
  tables: Tables,
  op: string,
  most: number,
  settings: Call['settings'],
): number[][] {
  const flag = (name: string, probability: number): void => {
    settings[name] = String(random.chance(probability));
  };
  const [outer, length, inner] = drawExtents(random, most);
  const x = [outer, random.chance(0.01) ? 0 : length, inner];
  if (op.startsWith('Reduce')) {
    const axes = random.pick([[1], [1], [1], [0, 2], [1, 3], [0, 2, 4]]);
    settings.axes = axes.join();
    return [Math.max(...axes) > 2 ? [outer, 3, inner, x[1], 2] : x];
  }
  const { reductions } = tables.operators[op];
  if (op.startsWith('Scatter')) {
    settings.reduction = random.chance(0.2) ? 'add' : random.pick(reductions);
    flag('unique_indices', 0.1);
    const slots = random.extent(most / outer / inner);
    if (op === 'ScatterND') {
      const indexed = random.pick([[slots], [2, slots]]);
      return [[...indexed, inner], [outer, x[1], indexed.length], x];
    }
    settings.axis = '1';
    const spare = random.pick([0, 0, 1]);
    return [[outer + spare, slots, inner + spare], x, x];
  }
  settings.axis = '1';
  if (op.startsWith('Arg')) {
    flag('select_last_index', 0.5);
    return [x];
  }
  const segments = random.extent(x[1]);
  if (op === 'SegmentReduce') {
    settings.reduction = random.pick(reductions);
    if (['min', 'max'].includes(settings.reduction)) flag('positions', 0.5);
    return [x, [segments + 1]];
  }
  const offsets = random.chance(0.25) ? [[segments + 1]] : [];
  flag('reverse', 0.5);
  if (op.includes('Cum')) {
    flag('exclusive', 0.5);
    if (/Max|Min/.test(op)) flag('positions', 0.5);
    return [x, ...offsets];
  }
  flag('flip_output', 0.3);
  const state = offsets.length > 0 ? [outer, segments, inner] : [outer, inner];
  const a = op === 'Scan' ? [] : [random.chance(0.3) ? [inner] : x];
  return [state, ...a, x, ...offsets];
}

/** The planner may refuse it, for a type that the operator does not take. */
export function drawCall(random: Random, tables: Tables, most: number): Call {
  const family = random.pick([
    /Cum|Scan/,
    /Cum|Scan/,
    /^Reduce|Arg/,
    /Scatter/,
    /Scatter/,
    /Segment/,
  ]);
  const op = random.pick(Object.keys(tables.operators).filter((name) => family.test(name)));
  const dtype = random.pick<DType>(random.chance(0.25) ? ['float32', 'float16'] : tables.dtypes);
  const settings: Call['settings'] = {};
  if (!op.startsWith('Arg') && random.chance(0.15)) settings.order = 'serial';
  if (
    dtype.endsWith('float16') &&
    tables.operators[op].settings.includes('output_dtype') &&
    random.chance(0.25)
  ) {
    settings.output_dtype = 'float32';
  }
  const widens = /Sum$|Prod|L1|Square/.test(op) && /int(8|16|32)|bool/.test(dtype);
  if (widens) settings.output_dtype = random.pick([dtype === 'bool' ? 'uint8' : dtype, 'int64']);
  const inputs = drawShapes(random, tables, op, most, settings).map((shape, i) => {
    const isIndex = ['indices', 'offsets'].includes(tables.operators[op].inputs[i].name);
    const types: DType[] = [
      'int32',
      'int64',
      random.pick<DType>(['int8', 'uint16', 'uint32', 'uint64']),
    ];
    const strides = random.chance(0.03) ? shape.map(() => random.pick([0, 1, 3])) : undefined;
    return {
      dtype: isIndex ? types[random.chance(0.1) ? 2 : random.pick([0, 1])] : dtype,
      shape,
      strides,
    };
  });
  const mayBeInPlace =
    !/Reduce|Arg/.test(op) &&
    inputs.every(({ strides }) => strides === undefined) &&
    (!('output_dtype' in settings) || settings.output_dtype === dtype) &&
    settings.flip_output !== 'true';
  return { op, inputs, settings, inPlace: mayBeInPlace && random.chance(0.3) };
}

/** A device, and the most elements that a call on it should have. */
export function drawTarget(random: Random): { target: Target; most: number } {
  const limits = random.pick([
    { bindingBytes: 2 ** 27, workgroupBytes: 16384, workgroupThreads: 256 },
    { bindingBytes: 2 ** 31, workgroupBytes: 49152, workgroupThreads: 1024 },
  ]);
  // Small buffers give the kernels that carry sequences from one buffer to the next.
  const inPieces = random.chance(0.1);
  if (inPieces) limits.bindingBytes = 2 ** 17;
  const tuning = random.chance(0.3) ? random.pick(otherTunings) : {};
  const probed = random.pick([0, 0, 0, 0, 1, 2, 4, 7, 8]);
  return {
    target: { ...limits, gridWidth: 65535, probed, tuning },
    most: inPieces ? 2 ** 16 : 2 ** 26,
  };
}
