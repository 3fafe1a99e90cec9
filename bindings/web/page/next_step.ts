// What to do when the page cannot use a GPU. index.html covers the case that no script has started.

/** Finds the first thing that is missing, in the order in which the page needs them. */
export async function nextStep(): Promise<string> {
  if (!isSecureContext) {
    return (
      'Open this page by an https:// address, or as http://localhost on the machine that serves ' +
      'it. From another machine, forward the port first, as with ssh -L or adb reverse.'
    );
  }
  if (!(navigator as Partial<Navigator>).gpu) {
    return (
      'Open this page in a current Chrome, Edge, Safari or Firefox. If Firefox is current and ' +
      'still lacks WebGPU, turn on dom.webgpu.enabled in about:config, and reload.'
    );
  }
  if (!(await navigator.gpu.requestAdapter().catch(() => null))) {
    return (
      'Turn on graphics acceleration in the browser’s settings, update the graphics driver, and ' +
      'restart the browser. Chrome and Edge give the reason at chrome://gpu; on Linux they may also ' +
      'need “Unsafe WebGPU Support” and “Vulkan” turned on at chrome://flags.'
    );
  }
  if (!(await webAssemblyWorks())) {
    return (
      'This page also needs WebAssembly, which is blocked here. Exempt the page from Lockdown ' +
      'Mode or enhanced security. If you serve it, allow wasm-unsafe-eval in its Content ' +
      'Security Policy.'
    );
  }
  return (
    'The browser has a GPU, but could not start it. Close other programs that use the GPU, and ' +
    'restart the browser. If that does not help, update the browser and the graphics driver.'
  );
}

async function webAssemblyWorks(): Promise<boolean> {
  const emptyModule = new Uint8Array([0, 0x61, 0x73, 0x6d, 1, 0, 0, 0]);
  try {
    await WebAssembly.compile(emptyModule);
    return true;
  } catch {
    return false;
  }
}
