export type ErrorCode =
  | 'invalid_argument'
  | 'index_out_of_range'
  | 'unsupported'
  | 'out_of_memory'
  | 'device_lost'
  | 'internal';

/** Every failure of the library. The message names the bad value and what is allowed. */
export class UpsweepError extends Error {
  override readonly name = 'UpsweepError';
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string) {
    super(message);
    this.code = code;
  }
}

export function refuse(message: string): never {
  throw new UpsweepError('invalid_argument', message);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The same error, with "`context`: " before its message if it is one of ours. */
export function within(context: string, error: unknown): unknown {
  if (!(error instanceof UpsweepError)) return error;
  return new UpsweepError(error.code, `${context}: ${error.message}`);
}
