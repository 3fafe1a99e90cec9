// ./dev web test: runs case files on the page, and reports as `upsweep test` does.

import { readdirSync, readFileSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { parseArgs } from 'node:util';
import type { Page } from 'playwright-core';

import { isWanted } from '../page/file_names.ts';
import { messageOf } from '../src/error.ts';
import { addressOf, launch, open, results, serve } from './browser.ts';

const Status = { success: 0, failure: 1, badInput: 2 };

/** Safe for a terminal. The checker has already made safe what comes from inside a file. */
function printable(text: string): string {
  return text.replace(/\p{Cc}/gu, (control) => JSON.stringify(control).slice(1, -1));
}

function filesOf(path: string): string[] {
  if (!statSync(path).isDirectory()) return [path];
  return readdirSync(path, { recursive: true, encoding: 'utf8' })
    .map((name) => join(path, name))
    .filter((file) => isWanted(basename(file), 'cases') && !statSync(file).isDirectory())
    .sort();
}

/** Drops the files on the page, under their whole paths. */
async function drop(page: Page, files: { path: string; base64: string }[]): Promise<void> {
  const dataTransfer = await page.evaluateHandle((list) => {
    const transfer = new DataTransfer();
    for (const { path, base64 } of list) {
      transfer.items.add(new File([Uint8Array.from(atob(base64), (c) => c.charCodeAt(0))], path));
    }
    return transfer;
  }, files);
  await page.dispatchEvent('#cases', 'drop', { dataTransfer });
}

function showProgress(page: Page): () => void {
  if (!process.stderr.isTTY) return () => undefined;
  const show = (text: string | null): boolean =>
    process.stderr.write(`\r\x1b[K${printable(text ?? '').slice(0, process.stderr.columns - 1)}`);
  const timer = setInterval(
    () => void page.textContent('#status').then(show, () => undefined),
    250,
  );
  return () => {
    clearInterval(timer);
    show('');
  };
}

async function main(): Promise<number> {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: { op: { type: 'string' } },
  });
  const files = positionals
    .flatMap(filesOf)
    .map((path) => ({ path, base64: readFileSync(path, 'base64') }));
  if (positionals.length > 0 && files.length === 0)
    throw new Error('found no .json or .jsonc file');

  const [browser, server] = await Promise.all([launch(), serve()]);
  try {
    const page = await open(browser, addressOf(server));
    if (values.op !== undefined) {
      const known = (await page.locator('#operator option').allTextContents()).slice(1);
      const op = known.find((name) => name.toLowerCase() === values.op?.toLowerCase());
      if (!op)
        throw new Error(`unknown operator '${values.op}'; the choices are ${known.join(', ')}`);
      await page.selectOption('#operator', op);
    }
    await (files.length > 0 ? drop(page, files) : page.click('#cases .start'));
    const { adapter, cases } = await results(page, '#cases').finally(showProgress(page));
    if (!cases) throw new Error('the page saved no cases');

    const notes = await page.locator('#cases .notes li').allTextContents();
    // Like the command, and unlike the page, this counts a case that cannot be run as failed.
    const failures = cases.results.filter(({ error }) => error !== null);
    for (const { file, name, error } of cases.unreadable) {
      if (name !== undefined) failures.push({ file, name, error, variant: '' });
      else notes.push(`${file}: ${error}`);
    }
    if (cases.error !== null) notes.push(cases.error);
    for (const note of notes) console.error(printable(note));
    const device = adapter.name + (adapter.software ? ' (software)' : '');
    console.log(
      `Chromium ${browser.version()}: ${cases.passed + failures.length} case(s) on ${device}`,
    );
    for (const { name, variant, file, error } of failures) {
      console.log(printable(`FAIL ${name} (${variant && `variant ${variant}; `}${file})`));
      console.log(`     ${printable(error ?? '')}`);
    }
    console.log(`${cases.passed} passed, ${failures.length} failed`);
    if (cases.unreadable.some(({ name }) => name === undefined)) return Status.badInput;
    return failures.length === 0 && cases.error === null ? Status.success : Status.failure;
  } finally {
    await Promise.all([browser.close(), server.close()]);
  }
}

process.exit(
  await main().catch((error: unknown) => {
    console.error(`dev web test: ${printable(messageOf(error))}`);
    return Status.badInput;
  }),
);
