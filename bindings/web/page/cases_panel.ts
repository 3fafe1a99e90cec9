import { element } from './dom.ts';
import type { CaseResult, Report } from './messages.ts';
import { Panel } from './panel.ts';

/** Shows a square for each case, in a row for each file. */
export class CasesPanel extends Panel<CaseResult> {
  readonly #squares = new Map<string, HTMLElement>();

  protected clear(): void {
    this.#squares.clear();
    this.part('files').replaceChildren();
  }

  protected show(report: Report): CaseResult | undefined {
    if (report.kind !== 'case') return undefined;
    const { file, name, error } = report.result;
    let squares = this.#squares.get(file);
    if (!squares) {
      this.#squares.set(file, (squares = element('div', 'squares')));
      this.part('files').append(element('li', '', element('span', 'file', file), squares));
    }
    const square = element('span', error === null ? 'passed' : 'failed');
    square.title = name;
    squares.append(square);
    return report.result;
  }
}
