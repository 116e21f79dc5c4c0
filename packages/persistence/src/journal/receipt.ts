import { JOURNAL_MODULE } from '../journal-module.js';

/**
 * Stands in for the arguments of a reminder or a delivery. The recipient fetches those when the message's turn has
 * come, and finds nothing if it has been handled or cancelled meanwhile. So it is safe to send one any number of times.
 */
export class Receipt {
  static module = JOURNAL_MODULE;
  static typeName = 'corecast.receipt';
  readonly number: number;
  readonly method: string;

  constructor(number: number, method: string) {
    this.number = number;
    this.method = method;
  }
}

/** The recipient's answer once the message is gone from the store. */
export const SETTLED = 'settled';
