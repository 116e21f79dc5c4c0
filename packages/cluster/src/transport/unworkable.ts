import { CorecastError } from '@corecast/core';

/** A failure that another attempt would not mend. */
export class Unworkable extends CorecastError {
  constructor(message: string) {
    super('CLUSTER_JOIN', message);
  }
}
