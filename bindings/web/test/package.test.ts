// The packed package: its size, its types, and its use under Vite.

import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { build, createServer } from 'vite';

import { addressOf, launch, serve } from '../tools/browser.ts';
import { repository } from '../tools/paths.ts';
import { install, tarball } from './installed.ts';

const project = install();
const browser = await launch();
after(() => browser.close());

async function outputAt(address: string, prologue = ''): Promise<string | null> {
  const page = await browser.newPage();
  await page.addInitScript(prologue);
  await page.goto(address, { timeout: 300_000 });
  return page.textContent('output:not(:empty)', { timeout: 300_000 });
}

test('it is at most 400 KB gzipped, and carries nothing of the page', (t) => {
  const { size } = statSync(tarball);
  t.diagnostic(`the package has ${size} bytes`);
  assert.ok(size <= 400_000, `it has ${size} bytes`);
  const files = execFileSync('tar', ['-tzf', tarball], { encoding: 'utf8' }).trim().split('\n');
  const others = files.filter((file) => !/^package\/dist\/\w+\.(js|d\.ts)$/.test(file));
  assert.deepEqual(others.sort(), ['package/LICENSE', 'package/README.md', 'package/package.json']);
});

test("it has the library's version", () => {
  const { version } = JSON.parse(
    readFileSync(join(project, 'node_modules/upsweep/package.json'), 'utf8'),
  ) as { version: string };
  assert.ok(
    readFileSync(join(repository, 'CMakeLists.txt'), 'utf8').includes(`VERSION ${version} `),
  );
});

test('its types infer results and refuse mistakes', () => {
  const { status, stdout } = spawnSync('tsc', ['-p', project], { encoding: 'utf8' });
  assert.equal(status, 0, stdout);
});

test("it runs under Vite's development server", async (t) => {
  const server = await createServer({
    root: project,
    logLevel: 'warn',
    server: { host: '127.0.0.1', port: 0 },
  });
  t.after(() => server.close());
  assert.equal(await outputAt(addressOf(await server.listen())), '1 3 6 4 9 15');
});

test('it runs in a Vite build, or says that the browser has no WebGPU', async (t) => {
  await build({ root: project, logLevel: 'warn' });
  const server = await serve(project);
  t.after(() => server.close());
  assert.equal(await outputAt(addressOf(server)), '1 3 6 4 9 15');
  assert.equal(
    await outputAt(addressOf(server), 'delete Navigator.prototype.gpu'),
    'UpsweepError: WebGPU is missing: this browser does not have it, or has it turned off',
  );
});
