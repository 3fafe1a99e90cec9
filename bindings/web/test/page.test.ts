// The page, as a person uses it.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import type { Page } from 'playwright-core';

import { addressOf, launch, open, results, serve } from '../tools/browser.ts';

const [browser, server] = await Promise.all([launch(), serve()]);
const address = addressOf(server);
after(() => Promise.all([browser.close(), server.close()]));

function choose(
  page: Page,
  section: string,
  files: Record<string, object | string>,
): Promise<void> {
  const payloads = Object.entries(files).map(([name, content]) => ({
    name,
    mimeType: 'application/json',
    buffer: Buffer.from(typeof content === 'string' ? content : JSON.stringify(content)),
  }));
  return page.setInputFiles(`${section} input[type=file]`, payloads);
}

function sums(name: string, stated: number[]): object {
  const tensor = (values: number[]): object => ({
    dtype: 'int32',
    shape: [3],
    data: { kind: 'values', values },
  });
  return { name, op: 'CumSum', inputs: { x: tensor([1, 2, 3]) }, outputs: { y: tensor(stated) } };
}

test('failures are explained, and text from a file stays text', async () => {
  const markup = '<img src=x onerror=alert(1)><b>bold';
  const vast = { dtype: 'int32', shape: [2 ** 32] };
  const huge = { name: 'huge', op: 'CumSum', inputs: { x: vast }, outputs: { y: vast } };
  const page = await open(browser, address);
  await choose(page, '#cases', {
    [`${markup}.json`]: { cases: [sums('right', [1, 3, 6]), sums(markup, [1, 3, 7]), huge] },
    'cut.json': '{"cases": [',
    'unknown.json': { cases: [{ ...sums('unknown', []), op: markup }] },
  });
  const saved = await results(page, '#cases');

  assert.equal(await page.textContent('#cases .summary'), '1 passed, 3 failed');
  assert.equal(await page.locator('main img, main b').count(), 0);
  const [cut, wrong, tooLarge, unknown] = await page
    .locator('#cases .failures li')
    .allTextContents();
  assert.match(cut, /^cut\.json could not be read.*line 1, column/);
  assert.ok(wrong.startsWith(`${markup} variant `) && wrong.includes(`${markup}.json`), wrong);
  assert.match(wrong, /y\[2\] is 6, but the case states 7; the reference disagrees/);
  assert.match(tooLarge, /needs .* GiB of memory/);
  assert.ok(unknown.includes(`unknown operator '${markup}'`), unknown);

  assert.deepEqual([saved.format, saved.version], ['upsweep-web-results', 1]);
  assert.equal(saved.adapter.name, await page.textContent('#adapter-name'));
  assert.deepEqual(
    saved.cases?.results.map(({ error }) => error === null),
    [true, false, false, false],
  );
  assert.deepEqual(
    saved.cases.unreadable.map(({ file }) => file),
    ['cut.json'],
  );
});

test('each built-in workload is checked, timed and charted against the copy', async () => {
  const page = await open(browser, address);
  await page.selectOption('#size', '1');
  await page.click('#workloads .start');
  const { copy, workloads } = await results(page, '#workloads');
  assert.ok(copy && workloads);
  assert.deepEqual([workloads.error, workloads.results.filter(({ error }) => error)], [null, []]);
  assert.equal(await page.locator('.rows tr').count(), workloads.passed + 1);

  const [first] = workloads.results;
  assert.deepEqual([first.call, first.bytes], ['CumSum float32 [262144]', 2 * 2 ** 20]);
  assert.equal(first.floor_microseconds, (1e6 * first.bytes) / copy.bytes_per_second);
  const shown = parseFloat(await page.locator('.rows .share').nth(1).innerText());
  assert.ok(Math.abs(shown - (100 * first.floor_microseconds) / Number(first.microseconds)) <= 0.5);
});

test('a workload file may run in place, and a bad index is not timed', async () => {
  const scatter = (name: string, value: number): object => {
    const indices = { dtype: 'int32', shape: [2], dist: 'constant', value };
    const inputs = {
      data: { dtype: 'int32', shape: [100] },
      indices,
      updates: { dtype: 'int32', shape: [2] },
    };
    return { name, op: 'ScatterElements', in_place: true, inputs };
  };
  const page = await open(browser, address);
  await choose(page, '#workloads', {
    'bench.json': { cases: [scatter('good', 7), scatter('bad', 100)] },
  });
  const [good, bad] = (await results(page, '#workloads')).workloads?.results ?? [];
  // Two each of indices, updates and destinations.
  assert.deepEqual([good.error, good.bytes, typeof good.microseconds], [null, 24, 'number']);
  assert.match(bad.error ?? '', /indices\[0\] is 100, but an axis of extent 100/);
  assert.equal(bad.microseconds, null);
});

test('a job can be stopped, and is then not shown as passed', async () => {
  const page = await open(browser, address);
  await page.click('#all');
  await page.click('#stop');
  const { cases, workloads } = await results(page, '#cases');
  assert.deepEqual([cases?.error, workloads], ['stopped before the end', null]);
  assert.equal(await page.getAttribute('#cases', 'data-state'), 'failed');
});

test('a browser without WebGPU is told so', async () => {
  const page = await browser.newPage();
  await page.addInitScript('delete Navigator.prototype.gpu');
  await page.goto(address);
  assert.match(await page.locator('#problem:not(:empty)').innerText(), /^WebGPU is missing/);
  assert.ok(await page.isDisabled('#all'));
});
