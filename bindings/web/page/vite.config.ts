import { join } from 'node:path';
import { defineConfig } from 'vite';

import { built } from '../tools/paths.ts';

export default defineConfig({
  // The page works from any folder of any static server.
  base: './',
  resolve: { alias: { '@wasm': join(built, 'wasm') } },
  build: { outDir: join(built, 'page'), emptyOutDir: true, chunkSizeWarningLimit: 1024 },
  plugins: [
    {
      // With this attribute, a page that is opened from disk would lose its style.
      name: 'plain-stylesheet',
      transformIndexHtml: (html) => html.replace('"stylesheet" crossorigin', '"stylesheet"'),
    },
  ],
  worker: { format: 'es' },
  preview: { host: '127.0.0.1' },
});
