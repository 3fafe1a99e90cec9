// A plan with its pipelines compiled and its parameters uploaded, ready to run many times.

import { computeStage, roundUp, Usage, type Context, type Slice } from './context.ts';
import { messageOf, UpsweepError } from './error.ts';
import type { Dispatch, Plan, PlanBuffer } from './planner.ts';

export interface Pipeline {
  handle: GPUComputePipeline;
  layout: GPUBindGroupLayout;
}

export async function compile(
  context: Context,
  dispatch: Dispatch,
  code: string,
): Promise<Pipeline> {
  const { device } = context;
  const label = dispatch.kernel;
  // An automatic layout would leave out the buffers that this rendering happens not to use.
  const types: GPUBufferBindingType[] = [
    'uniform',
    ...dispatch.bindings.map(({ writable }) => (writable ? 'storage' : 'read-only-storage')),
  ];
  const { layout, module } = await context.guarded(() => ({
    module: device.createShaderModule({ label, code }),
    layout: device.createBindGroupLayout({
      entries: types.map((type, binding) => ({
        binding,
        visibility: computeStage,
        buffer: { type },
      })),
    }),
  }));
  try {
    const handle = await device.createComputePipelineAsync({
      label,
      layout: device.createPipelineLayout({ bindGroupLayouts: [layout] }),
      compute: { module, entryPoint: 'main' },
    });
    return { handle, layout };
  } catch (error) {
    context.check();
    throw new UpsweepError('internal', `WebGPU cannot compile ${label}: ${messageOf(error)}`);
  }
}

export class Program {
  readonly plan: Plan;
  readonly #device: GPUDevice;
  readonly #pipelines: Pipeline[];
  readonly #params: Slice[] = [];

  /** `pipelines` has one for each dispatch. */
  constructor(device: GPUDevice, plan: Plan, pipelines: Pipeline[]) {
    this.plan = plan;
    this.#device = device;
    this.#pipelines = pipelines;

    const alignment = device.limits.minUniformBufferOffsetAlignment;
    const room = plan.dispatches.map(({ params }) => roundUp(4 * params.length, alignment));
    const words = new Uint32Array(room.reduce((total, bytes) => total + bytes, 0) / 4);
    const usage = Usage.uniform | Usage.copyDestination;
    const buffer = device.createBuffer({ size: words.byteLength, usage });
    let offset = 0;
    plan.dispatches.forEach(({ params }, i) => {
      words.set(params, offset / 4);
      this.#params.push({ buffer, offset, size: 4 * params.length });
      offset += room[i];
    });
    if (words.length > 0) device.queue.writeBuffer(buffer, 0, words);
  }

  record(
    pass: GPUComputePassEncoder,
    sliceOf: (buffer: PlanBuffer) => Slice,
    repeats: number,
  ): void {
    const groups = this.plan.dispatches.map(({ bindings }, i) => {
      const slices = [this.#params[i], ...bindings.map(({ buffer }) => sliceOf(buffer))];
      return this.#device.createBindGroup({
        layout: this.#pipelines[i].layout,
        entries: slices.map((resource, binding) => ({ binding, resource })),
      });
    });
    for (let repeat = 0; repeat < repeats; ++repeat) {
      this.plan.dispatches.forEach(({ grid, indirect: args }, i) => {
        pass.setPipeline(this.#pipelines[i].handle);
        pass.setBindGroup(0, groups[i]);
        if (args) pass.dispatchWorkgroupsIndirect(sliceOf(args.buffer).buffer, args.offset);
        else pass.dispatchWorkgroups(...grid);
      });
    }
  }
}
