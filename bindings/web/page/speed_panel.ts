import { element, figure, sizeText } from './dom.ts';
import type { Copy, Report, WorkloadResult } from './messages.ts';
import { Panel } from './panel.ts';

/** Where the copy's speed lies along a bar's track. A reduction only reads, and can pass it. */
const copyMark = 0.8;

function timeText(microseconds: number): string {
  if (microseconds < 1e3) return `${figure(microseconds)} µs`;
  return microseconds < 1e6
    ? `${figure(microseconds / 1e3)} ms`
    : `${figure(microseconds / 1e6)} s`;
}

/** Charts each workload's speed as a share of the copy's. */
export class SpeedPanel extends Panel<WorkloadResult> {
  copy: Copy | null = null;

  protected clear(): void {
    this.copy = null;
    this.part('chart').hidden = true;
    this.part('rows').replaceChildren();
  }

  protected show(report: Report): WorkloadResult | undefined {
    if (report.kind === 'copy') {
      const { bytes, bytes_per_second: rate } = (this.copy = report.result);
      this.part('chart').hidden = false;
      this.part('chart').style.setProperty('--mark', String(copyMark));
      this.#addRow('copy', 'Plain copy', sizeText(bytes), 2 * bytes, (2e6 * bytes) / rate, rate);
    }
    if (report.kind !== 'workload') return undefined;
    const { name, call, variant, bytes, microseconds } = report.result;
    if (microseconds !== null && this.copy) {
      const detail = `${call} · ${variant}`;
      this.#addRow('', name, detail, bytes, microseconds, this.copy.bytes_per_second);
    }
    return report.result;
  }

  #addRow(
    kind: string,
    name: string,
    detail: string,
    bytes: number,
    microseconds: number,
    copyRate: number,
  ): void {
    const rate = microseconds > 0 ? (1e6 * bytes) / microseconds : 0;
    const share = rate / copyRate;
    const bar = element('div', 'fill');
    bar.style.width = `${100 * Math.min(1, share * copyMark)}%`;
    this.part('rows').append(
      element(
        'tr',
        kind,
        element('th', '', name, element('small', '', detail)),
        element('td', 'track', bar),
        element('td', 'share', `${(100 * share).toFixed(share < 0.1 ? 1 : 0)}%`),
        element('td', '', figure(rate / 1e9)),
        element('td', '', timeText(microseconds)),
      ),
    );
  }
}
