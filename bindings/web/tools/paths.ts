import { join } from 'node:path';

export const packageRoot = join(import.meta.dirname, '..');
export const repository = join(packageRoot, '../..');
export const built = join(repository, 'build/web');
