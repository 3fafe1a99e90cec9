// What the page asks of its worker, and what it hears back. The results are also what it saves.

export interface SourceFile {
  name: string;
  bytes: Blob;
}

export interface Job {
  kind: 'cases' | 'workloads';
  /** If there are none, the built-in ones run. */
  files: SourceFile[];
  /** The operator of cases that name none, or "". */
  op: string;
  /** The size of the built-in workloads, and of the copy that workloads are compared with. */
  bytes: number;
}

export interface Adapter {
  name: string;
  software: boolean;
  features: string[];
  limits: Record<string, number>;
}

export interface CaseResult {
  file: string;
  name: string;
  variant: string;
  /** Null if the case passed. */
  error: string | null;
}

export interface WorkloadResult extends CaseResult {
  /** The operator and its main input. */
  call: string;
  /** The bytes that must move: each input read once, and each output written once. */
  bytes: number;
  microseconds: number | null;
  floor_microseconds: number | null;
}

/** A file, or one case in it, that could not be run. */
export interface FileError {
  file: string;
  /** The case, unless the whole file is meant. */
  name?: string;
  error: string;
}

export interface Copy {
  bytes: number;
  bytes_per_second: number;
  clock: 'timestamp-query' | 'wall';
}

export interface Progress {
  kind: 'progress';
  done: number;
  total: number;
  next: string;
}

export type Report =
  | Progress
  | { kind: 'note'; text: string }
  | { kind: 'unreadable'; result: FileError }
  | { kind: 'case'; result: CaseResult }
  | { kind: 'copy'; result: Copy }
  | { kind: 'workload'; result: WorkloadResult }
  | { kind: 'end'; error: string | null };
