import type { Job } from './messages.ts';

/**
 * Whether a file in a folder is read, as by the command: collections keep test.json and bench.json
 * side by side, and each kind of job passes over the other's.
 */
export function isWanted(name: string, kind: Job['kind']): boolean {
  const other = kind === 'cases' ? /(^|\.)bench\.json$/i : /(^|\.)test\.json$/i;
  return /^[^.].*\.jsonc?$/is.test(name) && !other.test(name);
}
