import { JOURNAL_MODULE } from '../journal-module.js';

/**
 * Identifies a stored reminder or delivery by its row number, and is sent in place of the arguments. The recipient
 * fetches the arguments when it handles the message, and finds no row if the message was handled or cancelled
 * meanwhile. So a receipt can safely be sent any number of times.
 *
 * Recordings store the name of this class and of its fields.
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

/** The recipient's reply once the message has been removed from the store. */
export const HANDLED = 'settled';
