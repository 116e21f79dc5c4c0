import { CorecastError } from '@corecast/core';

/** A failure to join that a retry would not cure. */
export class PermanentError extends CorecastError {
  constructor(message: string) {
    super('CLUSTER_JOIN', message);
  }
}
