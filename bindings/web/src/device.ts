import { Usage } from './context.ts';
import { messageOf, refuse, UpsweepError } from './error.ts';
import { Resident, type GpuTensor } from './gpu_tensor.ts';
import { bytesOf, checkLayout, inspect, usualKind } from './host_tensor.ts';
import type { DType, Layout, StridedTensor, TypedArray } from './host_tensor.ts';
import { Runner } from './runner.ts';

export interface DeviceOptions {
  /** By default, `navigator.gpu`. In Node, `create([])` from the `webgpu` package. */
  gpu?: GPU;
  /** By default, "high-performance". */
  powerPreference?: GPUPowerPreference;
}

/** Larger limits give larger tiles, and fewer buffers for a large tensor. */
const usefulLimits = [
  'maxBufferSize',
  'maxStorageBufferBindingSize',
  'maxComputeWorkgroupStorageSize',
  'maxComputeInvocationsPerWorkgroup',
  'maxComputeWorkgroupSizeX',
] as const;
const usefulFeatures = ['timestamp-query'] as const;

function unsupported(message: string): never {
  throw new UpsweepError('unsupported', message);
}

function globalGpu(): GPU {
  const { navigator, isSecureContext } = globalThis as {
    navigator?: { gpu?: GPU };
    isSecureContext?: boolean;
  };
  if (navigator?.gpu) return navigator.gpu;
  return unsupported(
    isSecureContext === undefined
      ? "WebGPU is missing: in Node, install the 'webgpu' package, and pass its create([]) as Device.open({gpu})"
      : isSecureContext
        ? 'WebGPU is missing: this browser does not have it, or has it turned off'
        : 'WebGPU is missing: browsers give it only to pages served over https or from localhost',
  );
}

/** A GPU, with the pipelines and buffers that Upsweep keeps for it. */
export class Device {
  readonly gpuDevice: GPUDevice;
  /** @internal */
  readonly runner: Runner;
  /** Set if the GPUDevice is ours. Dawn in Node needs it alive for as long as its devices. */
  #gpu: GPU | undefined;

  private constructor(runner: Runner, gpu?: GPU) {
    this.gpuDevice = runner.context.device;
    this.runner = runner;
    this.#gpu = gpu;
  }

  /** Opens a new GPUDevice, with the features and limits that Upsweep can use. */
  static async open(options: DeviceOptions = {}): Promise<Device> {
    const gpu = options.gpu ?? globalGpu();
    const { powerPreference = 'high-performance' } = options;
    const adapter =
      (await gpu.requestAdapter({ powerPreference })) ??
      unsupported('WebGPU found no adapter: the GPU or its driver is missing, or is not allowed');
    const device = await adapter
      .requestDevice({
        requiredFeatures: usefulFeatures.filter((name) => adapter.features.has(name)),
        requiredLimits: Object.fromEntries(
          usefulLimits.map((name) => [name, adapter.limits[name]]),
        ),
      })
      .catch((error: unknown) => unsupported(`cannot open the GPU: ${messageOf(error)}`));
    try {
      return new Device(await Runner.start(device), gpu);
    } catch (error) {
      device.destroy();
      throw error;
    }
  }

  /** Runs on a GPUDevice of yours, within whatever features and limits it has. */
  static async from(gpuDevice: GPUDevice): Promise<Device> {
    if (!('queue' in Object(gpuDevice))) refuse('Device.from takes a GPUDevice');
    return new Device(await Runner.start(gpuDevice));
  }

  /** Copies a tensor to the GPU, where it keeps any strides. */
  async upload<Data extends TypedArray>(tensor: StridedTensor<Data>): Promise<GpuTensor<Data>> {
    const found = inspect(tensor);
    const spec = this.runner.planner.call('checkTensor', found);
    const storage = await this.runner.upload(bytesOf(tensor.data).subarray(0, spec.bytes));
    return new Resident(this, spec, found.kind, storage);
  }

  /**
   * Views the start of a buffer of yours as a tensor, with no copy. It needs STORAGE and COPY_SRC
   * usage, and room for the elements rounded up to 16 bytes. Upsweep never writes or destroys it.
   */
  wrap(buffer: GPUBuffer, tensor: Layout & { dtype: DType }): GpuTensor {
    const { runner } = this;
    const { dtype, ...layout } = Object(tensor) as Partial<typeof tensor>;
    if (typeof dtype !== 'string') refuse('wrap takes a GPUBuffer and {dtype, shape}');
    const spec = runner.planner.call('checkTensor', { dtype, ...checkLayout(layout) });
    const needed = Usage.storage | Usage.copySource;
    if (((Object(buffer) as GPUBuffer).usage & needed) !== needed) {
      refuse('wrap takes a GPUBuffer with STORAGE and COPY_SRC usage');
    }
    if (buffer.size < runner.padded(spec.bytes)) {
      refuse(
        `the buffer has ${buffer.size} bytes, but ${dtype} [${spec.shape.join(', ')}] needs ` +
          `${runner.padded(spec.bytes)}: its size, rounded up to ${runner.tables.granule}`,
      );
    }
    return new Resident(this, spec, usualKind(spec.dtype), runner.borrow(buffer, spec.bytes));
  }

  /**
   * Waits for all the work given so far. Throws the earliest bad index or offset that no `read`
   * has reported, even if that call's result is gone.
   */
  synchronize(): Promise<void> {
    return this.runner.synchronize();
  }

  /** Frees what Upsweep keeps. The GPUDevice is destroyed too, unless it is yours. */
  destroy(): void {
    this.runner.stop();
    if (this.#gpu) this.gpuDevice.destroy();
    this.#gpu = undefined;
  }
}

let shared: Promise<Device> | undefined;

/** For calls that name no device. If it is lost or cannot be opened, the next call tries again. */
export function defaultDevice(): Promise<Device> {
  const forget = (): void => {
    shared = undefined;
  };
  if (shared) return shared;
  shared = Device.open();
  void shared.then((device) => device.gpuDevice.lost).then(forget, forget);
  return shared;
}
