import { Device } from '../src/device.ts';
import { targetOf } from '../src/planner.ts';
import { element, find, sizeText } from './dom.ts';
import type { Adapter } from './messages.ts';

/** Opens the device that jobs will get, and shows what it is. Returns that, and the operators. */
export async function showAdapter(): Promise<{ adapter: Adapter; operators: string[] }> {
  const device = await Device.open();
  const { adapterInfo: info, features } = device.gpuDevice;
  const target = targetOf(device.gpuDevice);
  const operators = Object.keys(device.runner.tables.operators);
  // Browsers leave out whichever of these they hold to be private.
  const name = info.description || [info.vendor, info.architecture, info.device].join(' ').trim();
  const adapter: Adapter = {
    name: name || 'An adapter that the browser does not name',
    software: info.isFallbackAdapter || /swiftshader|llvmpipe|basic render/i.test(name),
    features: [...features].sort(),
    limits: {
      binding_bytes: target.bindingBytes,
      workgroup_bytes: target.workgroupBytes,
      workgroup_threads: target.workgroupThreads,
    },
  };
  const facts = {
    'GPU clock': features.has('timestamp-query') ? 'yes' : 'no',
    'Largest buffer': sizeText(target.bindingBytes),
    Workgroup: `${target.workgroupThreads} threads, ${sizeText(target.workgroupBytes)}`,
  };
  device.destroy();

  find('#adapter-name', HTMLElement).textContent = adapter.name;
  find('#software', HTMLElement).hidden = !adapter.software;
  find('#facts', HTMLElement).append(
    ...Object.entries(facts).map(([term, value]) =>
      element('div', '', element('dt', '', term), element('dd', '', value)),
    ),
  );
  return { adapter, operators };
}
