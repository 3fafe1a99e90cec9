// Drives the built page in headless Chromium, as a person would.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { chromium, type Browser, type BrowserContextOptions, type Page } from 'playwright-core';
import { preview, type PreviewServer } from 'vite';

import type { SavedResults } from '../page/results.ts';
import { packageRoot } from './paths.ts';

export function launch(): Promise<Browser> {
  return chromium.launch({
    executablePath: process.env.CHROMIUM,
    // On Linux, and without a GPU, Chromium has an adapter only with this.
    args: [
      '--enable-unsafe-webgpu',
      // SwiftShader unrolls this clearing word by word, and takes seconds to compile each kernel.
      // Without it, Tint clears the memory with a loop.
      '--disable-dawn-features=use_vulkan_zero_initialize_workgroup_memory_extension',
    ],
  });
}

/** Serves a built Vite project on a free port of the loopback address. */
export function serve(root = join(packageRoot, 'page')): Promise<PreviewServer> {
  return preview({ root, logLevel: 'warn', preview: { host: '127.0.0.1', port: 0 } });
}

export function addressOf(server: Pick<PreviewServer, 'resolvedUrls'>): string {
  const address = server.resolvedUrls?.local[0];
  if (!address) throw new Error('the server has no address');
  return address;
}

/** Throws if the page finds no GPU. */
export async function open(
  browser: Browser,
  address: string,
  options?: BrowserContextOptions,
): Promise<Page> {
  const page = await browser.newPage(options);
  page.setDefaultTimeout(0); // A software adapter on a busy machine has no useful bound.
  await page.goto(address);
  await page.waitForSelector('body:not([data-state=loading])', { timeout: 300_000 });
  const problem = await page.locator('#problem p').allTextContents();
  if (problem.length > 0) throw new Error(problem[0]);
  return page;
}

/** Waits until no job runs and a section has an outcome, and saves the results. */
export async function results(page: Page, section: string): Promise<SavedResults> {
  await page.waitForSelector(`body[data-state=ready] ${section}[data-state]`);
  const [download] = await Promise.all([page.waitForEvent('download'), page.click('#save')]);
  return JSON.parse(readFileSync(await download.path(), 'utf8')) as SavedResults;
}
