// Writes src/planner_bytes.js from the planner's WebAssembly.

import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';

import { built, packageRoot } from './paths.ts';

// Base64 of raw WebAssembly would compress badly on the way to the user; this way costs nothing.
const packed = gzipSync(readFileSync(join(built, 'wasm/planner.wasm')), { level: 9 });
writeFileSync(
  join(packageRoot, 'src/planner_bytes.js'),
  `export const packed = '${packed.toString('base64')}';\n`,
);
