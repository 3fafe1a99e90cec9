import manifest from '../package.json' with { type: 'json' };
import { messageOf } from '../src/error.ts';
import { showAdapter } from './adapter.ts';
import { CasesPanel } from './cases_panel.ts';
import { find } from './dom.ts';
import { droppedFiles, named } from './dropped.ts';
import type { Adapter, Job, SourceFile } from './messages.ts';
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

function setState(state: 'ready' | 'running'): void {
  document.body.dataset.state = state;
  for (const controls of document.querySelectorAll('fieldset'))
    controls.disabled = state !== 'ready';
  stopButton.hidden = state !== 'running';
  saveButton.disabled = kinds.every((kind) => panels[kind].outcome === null);
}

/** One job at a time: another would disturb the timing. */
async function run(wanted: readonly Job['kind'][], files: SourceFile[] = []): Promise<void> {
  if (document.body.dataset.state !== 'ready') return;
  setState('running');
  for (const kind of wanted) {
    const job = { kind, files, op: operator.value, bytes: Number(size.value) * 2 ** 20 };
    if (!(await panels[kind].run(job))) break;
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
    if (document.body.dataset.state !== 'ready') throw new Error('the page is not ready for them');
    const files = await droppedFiles(transfer, kind);
    if (files.length === 0) throw new Error('found no .json or .jsonc file');
    await run([kind], files);
  } catch (error) {
    panels[kind].note(`The dropped files were not run: ${messageOf(error)}`);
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
      input.value = ''; // So that the same file can be chosen again, once it is mended.
      if (files.length > 0) void run([kind], files);
    };
  }
}

function listenForButtons(adapter: Adapter): void {
  find('#all', HTMLElement).onclick = () => run(kinds);
  for (const kind of kinds)
    find('.start', HTMLElement, panels[kind].root).onclick = () => run([kind]);
  stopButton.onclick = () => {
    for (const kind of kinds) panels[kind].stop();
  };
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

listenForFiles();
try {
  const { adapter, operators } = await showAdapter();
  operator.append(...operators.map((name) => new Option(name)));
  if (adapter.software) size.selectedIndex = 0;
  listenForButtons(adapter);
  setState('ready');
} catch (error) {
  find('#adapter-name', HTMLElement).textContent = 'No GPU is available to this page';
  find('#problem', HTMLElement).textContent = messageOf(error);
  document.body.dataset.state = 'unavailable';
}
