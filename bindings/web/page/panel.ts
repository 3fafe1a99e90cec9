// One section of the page: it runs a job in a worker, and shows its results and its failures.

import { element, find } from './dom.ts';
import type { CaseResult, FileError, Job, Progress, Report } from './messages.ts';

/** What is saved of any job. */
export interface Outcome<Result extends CaseResult> {
  passed: number;
  failed: number;
  /** Why the job did not run to its end, or null. */
  error: string | null;
  /** The files and cases that could not be run. They say nothing about the GPU. */
  unreadable: FileError[];
  results: Result[];
}

const stopped = 'stopped before the end';

/** Resolves to why the job ended early, or to null. */
async function runInWorker(
  job: Job,
  signal: AbortSignal,
  take: (report: Report) => void,
): Promise<string | null> {
  const worker = new Worker(new URL('./worker.ts', import.meta.url), { type: 'module' });
  const error = await new Promise<string | null>((resolve) => {
    signal.onabort = () => {
      resolve(stopped);
    };
    worker.onerror = (event) => {
      resolve(event.message || 'part of the page could not be loaded; reload it');
    };
    worker.onmessage = ({ data }: MessageEvent<Report>) => {
      if (data.kind === 'end') resolve(data.error);
      else take(data);
    };
    worker.postMessage(job);
  });
  // This also frees the checker's memory, which WebAssembly never gives back.
  worker.terminate();
  return error;
}

function item(name: string, where: string, text: string): HTMLElement {
  const heading = [element('strong', '', name), ' ', element('span', 'where', where)];
  return element('li', '', ...heading, element('p', 'error', text));
}

function notRunItem({ file, name, error }: FileError): HTMLElement {
  const text = error.replace('name one with --op', 'choose it in the Operator list');
  if (name !== undefined) return item(name, `was not run; ${file}`, text);
  return element('li', '', element('strong', '', file), ` ${text}`);
}

/** Names everything that went wrong, so that "0 failed" never stands alone when something did. */
function summaryOf({ passed, failed, unreadable, error }: Outcome<CaseResult>): string {
  if (passed + failed === 0) return 'nothing was run';
  const parts = [`${passed} passed`, `${failed} failed`];
  if (unreadable.length > 0) parts.push(`${unreadable.length} could not be run`);
  if (error !== null) parts.push(error === stopped ? 'stopped early' : 'ended by an error');
  return parts.join(', ');
}

function endingOf(error: string): string {
  return error === stopped ? 'The run was stopped.' : `The run ended early: ${error}`;
}

export abstract class Panel<Result extends CaseResult> {
  readonly root: HTMLElement;
  /** Of the latest job that gave a result, or else of the latest job. */
  outcome: Outcome<Result> | null = null;

  constructor(root: HTMLElement) {
    this.root = root;
  }

  /** Shows a report that is this kind of job's own. Returns the result in it, if there is one. */
  protected abstract show(report: Report): Result | undefined;
  protected abstract clear(): void;

  protected part(name: string): HTMLElement {
    return find(`.${name}`, HTMLElement, this.root);
  }

  /** Resolves to whether the job ran to its end. Earlier results stay until it has a new one. */
  async run(
    job: Job,
    signal: AbortSignal,
    showProgress: (progress: Progress) => void,
  ): Promise<boolean> {
    this.part('refusal').replaceChildren();
    const early: Report[] = [];
    const started: { outcome?: Outcome<Result> } = {};
    const error = await runInWorker(job, signal, (report) => {
      if (report.kind === 'progress') showProgress(report);
      else if (started.outcome) this.#take(report, started.outcome);
      else early.push(report);
      if (report.kind === 'case' || report.kind === 'workload') {
        started.outcome ??= this.#startOver(early);
      }
    });

    if (started.outcome || !this.outcome?.results.length) {
      this.#finish(started.outcome ?? this.#startOver(early), error);
    } else {
      const files = early.flatMap((report) => (report.kind === 'unreadable' ? report.result : []));
      this.refuse(...files.map(notRunItem), ...(error === null ? [] : [endingOf(error)]));
    }
    return error === null;
  }

  /** Says why nothing was run, and leaves the results as they are. */
  refuse(...reasons: (HTMLElement | string)[]): void {
    const kept = this.outcome?.results.length ? ' The results below are the earlier ones.' : '';
    const items = reasons.map((why) => (typeof why === 'string' ? element('li', '', why) : why));
    const refusal = this.part('refusal');
    refusal.replaceChildren(element('p', '', `Nothing new was run.${kept}`));
    refusal.append(element('ul', '', ...items));
    refusal.scrollIntoView({ block: 'nearest' });
  }

  #startOver(reports: Report[]): Outcome<Result> {
    const outcome = { passed: 0, failed: 0, error: null, unreadable: [], results: [] };
    this.outcome = outcome;
    this.clear();
    for (const name of ['ending', 'notes', 'not-run', 'failures']) {
      this.part(name).replaceChildren();
    }
    this.root.dataset.state = 'running';
    for (const report of reports) this.#take(report, outcome);
    return outcome;
  }

  #finish(outcome: Outcome<Result>, error: string | null): void {
    outcome.error = error;
    this.part('summary').textContent = summaryOf(outcome);
    this.part('ending').textContent = error === null ? '' : endingOf(error);
    const failed = outcome.failed > 0 || (error !== null && error !== stopped);
    const incomplete = outcome.unreadable.length > 0 || error !== null;
    this.root.dataset.state = failed ? 'failed' : incomplete ? 'incomplete' : 'passed';
  }

  #take(report: Report, outcome: Outcome<Result>): void {
    if (report.kind === 'note') this.part('notes').append(element('li', '', report.text));
    if (report.kind === 'unreadable') {
      outcome.unreadable.push(report.result);
      this.part('not-run').append(notRunItem(report.result));
    }
    const result = this.show(report);
    if (!result) return;
    outcome.results.push(result);
    if (result.error === null) {
      ++outcome.passed;
    } else {
      ++outcome.failed;
      const variant = result.variant && `variant ${result.variant}; `;
      this.part('failures').append(item(result.name, variant + result.file, result.error));
    }
    this.part('summary').textContent = summaryOf(outcome);
  }
}
