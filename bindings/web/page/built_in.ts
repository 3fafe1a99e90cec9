// The cases and workloads that run when no file is given.

import type { SourceFile } from './messages.ts';

export function builtInCases(): SourceFile[] {
  const files = import.meta.glob<string>('../../../tests/cases/**/*.json', {
    query: '?raw',
    import: 'default',
    eager: true,
  });
  return Object.entries(files).map(([path, text]) => ({
    name: path.replaceAll('../', ''),
    bytes: new Blob([text]),
  }));
}

/** One workload for each class of layout, whose largest input has about `bytes`. */
export function builtInWorkloads(bytes: number): SourceFile[] {
  const n = bytes / 4;
  const side = Math.round(Math.sqrt(n));
  const terms = (shape: number[], dtype = 'float32'): object => {
    return { dtype, shape, dist: 'uniform', offset: -1, scale: 2, seed: 1 };
  };
  const factors = (shape: number[]): object => ({ ...terms(shape), offset: 0.999, scale: 0.002 });
  const unary = (name: string, op: string, x: object, attrs: object): object => {
    return { name, op, attrs, inputs: { x } };
  };
  const scatter = (
    name: string,
    reduction: string,
    data: number[],
    shape: number[],
    dist: string,
  ): object => {
    const indices = { dtype: 'int32', shape, dist, max: data[0], seed: 2 };
    const inputs = { data: terms(data), indices, updates: terms(shape) };
    return { name, op: 'ScatterElements', attrs: { reduction }, inputs };
  };
  const ragged = (name: string, op: string, dist: string, attrs: object): object => {
    const offsets = { dtype: 'int32', shape: [n / 64 + 1], dist, seed: 3 };
    return { name, op, attrs, inputs: { x: terms([n]), offsets } };
  };
  const steps = [n / 1024, 1024];
  const cases = [
    unary('One long sequence', 'CumSum', terms([n]), { axis: 0 }),
    unary('Rows', 'CumSum', terms([side, side]), { axis: 1 }),
    unary('Short rows', 'CumSum', terms([Math.floor(n / 33), 33]), { axis: 1 }),
    unary('Wide columns', 'CumSum', terms([side, side]), { axis: 0 }),
    unary('Narrow columns', 'CumSum', terms([n / 8, 8]), { axis: 0 }),
    unary('Rows of float16', 'CumSum', terms([32, n / 16], 'float16'), { axis: 1 }),
    {
      name: 'Linear recurrence',
      op: 'LinearScan',
      inputs: {
        initial_state: terms([1024]),
        a: { ...terms(steps), offset: 0.9, scale: 0.1 },
        b: terms(steps),
      },
    },
    {
      name: 'Recurrence with one factor',
      op: 'LinearScan',
      inputs: { initial_state: terms([]), a: factors([]), b: terms(steps) },
    },
    unary('Running log-sum-exp', 'LogCumSumExp', terms([side, side]), { axis: 1 }),
    unary('Running maximum', 'CumMax', terms([side, side]), { axis: 1 }),
    ragged('Packed sequences', 'CumSum', 'powerLawOffsets', {}),
    ragged('Sums of segments', 'SegmentReduce', 'uniformOffsets', { reduction: 'sum' }),
    unary('Position of the maximum', 'ArgMax', terms([side, side]), { axis: 1 }),
    unary(
      'Sums of a transpose',
      'ReduceSum',
      { ...terms([side, side]), strides: [1, side] },
      { axes: [1] },
    ),
    unary('Sum of all', 'ReduceSum', terms([n]), {}),
    unary('Product of rows', 'ReduceProd', factors([side, side]), { axes: [1] }),
    unary('Product of columns', 'ReduceProd', factors([side, side]), { axes: [0] }),
    unary('Maximum of two axes', 'ReduceMax', terms([64, n / 4096, 64]), { axes: [0, 2] }),
    scatter('Histogram', 'add', [256], [n], 'randint'),
    scatter('Embedding gradient', 'add', [n / 1024, 256], [n / 256, 256], 'zipfRows'),
    scatter('Mean of rows', 'mean', [n / 1024, 256], [n / 256, 256], 'randintRows'),
    scatter('Permutation', 'none', [n / 4], [n / 4], 'permutation'),
  ];
  return [{ name: 'built-in', bytes: new Blob([JSON.stringify({ cases })]) }];
}
