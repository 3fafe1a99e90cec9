import manifest from '../package.json' with { type: 'json' };
import { messageOf } from '../src/error.ts';
import { showAdapter } from './adapter.ts';
import { CasesPanel } from './cases_panel.ts';
import { element, find } from './dom.ts';
import { droppedFiles, named } from './dropped.ts';
import type { Adapter, Job, Progress, SourceFile } from './messages.ts';
import { nextStep } from './next_step.ts';
import { save } from './results.ts';
import { SpeedPanel } from './speed_panel.ts';

const panels = {
  cases: new CasesPanel(find('#cases', HTMLElement)),
  workloads: new SpeedPanel(find('#workloads', HTMLElement)),
};
const kinds = ['cases', 'workloads'] as const;
const operator = find('#operator', HTMLSelectElement);
const size = find('#size', HTMLSelectElement);
const stopButton = find('#stop', HTMLButtonElement);
const saveButton = find('#save', HTMLButtonElement);
const bar = find('#bar', HTMLProgressElement);
const status = find('#status', HTMLElement);

function setState(state: 'ready' | 'running'): void {
  document.body.dataset.state = state;
  for (const controls of document.querySelectorAll('fieldset')) {
    controls.disabled = state !== 'ready';
  }
  stopButton.disabled = state !== 'running';
  saveButton.disabled = state !== 'ready' || kinds.every((kind) => panels[kind].outcome === null);
  status.textContent = state === 'ready' ? 'Ready' : 'Starting…';
  bar.value = 0;
}

function showProgress({ done, total, next }: Progress): void {
  bar.value = done / total;
  status.textContent = `${done + 1} of ${total}: ${next}`;
}

/** One job at a time: another would disturb the timing. */
async function run(wanted: readonly Job['kind'][], files: SourceFile[] = []): Promise<void> {
  if (document.body.dataset.state !== 'ready') return;
  const stop = new AbortController();
  stopButton.onclick = () => {
    stop.abort();
  };
  for (const kind of wanted) {
    setState('running');
    const job = { kind, files, op: operator.value, bytes: Number(size.value) * 2 ** 20 };
    if (!(await panels[kind].run(job, stop.signal, showProgress))) break;
  }
  setState('ready');
}

function kindAt(target: EventTarget | null): Job['kind'] {
  return target instanceof Node && panels.workloads.root.contains(target) ? 'workloads' : 'cases';
}

function highlight(wanted?: Job['kind']): void {
  for (const kind of kinds) panels[kind].root.classList.toggle('hovered', kind === wanted);
}

async function drop(transfer: DataTransfer, kind: Job['kind']): Promise<void> {
  try {
    const files = await droppedFiles(transfer, kind);
    const { state } = document.body.dataset;
    if (state === 'running')
      throw new Error('Wait for this run to end, or stop it. Then drop again.');
    if (state !== 'ready') throw new Error('The page has no GPU to run files on: see above.');
    if (files.length === 0) throw new Error(`What was dropped has no file of ${kind} in it.`);
    await run([kind], files);
  } catch (error) {
    panels[kind].refuse(messageOf(error));
  }
}

function listenForFiles(): void {
  addEventListener('dragover', (event) => {
    event.preventDefault();
    highlight(kindAt(event.target));
  });
  addEventListener('dragleave', () => {
    highlight();
  });
  addEventListener('drop', (event) => {
    event.preventDefault();
    highlight();
    if (event.dataTransfer) void drop(event.dataTransfer, kindAt(event.target));
  });
  for (const kind of kinds) {
    const input = find('input[type=file]', HTMLInputElement, panels[kind].root);
    input.onchange = () => {
      const files = named(input.files ?? []);
      input.value = ''; // So that the same file can be chosen again, once it is corrected.
      if (files.length > 0) void run([kind], files);
    };
  }
}

function listenForButtons(adapter: Adapter): void {
  find('#all', HTMLElement).onclick = () => run(kinds);
  for (const kind of kinds)
    find('.start', HTMLElement, panels[kind].root).onclick = () => run([kind]);
  saveButton.onclick = () => {
    save({
      format: 'upsweep-web-results',
      version: 1,
      upsweep: manifest.version,
      date: new Date().toISOString(),
      browser: navigator.userAgent,
      adapter,
      cases: panels.cases.outcome,
      copy: panels.workloads.copy,
      workloads: panels.workloads.outcome,
    });
  };
}

find('#not-started', HTMLElement).remove();
listenForFiles();
try {
  const { adapter, operators } = await showAdapter();
  operator.append(...operators.map((name) => new Option(name)));
  if (adapter.software) size.selectedIndex = 0;
  listenForButtons(adapter);
  setState('ready');
} catch (error) {
  find('#adapter-name', HTMLElement).textContent = 'No GPU is available to this page';
  find('#problem', HTMLElement).append(
    element('p', '', messageOf(error)),
    element('p', 'next-step', await nextStep()),
  );
  document.body.dataset.state = 'unavailable';
}
