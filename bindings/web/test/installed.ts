// The package as a user gets it: from `npm pack`, installed in a project outside the repository.

import { execFileSync } from 'node:child_process';
import { cpSync, globSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { built } from '../tools/paths.ts';

export const [tarball] = globSync(join(built, 'upsweep-*.tgz'));

/** A copy of consumer/, with the package installed. It is removed when the process ends. */
export function install(): string {
  const project = mkdtempSync(join(tmpdir(), 'upsweep-'));
  process.on('exit', () => {
    rmSync(project, { recursive: true, force: true });
  });
  cpSync(join(import.meta.dirname, 'consumer'), project, { recursive: true });
  execFileSync('npm', ['install', '--offline', '--no-audit', '--loglevel=error', tarball], {
    cwd: project,
  });
  return project;
}
