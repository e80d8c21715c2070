export interface Status {
  readonly code?: number;
  readonly reason?: string;
  readonly message?: string;
  readonly metadata?: { readonly continue?: string };
  readonly details?: { readonly causes?: readonly { reason?: string; message?: string; field?: string }[] };
}

/** The API server answered, and refused. Its message can quote the request, so mask it before showing a Secret's. */
export class ApiError extends Error {
  override readonly name = 'ApiError';

  constructor(
    readonly code: number,
    readonly status: Status,
  ) {
    super(status.message || `the API server answered ${code}`);
  }
}

/** No answer came, so a write may or may not have happened. */
export class UnreachableError extends Error {
  override readonly name = 'UnreachableError';
}

export const hasCode = (error: unknown, ...codes: number[]): error is ApiError =>
  error instanceof ApiError && codes.includes(error.code);

export const isNotFound = (error: unknown): boolean => hasCode(error, 404);

/** A stale `resourceVersion` or precondition, an object that already exists, or a field that another manager owns. */
export const isConflict = (error: unknown): boolean => hasCode(error, 409);

/** A create can conflict for other reasons too, such as a race to update a ResourceQuota. */
export const isAlreadyExists = (error: unknown): boolean =>
  hasCode(error, 409) && error.status.reason === 'AlreadyExists';
