// One section of the page: it runs a job in a worker, and shows its progress and its failures.

import { element, find } from './dom.ts';
import type { CaseResult, FileError, Job, Report } from './messages.ts';

/** What is saved of any job. */
export interface Outcome<Result extends CaseResult> {
  passed: number;
  failed: number;
  /** Why the job did not run to its end, or null. */
  error: string | null;
  unreadable: FileError[];
  results: Result[];
}

export abstract class Panel<Result extends CaseResult> {
  readonly root: HTMLElement;
  /** Of the latest job. */
  outcome: Outcome<Result> | null = null;
  #stop: (() => void) | undefined;

  constructor(root: HTMLElement) {
    this.root = root;
  }

  /** Shows a report that is this kind of job's own. Returns the result in it, if there is one. */
  protected abstract show(report: Report): Result | undefined;
  protected abstract clear(): void;

  protected part(name: string): HTMLElement {
    return find(`.${name}`, HTMLElement, this.root);
  }

  /** Resolves to whether the job ran to its end. */
  async run(job: Job): Promise<boolean> {
    const outcome = (this.outcome = {
      passed: 0,
      failed: 0,
      error: null,
      unreadable: [],
      results: [],
    } as Outcome<Result>);
    this.clear();
    for (const name of ['summary', 'notes', 'failures']) this.part(name).replaceChildren();
    this.part('status').textContent = 'Starting…';
    this.part('bar').removeAttribute('value');
    this.root.dataset.state = 'running';

    const worker = new Worker(new URL('./worker.ts', import.meta.url), { type: 'module' });
    outcome.error = await new Promise<string | null>((resolve) => {
      this.#stop = () => {
        resolve('stopped before the end');
      };
      worker.onerror = (event) => {
        resolve(`the worker failed: ${event.message || 'it could not be loaded'}`);
      };
      worker.onmessage = ({ data }: MessageEvent<Report>) => {
        if (data.kind === 'end') resolve(data.error);
        else this.#take(data, outcome);
      };
      worker.postMessage(job);
    });
    // This also frees the checker's memory, which WebAssembly never gives back.
    worker.terminate();

    const sound = outcome.failed + outcome.unreadable.length === 0 && outcome.error === null;
    this.#summarise(outcome);
    this.part('status').textContent = outcome.error ?? '';
    this.root.dataset.state = sound ? 'passed' : 'failed';
    return outcome.error === null;
  }

  stop(): void {
    this.#stop?.();
  }

  note(text: string): void {
    this.part('notes').append(element('li', '', text));
  }

  #summarise({ passed, failed }: Outcome<Result>): void {
    this.part('summary').textContent = `${passed} passed, ${failed} failed`;
  }

  #fail(name: string, where: string, error: string): void {
    const heading = [element('strong', '', name), ' ', element('span', 'where', where)];
    this.part('failures').append(element('li', '', ...heading, element('p', 'error', error)));
  }

  #take(report: Report, outcome: Outcome<Result>): void {
    if (report.kind === 'progress') {
      find('.bar', HTMLProgressElement, this.root).value = report.done / report.total;
      this.part('status').textContent = `${report.done + 1} of ${report.total}: ${report.next}`;
    } else if (report.kind === 'note') {
      this.note(report.text);
    } else if (report.kind === 'unreadable') {
      outcome.unreadable.push(report.result);
      this.#fail(report.result.file, 'could not be read', report.result.error);
    }
    const result = this.show(report);
    if (!result) return;
    outcome.results.push(result);
    if (result.error === null) {
      ++outcome.passed;
    } else {
      ++outcome.failed;
      const variant = result.variant && `variant ${result.variant}; `;
      this.#fail(result.name, variant + result.file, result.error);
    }
    this.#summarise(outcome);
  }
}
