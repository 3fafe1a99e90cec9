// The page, as a person uses it.

import assert from 'node:assert/strict';
import { join } from 'node:path';
import { after, test, type TestContext } from 'node:test';
import { pathToFileURL } from 'node:url';
import type { BrowserContextOptions, Page } from 'playwright-core';

import { addressOf, launch, open, results, serve } from '../tools/browser.ts';
import { built } from '../tools/paths.ts';

const [browser, server] = await Promise.all([launch(), serve()]);
const address = addressOf(server);
after(() => Promise.all([browser.close(), server.close()]));

const phone = { viewport: { width: 390, height: 664 }, hasTouch: true, isMobile: true };

/** A page that is closed when the test ends, since an open one keeps its device. */
async function openFor(t: TestContext, options?: BrowserContextOptions): Promise<Page> {
  const page = await open(browser, address, options);
  t.after(() => page.close());
  return page;
}

function choose(
  page: Page,
  section: string,
  files: Record<string, object | string | Buffer>,
): Promise<void> {
  const payloads = Object.entries(files).map(([name, content]) => ({
    name,
    mimeType: 'application/json',
    buffer: Buffer.isBuffer(content)
      ? content
      : Buffer.from(typeof content === 'string' ? content : JSON.stringify(content)),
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

function texts(page: Page, selector: string): Promise<string[]> {
  return page.locator(selector).allTextContents();
}

async function summary(page: Page, section: string): Promise<(string | null)[]> {
  return [
    await page.textContent(`${section} .summary`),
    await page.getAttribute(section, 'data-state'),
  ];
}

const good = { cases: [sums('right', [1, 3, 6])] };

test('failures are explained, and text from a file stays text', async (t) => {
  const markup = '<img src=x onerror=alert(1)><b>bold';
  const page = await openFor(t);
  await choose(page, '#cases', {
    [`${markup}.json`]: {
      cases: [...good.cases, sums(markup, [1, 3, 7]), { ...sums(markup, []), op: markup }],
    },
    [`${markup}.txt`]: markup,
  });
  const saved = await results(page, '#cases');

  assert.deepEqual(await summary(page, '#cases'), [
    '1 passed, 1 failed, 2 could not be run',
    'failed',
  ]);
  assert.equal(await page.locator('body img, body b').count(), 0);
  const [wrong] = await texts(page, '#cases .failures li');
  assert.ok(wrong.startsWith(`${markup} variant `) && wrong.includes(`${markup}.json`), wrong);
  assert.match(wrong, /y\[2\] is 6, but the case states 7; the reference disagrees/);
  const [, unknown] = await texts(page, '#cases .not-run li');
  assert.ok(unknown.includes(`unknown operator '${markup}'`), unknown);

  assert.deepEqual([saved.format, saved.version], ['upsweep-web-results', 1]);
  assert.equal(saved.adapter.name, await page.textContent('#adapter-name'));
  assert.deepEqual(
    saved.cases?.results.map(({ error }) => error === null),
    [true, false],
  );
  assert.deepEqual(
    saved.cases.unreadable.map(({ file, name }) => [file, name]),
    [
      [`${markup}.txt`, undefined],
      [`${markup}.json`, markup],
    ],
  );
});

test('a case that no GPU could run is not counted as failed, and the summary says so', async (t) => {
  const unary = (name: string, x: object): object => ({
    name,
    op: 'CumSum',
    inputs: { x },
    outputs: {},
  });
  const page = await openFor(t);
  await choose(page, '#cases', {
    'test.json': {
      cases: [
        unary('huge', { dtype: 'int32', shape: [2 ** 32] }),
        ...good.cases,
        unary('wide', { dtype: 'float64', shape: [2] }),
        sums('short', [1, 3]),
      ],
    },
  });
  await results(page, '#cases');
  assert.deepEqual(await summary(page, '#cases'), [
    '1 passed, 0 failed, 3 could not be run',
    'incomplete',
  ]);
  const [huge, wide, short] = await texts(page, '#cases .not-run li');
  assert.match(huge, /^huge was not run.*needs .* GiB of memory/);
  assert.match(wide, /^wide was not run.*float64/);
  assert.match(short, /^short was not run/);
});

test('a wrong file is called that in plain words, and erases nothing', async (t) => {
  const page = await openFor(t);
  const x = { dtype: 'float32', shape: [3] };
  await choose(page, '#cases', { 'notes.txt': 'Buy milk.' });
  await results(page, '#cases');
  assert.deepEqual(await summary(page, '#cases'), ['nothing was run', 'incomplete']);
  await choose(page, '#cases', { 'test.json': good });
  const before = await results(page, '#cases');
  assert.deepEqual(await summary(page, '#cases'), ['1 passed, 0 failed', 'passed']);

  const foreign = {
    'photo.png': Buffer.from([0x89, 0x50, 0x4e, 0x47, 13, 10, 26, 10, 0, 0, 0, 13]),
    'page.json': '<!doctype html><title>test.json</title>',
    'empty.json': '',
    'numbers.json': [1, 2, 3],
    'people.json': [{ name: 'A' }, { name: 'B' }],
    'package.json': { name: 'upsweep' },
    'court.json': { cases: [{ name: 'A v. B' }] },
    'upsweep-results.json': before,
  };
  const cut = JSON.stringify(good).slice(0, -2);
  const flawed: [string, object | string, RegExp][] = [
    ['cut.json', cut, /cannot be read: line 1, column \d+/],
    ['cut16.json', Buffer.from(`\ufeff${cut}`, 'utf16le'), /cannot be read: line 1, column \d+/],
    ['bench.json', { cases: [{ op: 'CumSum', inputs: { x } }] }, /Run it under Speed/],
    ['which.json', { cases: [{ inputs: { x }, outputs: {} }] }, /choose it in the Operator list$/],
    ['other.json', { cases: [{ op: 'Conv', inputs: { x } }] }, /unknown operator 'Conv'/],
    ['late.json', { cases: [sums('short', [1])] }, /^short was not run/],
  ];
  await choose(page, '#cases', {
    ...foreign,
    ...Object.fromEntries(flawed.map(([name, content]) => [name, content])),
  });
  await page.waitForSelector('#cases .refusal li');
  const reasons = await texts(page, '#cases .refusal li');
  for (const name of Object.keys(foreign)) {
    const advice = 'Choose a test.json, or a .jsonc test file of ONNX Runtime Web.';
    assert.equal(reasons.shift(), `${name} is not a case file. ${advice}`);
  }
  for (const [, , reason] of flawed) assert.match(reasons.shift() ?? '', reason);
  assert.deepEqual(await summary(page, '#cases'), ['1 passed, 0 failed', 'passed']);
  assert.equal(await page.locator('#cases .squares .passed').count(), 1);
  assert.deepEqual((await results(page, '#cases')).cases, before.cases);
});

test('a run that an error ends says so, and keeps what it has', async (t) => {
  const page = await openFor(t);
  // The worker loses its device when it comes to a second kind of shader.
  await page.route(/worker-.*\.js/, async (route) => {
    const loseDevice = `const create = GPUDevice.prototype.createShaderModule;
      GPUDevice.prototype.createShaderModule = function (shader) {
        if (shader.label.includes('reduce')) this.destroy();
        return create.call(this, shader);
      };`;
    await route.fulfill({
      contentType: 'text/javascript',
      body: loseDevice + (await (await route.fetch()).text()),
    });
  });
  const total = { op: 'ReduceSum', inputs: { x: { dtype: 'float32', shape: [500] } }, outputs: {} };
  await choose(page, '#cases', { 'test.json': { cases: [...good.cases, total] } });
  const before = await results(page, '#cases');
  assert.deepEqual(await summary(page, '#cases'), [
    '1 passed, 0 failed, ended by an error',
    'failed',
  ]);
  assert.match(await page.innerText('#cases .ending'), /^The run ended early: .*device was lost/);

  await page.route(/worker-.*\.js/, (route) => route.abort());
  await page.click('#cases .start');
  assert.match(await page.innerText('#cases .refusal li'), /could not be loaded; reload it$/);
  assert.deepEqual((await results(page, '#cases')).cases, before.cases);
});

test('each built-in workload is checked, timed and charted against the copy', async (t) => {
  const page = await openFor(t, phone);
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
  assert.equal(await page.evaluate('document.documentElement.scrollWidth'), phone.viewport.width);

  await choose(page, '#workloads', { 'notes.txt': 'Buy milk.' });
  assert.match(await page.innerText('#workloads .refusal li'), /is not a workload file/);
  const after = await results(page, '#workloads');
  assert.deepEqual([after.copy, after.workloads], [copy, workloads]);
  assert.equal(await page.locator('.rows tr').count(), workloads.passed + 1);
});

test('a workload file may run in place, and a bad index is not timed', async (t) => {
  const scatter = (name: string, value: number): object => {
    const indices = { dtype: 'int32', shape: [2], dist: 'constant', value };
    const inputs = {
      data: { dtype: 'int32', shape: [100] },
      indices,
      updates: { dtype: 'int32', shape: [2] },
    };
    return { name, op: 'ScatterElements', in_place: true, inputs };
  };
  const page = await openFor(t);
  await choose(page, '#workloads', {
    'bench.json': { cases: [scatter('good', 7), scatter('bad', 100)] },
  });
  const { workloads } = await results(page, '#workloads');
  assert.ok(workloads);
  // Two each of indices, updates and destinations.
  assert.deepEqual(
    workloads.results.map(({ name, error, bytes, microseconds }) => [
      name,
      error,
      bytes,
      typeof microseconds,
    ]),
    [['good', null, 24, 'number']],
  );
  assert.match(workloads.unreadable[0].error, /indices\[0\] is 100, but an axis of extent 100/);
});

test('the built-in cases start, and a stopped run is not shown as passed', async (t) => {
  const page = await openFor(t);
  await page.click('#all');
  await page.waitForSelector('#cases .squares span');
  assert.match(await page.innerText('#status'), /^\d+ of \d{3}: /);
  assert.match(await page.innerText('#cases .file'), /^tests\/cases\//);
  await page.click('#stop');
  const { cases, workloads } = await results(page, '#cases');
  assert.deepEqual([cases?.error, workloads], ['stopped before the end', null]);
  assert.deepEqual(await summary(page, '#cases'), [
    `${Number(cases?.passed)} passed, 0 failed, stopped early`,
    'incomplete',
  ]);
});

test('on a phone, a double tap only starts or only stops, and Stop stays by the progress', async (t) => {
  const page = await openFor(t, phone);
  await page.route(/worker-.*\.js/, () => undefined); // So a job runs until it is stopped.
  const doubleTap = async (selector: string): Promise<void> => {
    const box = await page.locator(selector).boundingBox();
    assert.ok(box);
    for (let i = 0; i < 2; ++i)
      await page.touchscreen.tap(box.x + box.width / 2, box.y + box.height / 2);
  };
  const stopBox = await page.locator('#stop').boundingBox();
  for (const start of ['#all', '#cases .start', '#workloads .start']) {
    for (const block of ['start', 'end'] as const) {
      await page.locator(start).evaluate((button, where) => {
        button.scrollIntoView({ block: where });
      }, block);
      await doubleTap(start);
      assert.equal(await page.getAttribute('body', 'data-state'), 'running', start);
      assert.deepEqual(await page.locator('#stop').boundingBox(), stopBox);
      for (const part of ['#stop', '#bar', '#status']) {
        const box = await page.locator(part).boundingBox();
        const { width, height } = phone.viewport;
        assert.ok(
          box && box.y >= 0 && box.y + box.height <= height && box.x + box.width <= width,
          part,
        );
      }
      await doubleTap('#stop');
      assert.equal(await page.getAttribute('body', 'data-state'), 'ready', start);
    }
  }
});

const causes: [cause: string, script: string, next: RegExp][] = [
  ['the browser lacks it', 'delete Navigator.prototype.gpu', /^Open this page in a current Chrome/],
  [
    'there is no adapter',
    'GPU.prototype.requestAdapter = async () => null',
    /^Turn on graphics acc/,
  ],
  [
    'the device does not open',
    'GPUAdapter.prototype.requestDevice = () => Promise.reject(new Error("busy"))',
    /^The browser has a GPU, but could not start it. Close other programs/,
  ],
  ['WebAssembly is off', 'delete globalThis.WebAssembly', /needs WebAssembly.*Exempt the page/],
];

for (const [cause, script, next] of causes) {
  test(`without WebGPU it gives the next step: ${cause}`, async (t) => {
    const page = await browser.newPage();
    t.after(() => page.close());
    await page.addInitScript(script);
    await page.goto(address);
    assert.match(await page.innerText('#problem .next-step'), next);
    assert.ok(await page.isDisabled('#all'));
  });
}

test('without WebGPU it gives the next step: the page came by plain http', async (t) => {
  const page = await browser.newPage();
  t.after(() => page.close());
  // Every request is answered here, from the built files.
  await page.route('**', (route) =>
    route.fulfill({ path: join(built, 'page', new URL(route.request().url()).pathname) }),
  );
  await page.goto('http://upsweep.test/index.html');
  assert.match(await page.innerText('#problem .next-step'), /^Open this page by an https:/);
});

test('opened from disk, it has its style and says how to serve it', async (t) => {
  const page = await browser.newPage();
  t.after(() => page.close());
  await page.goto(pathToFileURL(join(built, 'page/index.html')).href);
  await page.waitForSelector('#not-started');
  assert.match(
    await page.innerText('#not-started'),
    /from disk, serve it instead: run python3 -m http/,
  );
  assert.ok(await page.isHidden('footer'));
  assert.equal(await (await openFor(t)).locator('#not-started').count(), 0);
});
