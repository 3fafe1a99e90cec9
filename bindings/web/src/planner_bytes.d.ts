/** planner.wasm, gzipped, in base64. tools/embed.ts writes the module. */
export const packed: string;
