/** Where a thread finds the classes that it is sent. */
export { Journal, Keeper } from './journal/journal.js';
export { QueryRunner } from './journal/query-runner.js';
export { Receipt } from './journal/receipt.js';
