// The file that "Save results" writes. docs/web.md describes it; fields may only ever be added.

import type { Adapter, CaseResult, Copy, WorkloadResult } from './messages.ts';
import type { Outcome } from './panel.ts';

export interface SavedResults {
  format: 'upsweep-web-results';
  version: 1;
  /** The library's version. */
  upsweep: string;
  date: string;
  browser: string;
  adapter: Adapter;
  cases: Outcome<CaseResult> | null;
  copy: Copy | null;
  workloads: Outcome<WorkloadResult> | null;
}

export function save(results: SavedResults): void {
  const link = document.createElement('a');
  const text = JSON.stringify(results, null, 2) + '\n';
  link.href = URL.createObjectURL(new Blob([text], { type: 'application/json' }));
  link.download = 'upsweep-results.json';
  link.click();
  URL.revokeObjectURL(link.href);
}
